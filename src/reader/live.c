#include "reader/live.h"

#include "reader/query.h"
#include "source/live/track.h"

#include <stdlib.h>

enum { BATCH_EVENTS = 256, MOST_REFILLS = 4, WINDOW_BYTES = 32 << 10 };

#define TICK (10 * MILLISECOND)

/* How long what had arrived is still given, after a stop. */
#define LONGEST_DRAIN (2 * SECOND)

static struct wide earlier(struct wide a, struct wide b)
{
    return wide_less(a, b) ? a : b;
}

static struct wide later(struct wide a, struct wide b)
{
    return wide_less(a, b) ? b : a;
}

bool live_open(runnel_reader *reader, const struct discovery_request *request, const runnel_reader_opts *opts,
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
    struct live *live = reader->live = calloc(1, sizeof *live);
    if (!live)
        return fail_memory(err);
    reader->excuses_names = true;
    live->given = WIDE_MIN;
    live->hub.settings = settings;
    live->hub.catalog = &reader->catalog;
    live->hub.reading = &reader->reading;
    reader->reading.settings.window_bytes = WINDOW_BYTES;
    return hub_open(&live->hub, request, err);
}

void live_close(runnel_reader *reader)
{
    struct live *live = reader->live;
    if (!live)
        return;
    hub_close(&live->hub);
    merge_free(&live->merge);
    free(live->lanes);
    free(live);
}

void runnel_reader_stop(runnel_reader *reader)
{
    if (reader && reader->live)
        reader->live->hub.must_stop = true;
}

bool live_excuse(runnel_reader *reader, runnel_error *err)
{
    if (!reader->excuses_names || err->code != RUNNEL_NOT_FOUND)
        return false;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    notice_report(&reader->reading.sink, &notice, GRAVITY_WARNING, "", RUNNEL_NO_OFFSET, "so far, %s",
                  err->message);
    *err = (runnel_error){ 0 };
    return true;
}

static bool has_events(const struct track *track)
{
    return track->batch_next < track->batch_end;
}

static void tell_lateness(runnel_reader *reader, struct track *track, struct wide before)
{
    const runnel_event *first = &track->batch[track->batch_next];
    struct wide time = event_wide_time(first);
    if (track->has_told_lateness || first->time == TIME_NONE || wide_less(time, before) ||
        !wide_less(time, reader->live->given))
        return;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
    notice_report(&reader->reading.sink, &notice, GRAVITY_WARNING, track->file->path, first->packet->offset,
                  "its events came after later ones of other streams, and are given out of order; a longer "
                  "order wait prevents that");
    track->has_told_lateness = true;
}

static void sift(runnel_reader *reader, struct track *track, runnel_error *err)
{
    const struct time_range range = reader_range(reader, &track->layout);
    size_t count = track->batch_end;
    track->is_sifted = true;
    track->is_past_range = count && wide_less(range.end, event_wide_time(&track->batch[count - 1]));
    struct tracker *tracker = reader->selection.tracker;
    if (tracker) {
        tracker->notice_kinds = track->notice_kinds;
        track->batch_end = tracker_keep(tracker, &track->trail, &range, track->batch, count, err);
    } else {
        track->batch_end = sieve_keep(&reader->sieve, &range, track->batch, count, err);
    }
    track->notice_kinds = 0;
}

static void refill(runnel_reader *reader, struct track *track, runnel_error *err)
{
    const struct wide before = track->reached;
    if (track->is_past_range && track->state != TRACK_DONE)
        track_drop(track);
    if (track->state == TRACK_DONE || track_is_at_rest(track))
        return;
    if (!track->batch && !(track->batch = malloc(BATCH_EVENTS * sizeof *track->batch))) {
        fail_memory(err);
        return;
    }
    track->batch_next = track->batch_end = 0;
    track->batch_end = track_read(track, track->batch, BATCH_EVENTS, err);
    if (track->batch_end) {
        track->is_sifted = false;
        track->batch_offset = cursor_offset(&track->stream.cursor);
        stream_lend(&track->stream);
        tell_lateness(reader, track, before);
    } else if (track->state != TRACK_BUSY) {
        free(track->batch);
        track->batch = NULL;
    }
    if (track->state == TRACK_DONE && track->trail)
        sift(reader, track, err);
}

