#include "trace/live_private.h"

#include "input/live/live_stream.h"

#include <stdlib.h>

enum { BATCH_EVENTS = 256, MOST_REFILLS = 4, WINDOW_BYTES = 32 << 10 };

#define TICK (10 * MILLISECOND)

/* How long what had arrived is still given, after a stop. */
#define LONGEST_DRAIN (2 * SECOND)

bool live_open(struct cursor *cursor, const struct discovery_request *request, const runnel_reader_opts *opts,
               const struct live_settings *tuning, runnel_error *err)
{
    struct live_settings settings = tuning ? *tuning : (struct live_settings){ 0 };
    settings.follows = opts->flags & RUNNEL_FOLLOW;
    settings.baud = opts->baud;
    settings.order_wait = opts->order_wait_ms * MILLISECOND;
    if (!hub_is_needed(request, &settings))
        return true;
    if (opts->flags & RUNNEL_STREAM_INTERSECTION)
        return fail(err, RUNNEL_USAGE, "cannot intersect streams that are still growing");
    struct live *live = cursor->live = calloc(1, sizeof *live);
    if (!live)
        return fail_memory(err);
    cursor->trace->excuses_names = true;
    cursor->trace->hub = &live->hub;
    live->given = WIDE_MIN;
    live->hub.settings = settings;
    live->hub.catalog = &cursor->trace->catalog;
    live->hub.reading = &cursor->reading;
    cursor->reading.settings.window_bytes = WINDOW_BYTES;
    return rules_load_for_growing(&cursor->trace->rules, request, err) && hub_open(&live->hub, request, err);
}

void live_close(struct cursor *cursor)
{
    struct live *live = cursor->live;
    if (!live)
        return;
    hub_close(&live->hub);
    merge_free(&live->merge);
    free(live->lanes);
    free(live);
}

static bool has_events(const struct live_stream *live_stream)
{
    return live_stream->batch_next < live_stream->batch_end;
}

static void tell_lateness(struct cursor *cursor, struct live_stream *live_stream, struct wide before)
{
    const runnel_event *first = &live_stream->batch[live_stream->batch_next];
    struct wide time = event_wide_time(first);
    if (live_stream->has_told_lateness || first->time == TIME_NONE || wide_less(time, before) ||
        !wide_less(time, cursor->live->given))
        return;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
    notice_report(&cursor->reading.sink, &notice, GRAVITY_WARNING, live_stream->file->path,
                  first->packet->offset,
                  "its events came after later ones of other streams, and are given out of order; a longer "
                  "order wait prevents that");
    live_stream->has_told_lateness = true;
}

static void sift(struct cursor *cursor, struct live_stream *live_stream, runnel_error *err)
{
    const struct time_range range = cursor_range(cursor, layout_folder(&live_stream->layout));
    size_t count = live_stream->batch_end;
    live_stream->is_sifted = true;
    live_stream->is_past_range =
        count && wide_less(range.end, event_wide_time(&live_stream->batch[count - 1]));
    cursor->recent_notices = live_stream->notice_kinds;
    live_stream->batch_end = cursor->system ? following_keep(cursor, &live_stream->state_in_system, &range,
                                                             live_stream->batch, count, err)
                                            : cursor_keep(cursor, &range, live_stream->batch, count, err);
    live_stream->notice_kinds = 0;
}

/* A stream that wakes gets its share of memory among those that are awake. */
static bool add_batch(struct cursor *cursor, struct live_stream *live_stream, runnel_error *err)
{
    const size_t count = cursor->live->hub.live_stream_count;
    cursor->reading.settings.window_bytes = MIN(window_bytes_among(count), (size_t)WINDOW_BYTES);
    live_stream->batch_room = MIN(batch_room_among(count), (size_t)BATCH_EVENTS);
    live_stream->batch = malloc(live_stream->batch_room * sizeof *live_stream->batch);
    return live_stream->batch || fail_memory(err);
}

