/* What the page knows of the trace as a whole: the progress of the index, the overview, notices and names. */
#include "rt/timing.h"
#include "view/server/analyses.h"
#include "view/server/answers.h"
#include "view/server/json.h"

enum { STATUS_WAIT_SECONDS = 20, MOST_NOTICES = 1000, MOST_NAMES = 10000 };

/* The status is read last, so that it is final if the indexing is said to have ended. */
struct progress {
    bool has_ended, is_live;
    struct index_status status;
    int64_t version;
};

static struct progress read_progress(const struct viewer *viewer)
{
    struct progress progress = { .has_ended = viewer->has_ended };
    progress.is_live = viewer->is_live;
    progress.status = viewer_status(viewer);
    progress.version = (int64_t)progress.status.version + progress.has_ended;
    return progress;
}

void answer_status(struct request *request, runnel_error *err)
{
    const struct viewer *viewer = request->viewer;
    const int64_t after = request_number(request, "after", -1, INT64_MAX, -1, err);
    const uint64_t deadline = monotonic_now() + STATUS_WAIT_SECONDS * SECOND;
    struct progress progress = read_progress(viewer);
    while (progress.version == after && monotonic_now() < deadline && task_pause(&request->task, err))
        progress = read_progress(viewer);

    const struct index_status *status = &progress.status;
    const runnel_error *error = progress.has_ended ? &viewer->error : &(runnel_error){ 0 };
    struct json_writer *w = &request->json;
    json_put_i64(w, "version", progress.version);
    json_put_u64(w, "track_version", status->track_version);
    json_put_text(w, "title", viewer->title);
    json_put_text(w, "state", failed(error) ? "failed" : progress.has_ended ? "complete" : "indexing");
    json_put_bool(w, "is_live", progress.is_live);
    json_put_bool(w, "is_reopened", viewer->is_reopened);
    json_put_error(w, "error", error);
    json_put_time(w, "begin", status->begin);
    json_put_time(w, "end", status->end);
    json_put_time(w, "frontier", status->frontier);
    json_put_u64(w, "events", status->event_count);
    json_put_u64(w, "tracks", status->track_count);
    json_put_u64(w, "names", status->name_count);
    json_put_u64(w, "notices", status->notice_count);
    json_put_bool(w, "utc", viewer->in_utc);
    json_open_array(w, "jobs", JSON_ONE_LINE);
    for (const struct analysis *analysis = analyses; analysis->kind; analysis++)
        json_put_text(w, NULL, analysis->kind);
    json_close_array(w);
}

void answer_overview(struct request *request, runnel_error *err)
{
    struct json_writer *w = &request->json;
    struct index_overview *overview = ARENA_NEW(&request->task.arena, struct index_overview, 1, err);
    if (!overview)
        return;
    if (request->viewer->index)
        index_get_overview(request->viewer->index, overview);
    json_put_time(w, "begin", overview->bin_count ? overview->begin : 0);
    json_put_u64(w, "zoom", overview->zoom);
    json_open_array(w, "counts", JSON_ONE_LINE);
    for (size_t i = 0; i < overview->bin_count; i++)
        json_put_u64(w, NULL, overview->counts[i]);
    json_close_array(w);
}

static void put_notice(struct json_writer *w, const runnel_notice *notice)
{
    static const char *const kinds[] = {
        [RUNNEL_NOTICE_DAMAGE] = "damage",
        [RUNNEL_NOTICE_UNREADABLE] = "unreadable",
        [RUNNEL_NOTICE_DISCARDED_EVENTS] = "discarded",
        [RUNNEL_NOTICE_LOST_PACKETS] = "lost",
        [RUNNEL_NOTICE_TIME] = "time",
        [RUNNEL_NOTICE_IRREGULAR] = "irregular",
        [RUNNEL_NOTICE_DOUBT] = "doubt",
    };
    static const char *const severities[] = {
        [RUNNEL_REMARK] = "remark", [RUNNEL_WARNING] = "warning", [RUNNEL_ERROR] = "error"
    };
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_text_or_null(w, "kind", (size_t)notice->kind < COUNT_OF(kinds) ? kinds[notice->kind] : NULL);
    json_put_text(w, "severity", severities[MIN((size_t)notice->severity, COUNT_OF(severities) - 1)]);
    json_put_time(w, "begin", notice->begin);
    json_put_time(w, "end", notice->end);
    json_put_u64(w, "events", notice->events);
    json_put_u64(w, "packets", notice->packets);
    json_put_u64(w, "bytes", notice->bytes);
    json_put_text(w, "file", notice->report.file);
    json_put_text(w, "message", notice->report.message);
    json_close_object(w);
}

/* Writes the member "from", opens the list, and returns the first number. */
static uint32_t open_list(struct request *request, const char *key, runnel_error *err)
{
    uint32_t from = (uint32_t)request_number(request, "from", 0, UINT32_MAX, 0, err);
    json_put_u64(&request->json, "from", from);
    json_open_array(&request->json, key, JSON_ONE_LINE);
    return from;
}

void answer_notices(struct request *request, runnel_error *err)
{
    const uint32_t from = open_list(request, "notices", err),
                   count = viewer_status(request->viewer).notice_count;
    runnel_notice notice;
    for (uint32_t i = from; i < count && i - from < MOST_NOTICES; i++)
        if (index_get_notice(request->viewer->index, i, &notice))
            put_notice(&request->json, &notice);
    json_close_array(&request->json);
}

void answer_names(struct request *request, runnel_error *err)
{
    const uint32_t from = open_list(request, "names", err), count = viewer_status(request->viewer).name_count;
    for (uint32_t i = from; i < count && i - from < MOST_NAMES; i++) {
        const char *name = index_get_name(request->viewer->index, i);
        json_put_cell_text(&request->json, NULL, name ? name : "", name ? strlen(name) : 0);
    }
    json_close_array(&request->json);
}
