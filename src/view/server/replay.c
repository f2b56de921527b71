#include "view/server/replay.h"

#include "base/pattern.h"
#include "table/values.h"
#include "view/server/json.h"

#include <inttypes.h>

bool replay_begin(struct replay *replay, struct request *request, uint32_t track, runnel_error *err)
{
    replay->request = request;
    replay->has_track = track != NO_TRACK;
    if (replay->has_track && !request_find_track(request, track, &replay->track, err))
        return false;
    replay->snapshot = request_snapshot(request, err);
    if (!replay->snapshot)
        return false;
    replay->filtered = viewer_query(request->viewer, replay->snapshot, INT64_MIN, INT64_MAX);
    return request_add_filter(request, replay->snapshot->trace, &replay->filtered, err);
}

void replay_free(struct replay *replay)
{
    field_access_free(&replay->access);
    buffer_free(&replay->value);
    if (replay->snapshot)
        source_release(&replay->request->viewer->source, replay->snapshot);
}

static bool is_same_host(const runnel_thread *a, const runnel_thread *b)
{
    return !a->host || !b->host || strcmp(a->host, b->host) == 0;
}

static bool track_has(const struct replay *replay, const struct event_thread *thread)
{
    const runnel_thread *owner = &replay->track.who, *who = &thread->who;
    if (!replay->has_track)
        return true;
    if (owner->utid >= 0 && replay->track.kind != TRACK_PROCESS)
        return who->utid == owner->utid || (replay->includes_subjects && thread->sched_kind &&
                                            thread->subject && thread->subject->utid == owner->utid);
    if (owner->upid >= 0)
        return who->upid == owner->upid;
    return owner->cpu < 0 || (who->cpu == owner->cpu && is_same_host(who, owner));
}

static void visit_all(struct replay *replay, struct cursor *cursor, struct event_place from,
                      event_visitor *visit, void *context, runnel_error *err)
{
    struct event_place next = { from.time, 0 };
    const runnel_event *const *run;
    for (size_t count; (count = cursor_take(cursor, &run, err));) {
        const struct event_thread *threads = cursor_threads(cursor, run);
        for (size_t i = 0; i < count; i++) {
            if (!track_has(replay, &threads[i]))
                continue;
            const int64_t time = event_has_time(run[i]) ? run[i]->time : TIME_NONE;
            const struct replayed replayed = { run[i],
                                               &threads[i].who,
                                               { time, time == next.time ? next.skip : 0 } };
            next = (struct event_place){ time, replayed.place.skip + 1 };
            if ((time != from.time || replayed.place.skip >= from.skip) && !visit(context, &replayed, err))
                return;
        }
    }
}

bool replay_run(struct replay *replay, struct event_place from, int64_t end, event_visitor *visit,
                void *context, runnel_error *err)
{
    struct query query = replay->filtered;
    struct cursor_opts opts = { .follows_threads = true };
    struct checkpoint checkpoint;
    struct buffer bytes = { 0 };
    if (failed(err))
        return false;
    query.range = range_intersect(query.range, range_between(from.time, end));
    /* A checkpoint names the streams of the indexed trace, which a stored copy does not have. */
    if (!replay->snapshot->copy &&
        index_find_checkpoint(replay->request->viewer->index, from.time, &checkpoint, &bytes, err))
        opts.checkpoint = &checkpoint;
    struct cursor *cursor = cursor_open(replay->snapshot->trace, &query, &opts, err);
    if (cursor)
        visit_all(replay, cursor, from, visit, context, err);
    /* What was decoded points into the cursor's memory. */
    field_access_free(&replay->access);
    replay->access = (struct field_access){ 0 };
    cursor_close(cursor);
    buffer_free(&bytes);
    return !failed(err);
}

const char *replayed_name(const struct replayed *replayed)
{
    const char *name = replayed->event->plan->cls->identity.name;
    return name ? name : "";
}

uint32_t track_of_thread(const struct viewer *viewer, const runnel_thread *who)
{
    return who->utid < 0 ? NO_TRACK : index_find_thread(viewer->index, who->utid);
}

/* perf and ftrace begin every payload with these, which would push the event's own fields out of sight. */
static bool is_bookkeeping(const char *name)
{
    return name_matches(name, "perf_*") || name_matches(name, "common_*");
}

static void add_value(struct replay *replay, const struct value *value)
{
    uint64_t number;
    if (value->cls->kind == FIELD_INTEGER && value->cls->base == 16 && value_u64(value, &number))
        buffer_printf(&replay->value, "0x%" PRIx64, number);
    else
        json_add_value(&(struct pen){ .out = &replay->value, .scratch = &replay->access.scratch }, value);
}

static void put_scope(struct replay *replay, enum scope scope, const struct field_class *cls,
                      bool wants_bookkeeping)
{
    struct json_writer *w = &replay->request->json;
    struct buffer *text = &replay->value;
    for (size_t i = 0; cls && i < cls->member_count; i++) {
        const struct member *member = &cls->members[i];
        if (!member_is_shown(member) ||
            (scope == SCOPE_PAYLOAD && is_bookkeeping(member->name)) != wants_bookkeeping)
            continue;
        const struct value value = value_child(&replay->access.decoder.scopes[scope], i);
        json_open_array(w, NULL, JSON_ONE_LINE);
        text->size = 0;
        buffer_printf(text, "%s%s", scope == SCOPE_PAYLOAD ? "" : column_prefix(scope, member->name),
                      member->name);
        json_put_text(w, NULL, buffer_text(text));
        text->size = 0;
        add_value(replay, &value);
        json_put_cell_text(w, NULL, text->data, text->size);
        json_close_array(w);
    }
    w->out->exhausted |= text->exhausted;
}

void replay_put_event(struct replay *replay, const struct replayed *replayed)
{
    const struct event_class *cls = replayed->event->plan->cls;
    const runnel_thread *who = replayed->who;
    struct json_writer *w = &replay->request->json;
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_time(w, "time", replayed->place.time);
    json_put_u64(w, "skip", replayed->place.skip);
    json_put_text(w, "name", replayed_name(replayed));
    json_put_i64_or_null(w, "cpu", who->cpu, -1);
    json_put_i64_or_null(w, "tid", who->tid, -1);
    json_put_i64_or_null(w, "pid", who->pid, -1);
    json_put_text_or_null(w, "procname", who->name);
    json_put_track(w, "track", track_of_thread(replay->request->viewer, who));
    json_open_array(w, "fields", JSON_ONE_LINE);
    if (field_access_decode(&replay->access, replayed->event)) {
        put_scope(replay, SCOPE_PAYLOAD, cls->payload, false);
        put_scope(replay, SCOPE_PAYLOAD, cls->payload, true);
        put_scope(replay, SCOPE_SPECIFIC_CONTEXT, cls->specific_context, false);
        put_scope(replay, SCOPE_COMMON_CONTEXT, cls->stream->common_context, false);
    } else {
        w->out->exhausted = true;
    }
    json_close_array(w);
    json_close_object(w);
}