static void refill(struct cursor *cursor, struct live_stream *live_stream, runnel_error *err)
{
    const struct wide before = live_stream->reached;
    if (live_stream->is_past_range && live_stream->state != LIVE_STREAM_DONE)
        live_stream_drop(live_stream);
    if (live_stream->state == LIVE_STREAM_DONE || live_stream_is_at_rest(live_stream))
        return;
    if (!live_stream->batch && !add_batch(cursor, live_stream, err))
        return;
    live_stream->batch_next = live_stream->batch_end = 0;
    live_stream->batch_end = live_stream_read(live_stream, live_stream->batch, live_stream->batch_room, err);
    if (live_stream->batch_end) {
        live_stream->is_sifted = false;
        live_stream->batch_offset = packet_cursor_offset(&live_stream->stream.cursor);
        stream_pin(&live_stream->stream);
        tell_lateness(cursor, live_stream, before);
    } else if (live_stream->state != LIVE_STREAM_BUSY) {
        free(live_stream->batch);
        live_stream->batch = NULL;
    }
    if (live_stream->state == LIVE_STREAM_DONE && live_stream->state_in_system)
        sift(cursor, live_stream, err);
}

/* Going on to the next packet may take a few turns. A live stream that is not placed yet gets only one, so
 * that all the others have shown their first packets by then. */
static void replenish(struct cursor *cursor, struct live_stream *live_stream, runnel_error *err)
{
    for (unsigned turn = 0; turn < MOST_REFILLS && !failed(err); turn++) {
        if (!has_events(live_stream))
            refill(cursor, live_stream, err);
        if (has_events(live_stream) && !live_stream->is_sifted && cursor->has_started)
            sift(cursor, live_stream, err);
        if (has_events(live_stream) || live_stream->state != LIVE_STREAM_BUSY || !live_stream->is_placed)
            return;
    }
}

/* Bytes that had arrived by this time have been compared with all that could be earlier. */
static uint64_t ripening_time(const struct hub *hub)
{
    uint64_t looked = UINT64_MAX, wait = 0;
    for (const struct feed *feed = hub->feeds; feed; feed = feed->next) {
        looked = feed->has_ended ? looked : MIN(looked, feed->looked);
        wait = MAX(wait, feed_order_wait(feed));
    }
    return looked - MIN(looked, wait);
}

static void consider(struct outlook *outlook, struct live_stream *live_stream, uint64_t ripening)
{
    bool is_ripe = (has_events(live_stream) || live_stream->is_past_range) &&
                   live_stream_had_arrived(live_stream, live_stream->batch_offset, ripening);
    outlook->is_past_range |= live_stream->is_past_range && is_ripe;
    outlook->is_open |= live_stream->state != LIVE_STREAM_DONE;
    if (has_events(live_stream)) {
        outlook->has_events = true;
        if (is_ripe)
            outlook->ripe =
                wide_max(outlook->ripe, event_wide_time(&live_stream->batch[live_stream->batch_end - 1]));
    } else if (live_stream->state == LIVE_STREAM_IDLE) {
        bool has_promise = live_stream->passed == live_stream->file->size;
        outlook->silent =
            wide_min(outlook->silent,
                     wide_max(live_stream->reached, has_promise ? live_stream->quiet_until : WIDE_MIN));
    } else if (live_stream->state != LIVE_STREAM_DONE &&
               (live_stream->state != LIVE_STREAM_QUEUED || live_stream_may_follow(live_stream))) {
        outlook->unread = wide_min(outlook->unread, live_stream->reached);
        outlook->has_work |= live_stream->state != LIVE_STREAM_UNSURE;
    }
}

static struct outlook look_ahead(struct cursor *cursor, runnel_error *err)
{
    struct hub *hub = &cursor->live->hub;
    struct outlook outlook = { .unread = WIDE_MAX, .silent = WIDE_MAX, .ripe = WIDE_MIN };
    hub->has_news = false;
    for (size_t i = 0; i < hub->live_stream_count; i++)
        replenish(cursor, hub->live_streams[i], err);
    const uint64_t ripening = ripening_time(hub);
    for (size_t i = 0; i < hub->live_stream_count; i++)
        consider(&outlook, hub->live_streams[i], ripening);
    for (const struct feed *feed = hub->feeds; feed; feed = feed->next) {
        outlook.is_open |= !feed->has_ended;
        if (!feed->has_ended && feed->kind->hides_live_streams)
            outlook.silent = WIDE_MIN;
    }
    return outlook;
}

static struct wide horizon_of(const struct outlook *outlook)
{
    return wide_min(outlook->unread, wide_max(outlook->silent, outlook->ripe));
}