/* Going on to the next packet may take a few turns. A track that is not placed yet gets only one, so that all
 * the others have shown their first packets by then. */
static void replenish(runnel_reader *reader, struct track *track, runnel_error *err)
{
    for (unsigned turn = 0; turn < MOST_REFILLS && !failed(err); turn++) {
        if (!has_events(track))
            refill(reader, track, err);
        if (has_events(track) && !track->is_sifted && reader->has_started)
            sift(reader, track, err);
        if (has_events(track) || track->state != TRACK_BUSY || !track->is_placed)
            return;
    }
}

/* Bytes that had arrived by this time have been compared with all that could be earlier. */
static uint64_t ripening_time(const struct hub *hub)
{
    uint64_t looked = UINT64_MAX, wait = 0;
    for (const struct feed *feed = hub->feeds; feed; feed = feed->next) {
        looked = feed->has_ended ? looked : MIN(looked, feed->looked);
        wait = MAX(wait, hub->settings.order_wait ? hub->settings.order_wait : feed->order_wait);
    }
    return looked - MIN(looked, wait);
}

static void consider(struct outlook *outlook, struct track *track, uint64_t ripening)
{
    bool is_ripe = (has_events(track) || track->is_past_range) &&
                   track_had_arrived(track, track->batch_offset, ripening);
    outlook->is_past_range |= track->is_past_range && is_ripe;
    outlook->is_open |= track->state != TRACK_DONE;
    if (has_events(track)) {
        outlook->has_events = true;
        if (is_ripe)
            outlook->ripe = later(outlook->ripe, event_wide_time(&track->batch[track->batch_end - 1]));
    } else if (track->state == TRACK_IDLE) {
        bool has_promise = track->passed == track->file->size;
        outlook->silent =
            earlier(outlook->silent, later(track->reached, has_promise ? track->quiet_until : WIDE_MIN));
    } else if (track->state != TRACK_DONE && (track->state != TRACK_QUEUED || track_may_follow(track))) {
        outlook->unread = earlier(outlook->unread, track->reached);
        outlook->has_work |= track->state != TRACK_UNSURE;
    }
}

static struct outlook look_ahead(runnel_reader *reader, runnel_error *err)
{
    struct hub *hub = &reader->live->hub;
    struct outlook outlook = { .unread = WIDE_MAX, .silent = WIDE_MAX, .ripe = WIDE_MIN };
    hub->has_news = false;
    for (size_t i = 0; i < hub->track_count; i++)
        replenish(reader, hub->tracks[i], err);
    const uint64_t ripening = ripening_time(hub);
    for (size_t i = 0; i < hub->track_count; i++)
        consider(&outlook, hub->tracks[i], ripening);
    for (const struct feed *feed = hub->feeds; feed; feed = feed->next) {
        outlook.is_open |= !feed->has_ended;
        if (!feed->has_ended && feed->kind->hides_tracks)
            outlook.silent = WIDE_MIN;
    }
    return outlook;
}

static struct wide horizon_of(const struct outlook *outlook)
{
    return earlier(outlook->unread, later(outlook->silent, outlook->ripe));
}

/* Tracks with no packet yet come last. */
static int compare_tracks(const void *left, const void *right)
{
    struct track *a = *(struct track *const *)left, *b = *(struct track *const *)right;
    if (!a->has_first || !b->has_first)
        return b->has_first - a->has_first;
    return layouts_compare(&(struct layout){ .spans = &a->rank }, &(struct layout){ .spans = &b->rank });
}

/* Frees the tracks that have ended, parks those that wait, and keeps the rest in the order that breaks ties.
 */
