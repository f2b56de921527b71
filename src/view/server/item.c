/* One item of a lane, with the events that made it. */
#include "analysis/states.h"
#include "view/server/answers.h"
#include "view/server/json.h"
#include "view/server/replay.h"

#include <math.h>

enum { MOST_EDGE_EVENTS = 8 };

struct selection {
    struct view_index *index;
    uint32_t lane_id;
    struct index_lane lane;
    struct index_item item;

    struct replay replay;
    size_t event_count; /* At the edge that is being read. */
};

static bool find_nearest(struct selection *selection, int64_t time, uint64_t slack, runnel_error *err)
{
    struct index_item *before = &selection->item, after;
    const bool has_before = index_find_item(selection->index, selection->lane_id, time, before, err);
    if (has_before && (time <= before->end || selection->lane.kind == LANE_COUNTER))
        return true;
    const bool has_after = !failed(err) && index_get_item(selection->index, selection->lane_id,
                                                          has_before ? before->number + 1 : 0, &after, err);
    const uint64_t to_before = has_before ? (uint64_t)time - (uint64_t)before->end : UINT64_MAX;
    const uint64_t to_after = has_after ? (uint64_t)after.begin - (uint64_t)time : UINT64_MAX;
    if (has_after && to_after < to_before)
        selection->item = after;
    return MIN(to_before, to_after) <= slack;
}

/* The index keeps the waker with the sleep. The wait for a CPU that follows is due to that waker too. */
static void put_waker(struct json_writer *w, const struct selection *selection, runnel_error *err)
{
    const struct index_item *item = &selection->item;
    const char *state = index_get_name(selection->index, item->name);
    struct index_item sleep = *item;
    bool is_known = selection->lane.kind == LANE_STATES;
    if (is_known && item->number && state && strcmp(state, thread_state_name(STATE_RUNNABLE)) == 0)
        is_known = index_get_item(selection->index, selection->lane_id, item->number - 1, &sleep, err) &&
                   sleep.end == item->begin;
    if (!is_known || sleep.related_track == NO_TRACK) {
        json_put_null(w, "waker");
        return;
    }
    json_open_object(w, "waker", JSON_ONE_LINE);
    json_put_track(w, "track", sleep.related_track);
    json_put_time(w, "time", sleep.end);
    json_close_object(w);
}

static bool add_event(void *context, const struct replayed *replayed, runnel_error *err)
{
    struct selection *selection = context;
    const char *name = index_get_name(selection->index, selection->item.name);
    (void)err;
    if (selection->lane.kind == LANE_INSTANTS && name && strcmp(name, replayed_name(replayed)) != 0)
        return true;
    replay_put_event(&selection->replay, replayed);
    return ++selection->event_count < MOST_EDGE_EVENTS;
}

static void put_events_at(struct selection *selection, int64_t time, runnel_error *err)
{
    selection->event_count = 0;
    replay_run(&selection->replay, (struct event_place){ time, 0 }, time, add_event, selection, err);
}

static void put_item(struct request *request, struct selection *selection, runnel_error *err)
{
    const struct index_item *item = &selection->item;
    const enum lane_kind kind = selection->lane.kind;
    struct json_writer *w = &request->json;
    json_open_object(w, "item", JSON_ONE_LINE);
    json_put_u64(w, "lane", selection->lane_id);
    json_put_track(w, "track", selection->lane.track);
    json_put_text(w, "kind", lane_kind_name(kind));
    json_put_u64(w, "number", item->number);
    json_put_text_or_null(w, "name", index_get_name(selection->index, item->name));
    json_put_time(w, "begin", item->begin);
    json_put_time(w, "end", item->end);
    json_put_bool(w, "is_open", item->is_open);
    json_put_real(w, "value", kind == LANE_COUNTER ? item->value : NAN);
    json_put_track(w, "thread", kind == LANE_RUNS ? item->related_track : NO_TRACK);
    put_waker(w, selection, err);
    json_open_array(w, "events", JSON_ONE_LINE);
    selection->replay.includes_subjects = kind == LANE_STATES;
    if (replay_begin(&selection->replay, request, selection->lane.track, err)) {
        put_events_at(selection, item->begin, err);
        if (item->end != item->begin && !item->is_open)
            put_events_at(selection, item->end, err);
    }
    replay_free(&selection->replay);
    json_close_array(w);
    json_close_object(w);
}

void answer_item(struct request *request, runnel_error *err)
{
    struct selection selection = { .index = request->viewer->index };
    const int64_t number = request_number(request, "number", 0, INT64_MAX, -1, err);
    const int64_t time = request_time(request, "time", 0, err);
    const uint64_t slack = (uint64_t)request_number(request, "slack", 0, INT64_MAX, 0, err);
    selection.lane_id = (uint32_t)request_number(request, "lane", 0, UINT32_MAX, 0, err);
    if (!request_needs(request, "lane", err) || (number < 0 && !request_needs(request, "time", err)) ||
        !request_find_lane(request, selection.lane_id, &selection.lane, err) || !selection.index)
        return;
    if (number < 0
            ? find_nearest(&selection, time, slack, err)
            : index_get_item(selection.index, selection.lane_id, (uint64_t)number, &selection.item, err))
        put_item(request, &selection, err);
    else
        json_put_null(&request->json, "item");
}
