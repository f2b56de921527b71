#include "view/server/viewer.h"

enum { MOST_EARLY_NOTICES = 1000 };

void viewer_take_notice(void *context, const runnel_notice *notice)
{
    struct viewer *viewer = context;
    struct view_task *task = task_current();
    /* The indexer meets the same losses as a task does. Only a doubt is about the task's own answer. */
    if (task) {
        if (notice->kind == RUNNEL_NOTICE_DOUBT)
            task_warn(task, notice->report.message);
        return;
    }
    viewer->notices.handler(viewer->notices.context, notice);
    if (viewer->index)
        index_add_notice(viewer->index, notice);
    else if (viewer->early_notices.size < MOST_EARLY_NOTICES * sizeof *notice)
        buffer_add(&viewer->early_notices, notice, sizeof *notice);
}

static bool reading_goes_on(void *context, uint64_t done, uint64_t total)
{
    struct viewer *viewer = context;
    (void)done, (void)total;
    if (task_current())
        return !task_current()->is_cancelled;
    source_serve(&viewer->source);
    return !*viewer->stop_signal;
}

/* A cached index has the notices of opening already, and gives the user all that it kept. */
static void share_notices(struct viewer *viewer, struct view_index *index)
{
    struct index_status status;
    runnel_notice notice;
    index_get_status(index, &status);
    for (size_t at = 0; !status.is_cached && at < viewer->early_notices.size; at += sizeof notice) {
        memcpy(&notice, viewer->early_notices.data + at, sizeof notice);
        index_add_notice(index, &notice);
    }
    const size_t told_count = viewer->early_notices.size / sizeof notice;
    for (uint32_t i = (uint32_t)told_count; status.is_cached && index_get_notice(index, i, &notice); i++)
        viewer->notices.handler(viewer->notices.context, &notice);
}

bool viewer_open(struct viewer *viewer, struct trace *trace, const struct query *query, runnel_error *err)
{
    if (failed(err) || !buffer_check(&viewer->early_notices, err))
        return false;
    const struct index_request request = { .trace = trace,
                                           .query = query,
                                           .avoids_cache = viewer->avoids_cache };
    struct view_index *index = NULL;
    viewer->source.symbols = query->symbols;
    trace_repeat_notices(trace);
    trace_watch(trace, reading_goes_on, viewer, NULL);
    if (!source_begin(&viewer->source, trace, query, err) || !(index = index_open(&request, err))) {
        source_free(&viewer->source);
        return false;
    }
    share_notices(viewer, index);
    viewer->index = index;
    return true;
}

void viewer_build(struct viewer *viewer)
{
    index_build(viewer->index, &viewer->error);
    source_finish(&viewer->source);
    viewer->is_live = false;
    viewer->has_ended = true;
}

void viewer_free(struct viewer *viewer)
{
    if (viewer->index)
        source_free(&viewer->source);
    index_close(viewer->index);
    buffer_free(&viewer->early_notices);
}

struct index_status viewer_status(const struct viewer *viewer)
{
    struct index_status status = { .begin = TIME_NONE, .end = TIME_NONE, .frontier = TIME_NONE };
    if (viewer->index)
        index_get_status(viewer->index, &status);
    return status;
}

struct query viewer_query(const struct viewer *viewer, const struct snapshot *snapshot, int64_t begin,
                          int64_t end)
{
    const struct index_status status = viewer_status(viewer);
    const int64_t indexed_end = status.is_complete ? status.end : status.frontier;
    struct query query = snapshot->query;
    /* A limit counts from the start of the user's selection, so in a part of that it has to be a time. */
    if (query.limit != UINT64_MAX && indexed_end != TIME_NONE) {
        query.limit = UINT64_MAX;
        end = MIN(end, indexed_end);
    }
    query.range = range_intersect(query.range, range_between(begin, end));
    return query;
}