static void tidy(struct hub *hub)
{
    size_t kept = 0;
    bool is_sorted = true;
    for (size_t i = 0; i < hub->track_count; i++) {
        struct track *track = hub->tracks[i];
        if (track->state == TRACK_DONE && track->is_whole && !track->follower_count &&
            !track->is_past_range) {
            track_free(track);
            continue;
        }
        if (track_park(track))
            continue;
        is_sorted &= track->is_ranked == track->has_first;
        track->is_ranked = track->has_first;
        hub->tracks[kept++] = track;
    }
    hub->track_count = kept;
    if (!is_sorted)
        qsort(hub->tracks, kept, sizeof(struct track *), compare_tracks);
}

/* The events of a batch that are no later than the horizon. */
static struct merge_head head_until(const struct track *track, struct wide horizon)
{
    size_t low = track->batch_next, high = track->batch_end;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (wide_less(horizon, event_wide_time(&track->batch[middle])))
            high = middle;
        else
            low = middle + 1;
    }
    return (struct merge_head){ track->batch + track->batch_next, track->batch + low };
}

static bool is_due(const struct track *track, struct wide horizon)
{
    return has_events(track) && !wide_less(horizon, event_wide_time(&track->batch[track->batch_next]));
}

static bool make_lanes(struct live *live, size_t count, runnel_error *err)
{
    if (live->merge.lane_count == count)
        return true;
    merge_free(&live->merge);
    free(live->lanes);
    live->lanes = calloc(count, sizeof(struct track *));
    return (live->lanes || fail_memory(err)) && merge_init(&live->merge, count, err);
}

static bool begin_merge(struct live *live, runnel_error *err)
{
    struct track *const *tracks = live->hub.tracks;
    size_t lanes = 0;
    for (size_t i = 0; i < live->hub.track_count; i++)
        lanes += is_due(tracks[i], live->horizon);
    if (!lanes || !make_lanes(live, lanes, err))
        return false;
    for (size_t i = 0, lane = 0; lane < lanes; i++)
        if (is_due(tracks[i], live->horizon)) {
            live->lanes[lane] = tracks[i];
            live->merge.heads[lane++] = head_until(tracks[i], live->horizon);
        }
    merge_rebuild(&live->merge);
    live->is_merging = true;
    return true;
}

static void note_given(const struct live *live, size_t lane)
{
    live->lanes[lane]->batch_next = (size_t)(live->merge.heads[lane].next - live->lanes[lane]->batch);
}

/* A lane that is empty was noted when it ran dry, and its track may have another batch by now. */
static void end_merge(struct live *live)
{
    for (size_t i = 0; live->is_merging && i < live->merge.lane_count; i++)
        if (live->merge.heads[i].next != live->merge.heads[i].end)
            note_given(live, i);
    live->is_merging = false;
}

static void end(runnel_reader *reader, runnel_error *err)
{
    struct hub *hub = &reader->live->hub;
    reader->live->has_ended = true;
    for (struct growing_trace *trace = hub->traces; trace; trace = trace->next)
        if (trace_refresh(hub, trace, err) && !trace->is_empty)
            trace_tell_fault(hub, trace, true);
    if (failed(&hub->failure))
        fail_with(err, &hub->failure);
}

/* False if what is left must not be read. */
static bool heed_stop(runnel_reader *reader)
{
    struct live *live = reader->live;
    if (!live->hub.must_stop)
        return true;
    if (!live->hub.stop_time)
        hub_stop(&live->hub);
    return failed(&live->hub.failure) || monotonic_now() - live->hub.stop_time < LONGEST_DRAIN;
}

