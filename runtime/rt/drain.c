#include "rt/drain.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COPIES = 100 };

/* One stream of a drain. */
struct drain_stream {
    const struct drain *drain;
    uint32_t index;
    struct progress *progress;
};

/* The events of one packet. */
struct run {
    const struct segment *segment; /* NULL if there are none. */
    uint32_t from_byte, to_bit, count;
    uint64_t begin_time, end_time;
};

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static bool hand_over(const struct drain_stream *stream, const struct run *run, uint64_t discarded)
{
    struct progress *progress = stream->progress;
    const struct drain *drain = stream->drain;
    uint32_t to_byte = (run->to_bit + 7) / 8, head_bits = 8 * sizeof(struct packet_head);
    struct packet_head head = { .pid = drain->view->header.pid };
    le32_set(&head.magic, PACKET_HEAD_MAGIC);
    le32_set(&head.stream, stream->index);
    le64_set(&head.events_before, progress->events);
    le64_set(&head.events_skipped, discarded ? progress->skipped : 0);
    le32_set(&head.event_count, run->count);
    le32_set(&head.segment_bytes, to_byte);
    le32_set(&head.total_bits, head_bits + 8 * (to_byte - run->from_byte));
    le32_set(&head.content_bits, head_bits + run->to_bit - 8 * run->from_byte);
    le64_set(&head.begin_time, run->begin_time);
    le64_set(&head.end_time, run->end_time);
    le64_set(&head.discarded, discarded);
    le64_set(&head.sequence, progress->sequence);
    const void *events = "";
    if (run->segment) {
        head.tid = run->segment->tid;
        memcpy(head.thread_name, run->segment->thread_name, THREAD_NAME_BYTES - 1);
        events = (const uint8_t *)(run->segment + 1) + run->from_byte;
    }
    if (!drain->handler(drain->context, &head, events, to_byte - run->from_byte))
        return false;
    progress->sequence++;
    progress->reported = discarded;
    return true;
}

/* An empty run, placed after the stream's last events or, if there were none, at the start of the
 * recording. */
static struct run empty_run(const struct drain_stream *stream, uint64_t latest)
{
    const struct progress *progress = stream->progress;
    uint64_t start = le64_get(&stream->drain->view->header.start_time);
    uint64_t time = progress->time ? progress->time : start < latest ? start : latest;
    return (struct run){ NULL, progress->segment_bytes, 8 * progress->segment_bytes, 0, time, time };
}

static void put_run(const struct drain_stream *stream, const struct run *run)
{
    struct progress *progress = stream->progress;
    uint64_t discarded = progress->discarded + progress->skipped;
    const struct run empty = empty_run(stream, run->begin_time);
    /* Readers count a loss as the difference between two packets' counters, so a stream's first packet must
     * report none. */
    bool is_begun = progress->sequence || !discarded || hand_over(stream, &empty, 0);
    if (is_begun && hand_over(stream, run, discarded))
        progress->events += run->count;
    else
        progress->skipped += run->count;
    progress->segment_bytes = (run->to_bit + 7) / 8;
    progress->time = run->end_time;
}

static void put_losses(const struct drain_stream *stream, uint64_t discarded, uint64_t time)
{
    struct progress *progress = stream->progress;
    struct run empty = empty_run(stream, UINT64_MAX);
    empty.end_time = larger(empty.end_time, time);
    progress->discarded = larger(progress->discarded, discarded);
    if (progress->discarded + progress->skipped > progress->reported)
        put_run(stream, &empty);
}

/* Puts the segment's events that are new. False if they do not follow from what came before. */
static bool put_segment(const struct drain_stream *stream, const struct segment_facts *facts)
{
    struct progress *progress = stream->progress;
    uint64_t done = progress->events + progress->skipped, end = facts->first_event + facts->event_count;
    if (end <= done || !facts->event_count)
        return true;
    struct run run = {
        facts->segment, 0, facts->bits, facts->event_count, facts->begin_time, facts->end_time
    };
    run.begin_time = larger(run.begin_time, progress->time);
    if (done > facts->first_event) {
        run.from_byte = progress->segment_bytes;
        run.count = (uint32_t)(end - done);
    }
    if (8 * (uint64_t)run.from_byte >= run.to_bit || run.end_time < run.begin_time)
        return false;
    progress->skipped += larger(facts->first_event, done) - done;
    progress->discarded = larger(progress->discarded, facts->discarded);
    put_run(stream, &run);
    return true;
}

static void report_damage(const struct drain_stream *stream, runnel_error *err)
{
    const struct view *view = stream->drain->view;
    stream->progress->is_damaged = true;
    if (err->code != RUNNEL_OK)
        return;
    rt_fail(err, RUNNEL_INVALID, view->path,
            "ring %" PRIu32 " is damaged here; its events from this place on are lost", stream->index);
    err->offset = lane_offset(&view->geometry, stream->index) + sizeof(struct lane) +
                  ring_offset(&view->geometry, stream->progress->position);
}

