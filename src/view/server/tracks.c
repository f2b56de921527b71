/* Pages of the tree of tracks. */
#include "view/server/answers.h"
#include "view/server/json.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_TRACKS = 1000, MOST_TRACKS = 10000, LABEL_BYTES = 320 };

static const char *const track_kinds[] = {
    [TRACK_CPU] = "cpu",       [TRACK_INTERRUPTS] = "interrupts", [TRACK_COUNTER] = "counter",
    [TRACK_EVENTS] = "events", [TRACK_PROCESS] = "process",       [TRACK_THREAD] = "thread",
};

const char *lane_kind_name(enum lane_kind kind)
{
    static const char *const names[] = {
        [LANE_RUNS] = "runs",   [LANE_ACTIVITY] = "activity", [LANE_STATES] = "states",
        [LANE_SPANS] = "spans", [LANE_INSTANTS] = "instants", [LANE_COUNTER] = "counter",
    };
    return names[kind];
}

/* What tracks are sorted by. */
struct listed_track {
    uint32_t id;
    enum track_kind kind;
    int64_t number; /* The id that its label shows, or -1. */
    const char *host, *name;
    uint64_t weight; /* Of a process in a complete index: how many items its threads have. */
};

struct track_list {
    struct listed_track *tracks;
    size_t count;
    uint32_t *child_counts; /* By id, like the next. */
    uint64_t *weights;
};

static int64_t number_of(const struct index_track *track)
{
    if (track->kind == TRACK_THREAD || track->kind == TRACK_PROCESS)
        return track->kind == TRACK_THREAD ? track->who.tid : track->who.pid;
    return track->who.cpu;
}

static const char *label_of(const struct index_track *track, char label[LABEL_BYTES])
{
    static const char *const plain_names[] = {
        [TRACK_CPU] = "CPU",       [TRACK_INTERRUPTS] = "Interrupts", [TRACK_COUNTER] = "Counter",
        [TRACK_EVENTS] = "Events", [TRACK_PROCESS] = "Process",       [TRACK_THREAD] = "Thread",
    };
    const char *name = track->name && *track->name ? track->name : plain_names[track->kind];
    const bool is_of_cpu =
        track->kind != TRACK_CPU && track->kind != TRACK_PROCESS && track->kind != TRACK_THREAD;
    if (number_of(track) < 0)
        snprintf(label, LABEL_BYTES, "%.256s", name);
    else
        snprintf(label, LABEL_BYTES, "%.256s%s %" PRId64, name, is_of_cpu ? ", CPU" : "", number_of(track));
    return label;
}

static int compare_texts(const char *a, const char *b)
{
    return strverscmp(a ? a : "", b ? b : "");
}

static int compare_tracks(const void *left, const void *right)
{
    const struct listed_track *a = left, *b = right;
    const int by_host = compare_texts(a->host, b->host), by_name = compare_texts(a->name, b->name);
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (by_host)
        return by_host;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return by_name ? by_name : (a->id > b->id) - (a->id < b->id);
}

/* For each track, whether the parameter "ids" names it; NULL if there is no such parameter. */
static const bool *read_named(struct request *request, uint32_t track_count, runnel_error *err)
{
    if (!request_text(request, "ids"))
        return NULL;
    uint32_t *ids = ARENA_NEW(&request->task.arena, uint32_t, MOST_TRACKS, err);
    bool *is_named = ARENA_NEW(&request->task.arena, bool, (size_t)track_count + 1, err);
    size_t count = ids && is_named ? request_ids(request, "ids", ids, MOST_TRACKS, err) : 0;
    for (size_t i = 0; i < count; i++)
        is_named[MIN(ids[i], track_count)] = true;
    return is_named;
}

static uint64_t count_items(struct view_index *index, const struct index_track *track)
{
    uint64_t count = 0;
    struct index_lane lane;
    for (size_t i = 0; i < track->lane_count && index_get_lane(index, track->lanes[i], &lane); i++)
        count += lane.item_count;
    return count;
}