/* Live streams with no packet yet come last. */
static int compare_live_streams(const void *left, const void *right)
{
    struct live_stream *a = *(struct live_stream *const *)left, *b = *(struct live_stream *const *)right;
    if (!a->has_first || !b->has_first)
        return b->has_first - a->has_first;
    return layouts_compare(&(struct layout){ .ranges = &a->rank }, &(struct layout){ .ranges = &b->rank });
}

/* Frees the live streams that have ended, parks those that wait, and keeps the rest in the order that breaks
 * ties.
 */
static void tidy(struct hub *hub)
{
    size_t kept = 0;
    bool is_sorted = true;
    for (size_t i = 0; i < hub->live_stream_count; i++) {
        struct live_stream *live_stream = hub->live_streams[i];
        if (live_stream->state == LIVE_STREAM_DONE && live_stream->is_whole && !live_stream->follower_count &&
            !live_stream->is_past_range) {
            live_stream_free(live_stream);
            continue;
        }
        if (live_stream_park(live_stream))
            continue;
        is_sorted &= live_stream->is_ranked == live_stream->has_first;
        live_stream->is_ranked = live_stream->has_first;
        hub->live_streams[kept++] = live_stream;
    }
    hub->live_stream_count = kept;
    if (!is_sorted)
        qsort(hub->live_streams, kept, sizeof(struct live_stream *), compare_live_streams);
}

/* The events of a batch that are no later than the horizon. */
static struct merge_head head_until(const struct live_stream *live_stream, struct wide horizon)
{
    size_t low = live_stream->batch_next, high = live_stream->batch_end;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (wide_less(horizon, event_wide_time(&live_stream->batch[middle])))
            high = middle;
        else
            low = middle + 1;
    }
    return (struct merge_head){ live_stream->batch + live_stream->batch_next, live_stream->batch + low };
}

static bool is_due(const struct live_stream *live_stream, struct wide horizon)
{
    return has_events(live_stream) &&
           !wide_less(horizon, event_wide_time(&live_stream->batch[live_stream->batch_next]));
}

static bool make_lanes(struct live *live, size_t count, runnel_error *err)
{
    if (live->merge.lane_count == count)
        return true;
    merge_free(&live->merge);
    free(live->lanes);
    live->lanes = calloc(count, sizeof(struct live_stream *));
    return (live->lanes || fail_memory(err)) && merge_init(&live->merge, count, err);
}

static bool begin_merge(struct live *live, runnel_error *err)
{
    struct live_stream *const *live_streams = live->hub.live_streams;
    size_t lanes = 0;
    for (size_t i = 0; i < live->hub.live_stream_count; i++)
        lanes += is_due(live_streams[i], live->horizon);
    if (!lanes || !make_lanes(live, lanes, err))
        return false;
    for (size_t i = 0, lane = 0; lane < lanes; i++)
        if (is_due(live_streams[i], live->horizon)) {
            live->lanes[lane] = live_streams[i];
            live->merge.heads[lane++] = head_until(live_streams[i], live->horizon);
        }
    merge_rebuild(&live->merge);
    live->is_merging = true;
    return true;
}

static void note_given(const struct live *live, size_t lane)
{
    live->lanes[lane]->batch_next = (size_t)(live->merge.heads[lane].next - live->lanes[lane]->batch);
}

/* A lane that is empty was noted when it ran dry, and its live stream may have another batch by now. */
static void end_merge(struct live *live)
{
    for (size_t i = 0; live->is_merging && i < live->merge.lane_count; i++)
        if (live->merge.heads[i].next != live->merge.heads[i].end)
            note_given(live, i);
    live->is_merging = false;
}

static void end(struct cursor *cursor, runnel_error *err)
{
    struct hub *hub = &cursor->live->hub;
    cursor->live->has_ended = true;
    for (struct growing_trace *trace = hub->traces; trace; trace = trace->next)
        if (trace_refresh(hub, trace, err) && !trace->is_empty)
            trace_tell_fault(hub, trace, true);
    if (failed(&hub->failure))
        fail_with(err, &hub->failure);
}

/* False if what is left must not be read. */
static bool heed_stop(struct cursor *cursor)
{
    struct live *live = cursor->live;
    if (!live->hub.must_stop)
        return true;
    if (!live->hub.stop_time)
        hub_stop(&live->hub);
    return failed(&live->hub.failure) || monotonic_now() - live->hub.stop_time < LONGEST_DRAIN;
}