/* Makes packets from the stream's position up to the head in `state`. `collected`, if given, advances with
 * the position. */
static void put_lane(const struct drain_stream *stream, const struct lane *lane,
                     const struct lane_state *state, le32 *collected, runnel_error *err)
{
    struct progress *progress = stream->progress;
    if (!view_follow_metadata(stream->drain->view, err))
        return;
    while (!progress->is_damaged && (progress->position != state->head || state->has_mark)) {
        struct segment_facts facts;
        if (!segment_read(lane, &stream->drain->view->geometry, state, progress->position, &facts) ||
            !put_segment(stream, &facts)) {
            report_damage(stream, err);
            break;
        }
        if (!facts.size)
            break;
        progress->position += facts.size;
        if (collected)
            le32_set(collected, progress->position);
    }
    /* A damaged lane is marked as collected, or its thread could wait for room for ever. */
    if (progress->is_damaged && collected)
        le32_set(collected, state->head);
}

static bool cover_lanes(struct drain *drain, uint32_t count, runnel_error *err)
{
    if (count <= drain->lane_count)
        return true;
    struct progress *lanes = realloc(drain->lanes, count * sizeof *lanes);
    if (!lanes)
        return rt_fail_memory(err);
    memset(lanes + drain->lane_count, 0, (count - drain->lane_count) * sizeof *lanes);
    drain->lanes = lanes;
    drain->lane_count = count;
    return true;
}

/* Returns how many lanes can be drained. */
static uint32_t find_lanes(struct drain *drain, runnel_error *err)
{
    view_refresh(drain->view, err);
    return cover_lanes(drain, drain->view->lane_count, err) ? drain->view->lane_count : 0;
}

static void put_laneless(struct drain *drain)
{
    const struct drain_stream stream = { drain, LANELESS_STREAM, &drain->laneless };
    const struct ring_header *header = view_live_header(drain->view);
    put_losses(&stream, le64_get(&header->laneless), le64_get(&header->laneless_time));
}

bool drain_collect(struct drain *drain, enum reach reach, runnel_error *err)
{
    bool found_any = false;
    for (uint32_t i = 0, count = find_lanes(drain, err); i < count; i++) {
        const struct drain_stream stream = { drain, i, &drain->lanes[i] };
        struct lane *lane = view_lane(drain->view, i);
        const struct lane_state state = lane_observe(lane, reach != REACH_ENDED_SEGMENTS);
        uint64_t sequence = stream.progress->sequence;
        found_any |= stream.progress->position != state.head && !stream.progress->is_damaged;
        put_lane(&stream, lane, &state, &lane->collected, err);
        /* If more events come, their packet reports the losses, and also shows when they happened. */
        if (reach == REACH_LAST || (reach == REACH_ALL && stream.progress->sequence == sequence))
            put_losses(&stream, state.discarded, state.discard_time);
    }
    if (reach != REACH_ENDED_SEGMENTS)
        put_laneless(drain);
    return found_any;
}

/* Copies the bytes at positions from `from` to `to`, which are at most a ring apart. */
static void copy_positions(struct lane *copy, const struct lane *lane, const struct geometry *geometry,
                           uint32_t from, uint32_t to)
{
    while (from != to) {
        uint32_t size = geometry->ring_bytes - ring_offset(geometry, from);
        size = size < to - from ? size : to - from;
        memcpy(segment_at(copy, geometry, from), segment_at(lane, geometry, from), size);
        from += size;
    }
}

/* Copies a lane while its thread writes. Afterwards, `oldest` tells what the thread overwrote during the
 * copy. False if it overwrote everything. */
static bool copy_lane(struct lane *copy, const struct lane *lane, const struct geometry *geometry,
                      struct lane_state *state, uint32_t *oldest)
{
    uint32_t from = le32_get(&lane->oldest);
    *state = lane_observe(lane, true);
    uint32_t open_bytes = (uint32_t)sizeof(struct segment) + state->bits / 8 + 1;
    uint32_t end = state->head + (open_bytes < geometry->packet_bytes ? open_bytes : geometry->packet_bytes);
    if (end - from > geometry->ring_bytes || state->head - from > geometry->ring_bytes)
        from = end - geometry->ring_bytes;
    copy_positions(copy, lane, geometry, from, end);
    fence();
    *oldest = le32_get(&lane->oldest);
    return state->has_mark && state->head - *oldest < geometry->ring_bytes;
}