/* The processes in which most happens come first. While the index grows, that order would keep changing. */
static bool list_tracks(struct request *request, struct track_list *listing, runnel_error *err)
{
    const struct index_status status = viewer_status(request->viewer);
    const uint32_t count = status.track_count;
    const uint32_t parent = (uint32_t)request_number(request, "parent", 0, NO_TRACK - 1, NO_TRACK, err);
    const char *match = request_text(request, "match");
    const bool *is_named = read_named(request, count, err);
    struct index_track track;
    char label[LABEL_BYTES];
    listing->tracks = ARENA_NEW(&request->task.arena, struct listed_track, (size_t)count + 1, err);
    listing->child_counts = ARENA_NEW(&request->task.arena, uint32_t, (size_t)count + 1, err);
    listing->weights = ARENA_NEW(&request->task.arena, uint64_t, (size_t)count + 1, err);
    if (failed(err) || (parent != NO_TRACK && !request_find_track(request, parent, &track, err)))
        return false;
    for (uint32_t id = 0; id < count && index_get_track(request->viewer->index, id, &track); id++) {
        listing->child_counts[MIN(track.parent, count)]++;
        if (status.is_complete && track.kind == TRACK_THREAD)
            listing->weights[MIN(track.parent, count)] += count_items(request->viewer->index, &track);
        bool is_listed = is_named ? is_named[id]
                         : match  ? strcasestr(label_of(&track, label), match) != NULL
                                  : track.parent == parent;
        if (is_listed)
            listing->tracks[listing->count++] = (struct listed_track){ id, track.kind, number_of(&track),
                                                                       track.who.host, .name = track.name };
    }
    for (size_t i = 0; i < listing->count; i++)
        listing->tracks[i].weight = listing->weights[listing->tracks[i].id];
    qsort(listing->tracks, listing->count, sizeof *listing->tracks, compare_tracks);
    return true;
}

static void put_lane(struct json_writer *w, struct view_index *index, uint32_t id)
{
    struct index_lane lane;
    if (!index_get_lane(index, id, &lane))
        return;
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_u64(w, "id", id);
    json_put_text(w, "kind", lane_kind_name(lane.kind));
    json_put_u64(w, "items", lane.item_count);
    if (lane.kind == LANE_COUNTER) {
        json_put_real(w, "min", lane.least);
        json_put_real(w, "max", lane.most);
    }
    json_close_object(w);
}

static void put_track(struct json_writer *w, struct view_index *index, uint32_t id, uint32_t child_count)
{
    struct index_track track;
    char label[LABEL_BYTES];
    if (!index_get_track(index, id, &track))
        return;
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_u64(w, "id", id);
    json_put_track(w, "parent", track.parent);
    json_put_text(w, "kind", track_kinds[track.kind]);
    json_put_text(w, "label", label_of(&track, label));
    json_put_text_or_null(w, "name", track.name);
    json_put_i64_or_null(w, "tid", track.who.tid, -1);
    json_put_i64_or_null(w, "pid", track.who.pid, -1);
    json_put_i64_or_null(w, "cpu", track.who.cpu, -1);
    json_put_text_or_null(w, "host", track.who.host);
    json_put_u64(w, "children", child_count);
    json_open_array(w, "lanes", JSON_ONE_LINE);
    for (size_t i = 0; i < track.lane_count; i++)
        put_lane(w, index, track.lanes[i]);
    json_close_array(w);
    json_close_object(w);
}

void answer_tracks(struct request *request, runnel_error *err)
{
    const size_t from = (size_t)request_number(request, "from", 0, UINT32_MAX, 0, err);
    const size_t limit = (size_t)request_number(request, "limit", 0, MOST_TRACKS, USUAL_TRACKS, err);
    struct json_writer *w = &request->json;
    struct track_list listing = { 0 };
    if (!list_tracks(request, &listing, err))
        return;
    json_put_u64(w, "total", listing.count);
    json_put_u64(w, "from", from);
    json_open_array(w, "tracks", JSON_ONE_LINE);
    for (size_t i = from; i < listing.count && i - from < limit; i++) {
        const uint32_t id = listing.tracks[i].id;
        put_track(w, request->viewer->index, id, listing.child_counts[id]);
    }
    json_close_array(w);
}