/* Looks at every live stream, until some event is due. False at the end. */
static bool await_horizon(struct cursor *cursor, runnel_error *err)
{
    struct live *live = cursor->live;
    struct hub *hub = &live->hub;
    end_merge(live);
    for (uint64_t wait = 0; !live->has_ended && cursor_check(cursor, err);) {
        hub_poll(hub, wait);
        bool may_go_on = heed_stop(cursor);
        const struct outlook outlook = live->outlook = look_ahead(cursor, err);
        tidy(hub);
        live->horizon = horizon_of(&outlook);
        bool is_finished =
            !outlook.has_events && !outlook.has_work && (!outlook.is_open || outlook.is_past_range);
        if (is_finished || !may_go_on) {
            if (!is_finished)
                hub_report_unread(hub);
            else if (!wide_less(cursor->query.range.end, WIDE_MAX))
                hub_check_seals(hub);
            end(cursor, err);
            return false;
        }
        for (size_t i = 0; i < hub->live_stream_count; i++)
            if (is_due(hub->live_streams[i], live->horizon))
                return cursor_check(cursor, err);
        wait = outlook.has_work ? 0 : TICK;
    }
    return false;
}

/* Goes on towards the same horizon, looking only at the live stream that ran dry, so that the cost of a run
 * does not grow with the number of live streams. False if something has happened that may concern the others.
 */
static bool resume_merge(struct cursor *cursor, runnel_error *err)
{
    struct live *live = cursor->live;
    struct merge *merge = &live->merge;
    if (!live->is_merging)
        return false;
    hub_poll(&live->hub, 0);
    if (!heed_stop(cursor) || live->hub.has_news)
        return false;
    if (merge->drained == MERGE_NONE)
        return true;
    struct live_stream *live_stream = live->lanes[merge->drained];
    replenish(cursor, live_stream, err);
    consider(&live->outlook, live_stream, ripening_time(&live->hub));
    if (failed(err) || live->hub.has_news || (live_stream->follower_count && !has_events(live_stream)) ||
        wide_less(horizon_of(&live->outlook), live->horizon))
        return false;
    if (is_due(live_stream, live->horizon))
        merge->heads[merge->drained] = head_until(live_stream, live->horizon);
    merge_resume(merge);
    return true;
}

/* 0 once the horizon is reached. */
static size_t take_merged(struct cursor *cursor, size_t room)
{
    struct live *live = cursor->live;
    size_t count = merge_take(&live->merge, cursor->run, room);
    if (live->merge.drained != MERGE_NONE)
        note_given(live, live->merge.drained);
    if (count)
        live->given = event_wide_time(cursor->run[count - 1]);
    else
        end_merge(live);
    return count;
}

size_t live_merge(struct cursor *cursor, size_t room, runnel_error *err)
{
    size_t count = 0;
    while (!count && cursor_check(cursor, err)) {
        if (!resume_merge(cursor, err) && !(await_horizon(cursor, err) && begin_merge(cursor->live, err)))
            break;
        count = take_merged(cursor, room);
    }
    return cursor_check(cursor, err) ? count : 0;
}

struct wide live_first_time(struct cursor *cursor, runnel_error *err)
{
    const struct hub *hub = &cursor->live->hub;
    struct wide time = WIDE_MAX;
    if (!await_horizon(cursor, err))
        return time;
    for (size_t i = 0; i < hub->live_stream_count; i++) {
        const struct live_stream *live_stream = hub->live_streams[i];
        if (has_events(live_stream) && live_stream->batch[live_stream->batch_next].time != TIME_NONE)
            time = wide_min(time, event_wide_time(&live_stream->batch[live_stream->batch_next]));
    }
    return time;
}

void live_skip(struct cursor *cursor)
{
    const struct hub *hub = &cursor->live->hub;
    const struct wide time = cursor->seek_time;
    end_merge(cursor->live);
    for (size_t i = 0; i < hub->live_stream_count; i++) {
        struct live_stream *live_stream = hub->live_streams[i];
        while (live_stream->is_sifted && has_events(live_stream) &&
               wide_less(event_wide_time(&live_stream->batch[live_stream->batch_next]), time))
            live_stream->batch_next++;
    }
}