void drain_snapshot(struct drain *drain, runnel_error *err)
{
    const struct geometry *geometry = &drain->view->geometry;
    uint32_t count = find_lanes(drain, err);
    struct lane *copy = count ? calloc(1, lane_bytes(geometry)) : NULL;
    if (count && !copy) {
        rt_fail_memory(err);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct drain_stream stream = { drain, i, &drain->lanes[i] };
        struct lane_state state;
        for (unsigned tries = 0; tries < MOST_COPIES; tries++)
            if (copy_lane(copy, view_lane(drain->view, i), geometry, &state, &stream.progress->position) ||
                le32_get(&view_lane(drain->view, i)->head) == state.head)
                break;
        put_lane(&stream, copy, &state, NULL, err);
        put_losses(&stream, state.discarded, state.discard_time);
    }
    free(copy);
    put_laneless(drain);
}

struct progress *drain_progress(struct drain *drain, uint32_t stream)
{
    if (stream == LANELESS_STREAM)
        return &drain->laneless;
    return stream < drain->lane_count ? &drain->lanes[stream] : NULL;
}

bool drain_resume_after(struct drain *drain, const struct packet_head *head, runnel_error *err)
{
    uint32_t stream = le32_get(&head->stream);
    if (stream != LANELESS_STREAM && !cover_lanes(drain, stream + 1, err))
        return false;
    const uint64_t skipped = le64_get(&head->events_skipped);
    *drain_progress(drain, stream) = (struct progress){
        .segment_bytes = le32_get(&head->segment_bytes),
        .time = le64_get(&head->end_time),
        .sequence = le64_get(&head->sequence) + 1,
        .events = le64_get(&head->events_before) + le32_get(&head->event_count),
        .skipped = skipped,
        .discarded = larger(le64_get(&head->discarded), skipped) - skipped,
        .reported = le64_get(&head->discarded),
    };
    return true;
}

void drain_note_stored(const struct drain *drain, const struct packet_head *head, uint32_t chunk)
{
    const uint32_t stream = le32_get(&head->stream);
    if (stream == LANELESS_STREAM)
        return;
    struct lane *lane = view_lane(drain->view, stream);
    le32_set(&lane->stored_chunk, 0);
    fence();
    lane->stored = *head;
    le32_set(&lane->stored_chunk, chunk);
}

/* Returns the packet's chunk, or 0 if the lane has no whole note. A collector may be changing it. */
static uint32_t read_note(const struct lane *lane, struct packet_head *head)
{
    size_t bytes;
    const uint32_t chunk = le32_get(&lane->stored_chunk);
    *head = lane->stored;
    fence();
    const bool is_whole =
        le32_get(&lane->stored_chunk) == chunk && memcmp(head, &lane->stored, sizeof *head) == 0;
    return is_whole && packet_head_is_sound(head, &bytes) ? chunk : 0;
}

bool drain_resume_after_notes(struct drain *drain, uint32_t chunk, runnel_error *err)
{
    runnel_error damage = { 0 }; /* It is reported when the lanes are drained. */
    view_refresh(drain->view, &damage);
    for (uint32_t i = 0; i < drain->view->lane_count; i++) {
        struct packet_head head;
        const uint32_t noted = read_note(view_lane(drain->view, i), &head);
        if (!noted || noted >= chunk || le32_get(&head.stream) != i)
            continue;
        /* The stream's count of discarded events may have gone with its chunks, so it is given again. */
        le64_set(&head.discarded, 0);
        if (!drain_resume_after(drain, &head, err))
            return false;
    }
    return true;
}

void drain_repeat_losses(struct drain *drain)
{
    drain->laneless.reported = 0;
    for (uint32_t i = 0; i < drain->lane_count; i++)
        drain->lanes[i].reported = 0;
}

void drain_add_totals(const struct drain *drain, uint64_t *events, uint64_t *lost_events)
{
    *lost_events += drain->laneless.discarded;
    for (uint32_t i = 0; i < drain->lane_count; i++) {
        *events += drain->lanes[i].events;
        *lost_events += drain->lanes[i].discarded + drain->lanes[i].skipped;
    }
}

void drain_free(struct drain *drain)
{
    free(drain->lanes);
    drain->lanes = NULL;
    drain->lane_count = 0;
}

bool packet_head_is_sound(const struct packet_head *head, size_t *bytes)
{
    uint32_t total = le32_get(&head->total_bits), content = le32_get(&head->content_bits);
    *bytes = total / 8;
    return le32_get(&head->magic) == PACKET_HEAD_MAGIC && le32_get(&head->stream) <= LANELESS_STREAM &&
           total % 8 == 0 && content <= total && content >= 8 * sizeof *head && *bytes <= MOST_PACKET_BYTES &&
           le32_get(&head->segment_bytes) <= MOST_PACKET_BYTES &&
           le64_get(&head->events_skipped) <= le64_get(&head->discarded);
}