/* Looks at every track, until some event is due. False at the end. */
static bool await_horizon(runnel_reader *reader, runnel_error *err)
{
    struct live *live = reader->live;
    struct hub *hub = &live->hub;
    end_merge(live);
    for (uint64_t wait = 0; !live->has_ended && reader_check(reader, err);) {
        hub_poll(hub, wait);
        bool may_go_on = heed_stop(reader);
        const struct outlook outlook = live->outlook = look_ahead(reader, err);
        tidy(hub);
        live->horizon = horizon_of(&outlook);
        bool is_finished =
            !outlook.has_events && !outlook.has_work && (!outlook.is_open || outlook.is_past_range);
        if (is_finished || !may_go_on) {
            if (!is_finished)
                hub_report_unread(hub);
            else if (!wide_less(reader->selection.range.end, WIDE_MAX))
                hub_check_seals(hub);
            end(reader, err);
            return false;
        }
        for (size_t i = 0; i < hub->track_count; i++)
            if (is_due(hub->tracks[i], live->horizon))
                return reader_check(reader, err);
        wait = outlook.has_work ? 0 : TICK;
    }
    return false;
}

/* Goes on towards the same horizon, looking only at the track that ran dry, so that the cost of a run does
 * not grow with the number of tracks. False if something has happened that may concern the others. */
static bool resume_merge(runnel_reader *reader, runnel_error *err)
{
    struct live *live = reader->live;
    struct merge *merge = &live->merge;
    if (!live->is_merging)
        return false;
    hub_poll(&live->hub, 0);
    if (!heed_stop(reader) || live->hub.has_news)
        return false;
    if (merge->drained == MERGE_NONE)
        return true;
    struct track *track = live->lanes[merge->drained];
    replenish(reader, track, err);
    consider(&live->outlook, track, ripening_time(&live->hub));
    if (failed(err) || live->hub.has_news || (track->follower_count && !has_events(track)) ||
        wide_less(horizon_of(&live->outlook), live->horizon))
        return false;
    if (is_due(track, live->horizon))
        merge->heads[merge->drained] = head_until(track, live->horizon);
    merge_resume(merge);
    return true;
}

/* 0 once the horizon is reached. */
static size_t take_merged(runnel_reader *reader, size_t room)
{
    struct live *live = reader->live;
    size_t count = merge_take(&live->merge, reader->run, room);
    if (live->merge.drained != MERGE_NONE)
        note_given(live, live->merge.drained);
    if (count)
        live->given = event_wide_time(reader->run[count - 1]);
    else
        end_merge(live);
    return count;
}

size_t live_take(runnel_reader *reader, size_t room, runnel_error *err)
{
    reader->has_started = reader->is_merging = true;
    size_t count = 0;
    while (room && !count && reader_check(reader, err)) {
        if (!resume_merge(reader, err) && !(await_horizon(reader, err) && begin_merge(reader->live, err)))
            break;
        count = take_merged(reader, room);
        if (reader->selection.tracker)
            count = tracker_sift(reader->selection.tracker, reader->run, count, err);
    }
    reader->taken += count;
    return reader_check(reader, err) ? count : 0;
}

bool live_await(runnel_reader *reader, struct wide *first_time, runnel_error *err)
{
    const struct hub *hub = &reader->live->hub;
    if (!await_horizon(reader, err))
        return false;
    *first_time = WIDE_MAX;
    for (size_t i = 0; i < hub->track_count; i++) {
        const struct track *track = hub->tracks[i];
        if (has_events(track) && track->batch[track->batch_next].time != TIME_NONE)
            *first_time = earlier(*first_time, event_wide_time(&track->batch[track->batch_next]));
    }
    return true;
}

void live_skip(runnel_reader *reader)
{
    const struct hub *hub = &reader->live->hub;
    const struct wide time = reader->seek_time;
    end_merge(reader->live);
    for (; reader->next != reader->end && wide_less(event_wide_time(*reader->next), time); reader->taken--)
        reader->next++;
    for (size_t i = 0; i < hub->track_count; i++) {
        struct track *track = hub->tracks[i];
        while (track->is_sifted && has_events(track) &&
               wide_less(event_wide_time(&track->batch[track->batch_next]), time))
            track->batch_next++;
    }
}
