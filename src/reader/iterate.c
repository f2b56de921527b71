/* Taking events in order of time: the lanes that feed the merge, and seeking. */
#include "input/damage.h"
#include "reader/live.h"
#include "reader/query.h"

#include <stdlib.h>

struct time_range reader_range(const runnel_reader *reader, const struct layout *layout)
{
    const struct time_range sought = { reader->seek_time, WIDE_MAX };
    struct time_range range = range_intersect(reader->selection.range, sought);
    return reader->intersections ? range_intersect(range, reader->intersections[layout_folder(layout)->index])
                                 : range;
}

bool reader_extent(runnel_reader *reader, struct layout *layout, struct extent *extent, runnel_error *err)
{
    const struct time_range range = reader_range(reader, layout);
    const struct wide first = reader->selection.follows_scheduler ? WIDE_MIN : range.begin;
    const struct stream_class *cls = layout->ranges->cls;
    layout->needs_times = range_is_bounded(&reader->selection.range);
    if (!cls || cls->clock || !range_is_bounded(&range))
        return layout_seek(layout, &reader->reading, first, range.end, extent, err);
    report_no_time(&reader->reading.sink, layout, layout->ranges->file);
    *extent = (struct extent){ 0, 0 };
    return true;
}

static bool make_lanes(runnel_reader *reader, runnel_error *err)
{
    size_t count = reader->layouts.count;
    if (reader->lanes)
        return true;
    if (merge_init(&reader->merge, count, err) && (reader->lanes = calloc(count + 1, sizeof *reader->lanes)))
        return true;
    merge_free(&reader->merge);
    return fail_memory(err);
}

static void close_lane(struct lane *lane)
{
    stream_close(&lane->stream);
    free(lane->batch);
    lane->batch = NULL;
}

void reader_close_lanes(runnel_reader *reader)
{
    for (size_t i = 0; reader->lanes && i < reader->layouts.count; i++)
        close_lane(&reader->lanes[i]);
    free(reader->lanes);
    reader->lanes = NULL;
    merge_free(&reader->merge);
}

static bool open_lane(runnel_reader *reader, size_t index, struct extent extent, runnel_error *err)
{
    struct lane *lane = &reader->lanes[index];
    stream_open(&lane->stream, &reader->reading, &reader->layouts.items[index], extent);
    reader->merge.heads[index] = (struct merge_head){ 0 };
    lane->is_open = true;
    lane->batch = malloc(reader->batch_room * sizeof *lane->batch);
    return lane->batch || fail_memory(err);
}

static size_t read_batch(runnel_reader *reader, struct lane *lane, runnel_error *err)
{
    size_t count = lane->batch ? stream_read(&lane->stream, lane->batch, reader->batch_room, err) : 0;
    return reader_check(reader, err) ? count : 0;
}

/* A count of 0 says that the stream has ended. */
static size_t keep(runnel_reader *reader, struct lane *lane, runnel_event *events, size_t count,
                   runnel_error *err)
{
    struct tracker *tracker = reader->selection.tracker;
    return tracker ? tracker_keep(tracker, &lane->trail, &lane->range, events, count, err)
                   : sieve_keep(&reader->sieve, &lane->range, events, count, err);
}

static void refill(runnel_reader *reader, size_t index, runnel_error *err)
{
    struct lane *lane = &reader->lanes[index];
    size_t count, kept;
    do {
        count = read_batch(reader, lane, err);
        kept = keep(reader, lane, lane->batch, count, err);
    } while (count && !kept);
    if (kept)
        stream_pin(&lane->stream);
    else
        close_lane(lane);
    reader->merge.heads[index] =
        kept ? (struct merge_head){ lane->batch, lane->batch + kept } : (struct merge_head){ 0 };
}

static bool is_pipe(const runnel_reader *reader, size_t index)
{
    return file_is_pipe(reader->layouts.items[index].ranges->file);
}

/* A pipe cannot start again, so it goes on with what is left of its batch. */
static void resume_lane(runnel_reader *reader, size_t index, runnel_error *err)
{
    struct lane *lane = &reader->lanes[index];
    struct merge_head *head = &reader->merge.heads[index];
    size_t kept = 0;
    if (head->next != head->end) {
        runnel_event *rest = lane->batch + (head->next - lane->batch);
        kept = keep(reader, lane, rest, (size_t)(head->end - head->next), err);
        head->end = head->next + kept;
    }
    if (!kept)
        refill(reader, index, err);
}

static bool start_merging(runnel_reader *reader, runnel_error *err)
{
    reader->has_started = reader->is_merging = true;
    if (!make_lanes(reader, err))
        return false;
    if (reader->selection.tracker)
        tracker_restart(reader->selection.tracker);
    for (size_t i = 0; i < reader->layouts.count && !failed(err); i++) {
        struct lane *lane = &reader->lanes[i];
        struct extent extent;
        lane->range = reader_range(reader, &reader->layouts.items[i]);
        if (lane->is_open && is_pipe(reader, i)) {
            resume_lane(reader, i, err);
            continue;
        }
        close_lane(lane);
        if (reader_extent(reader, &reader->layouts.items[i], &extent, err) &&
            open_lane(reader, i, extent, err))
            refill(reader, i, err);
    }
    if (!failed(err))
        merge_rebuild(&reader->merge);
    return !failed(err);
}

void reader_set_ended(runnel_reader *reader, runnel_error *err)
{
    reader->has_started = reader->is_merging = true;
    if (!failed(err) && make_lanes(reader, err))
        merge_rebuild(&reader->merge);
    else
        fail_with(&reader->failure, err);
}

static size_t take_run(runnel_reader *reader, runnel_error *err)
{
    struct merge *merge = &reader->merge;
    size_t room = (size_t)MIN((uint64_t)RUN_ROOM, reader->selection.limit - reader->taken);
    if (reader->live)
        return live_take(reader, room, err);
    if (!room || (!reader->is_merging && !start_merging(reader, err)))
        return 0;
    struct tracker *tracker = reader->selection.tracker;
    size_t merged, count;
    do {
        if (merge->drained != MERGE_NONE) {
            refill(reader, merge->drained, err);
            merge_resume(merge);
        }
        merged = failed(err) ? 0 : merge_take(merge, reader->run, room);
        count = tracker ? tracker_sift(tracker, reader->run, merged, err) : merged;
    } while (merged && !count);
    reader->taken += count;
    return count;
}

size_t reader_take(runnel_reader *reader, const runnel_event *const **run, runnel_error *err)
{
    if (failed(err) || !reader_check(reader, err))
        return 0;
    size_t count = (size_t)(reader->end - reader->next);
    *run = count ? reader->next : reader->run;
    reader->next = reader->end = reader->run;
    if (reader->access.texts.total)
        arena_reset(&reader->access.texts);
    if (!count)
        count = reader->run_count = take_run(reader, err);
    if (failed(err))
        fail_with(&reader->failure, err);
    return count;
}

size_t runnel_reader_next_batch(runnel_reader *reader, const runnel_event *const **events, runnel_error *err)
{
    return reader_take(reader, events, err);
}

static NEVER_INLINE const runnel_event *next_of_new_run(runnel_reader *reader, runnel_error *err)
{
    const runnel_event *const *run = NULL;
    size_t count = reader_take(reader, &run, err);
    if (!count)
        return NULL;
    reader->next = run + 1;
    reader->end = run + count;
    return *run;
}

const runnel_event *runnel_reader_next(runnel_reader *reader, runnel_error *err)
{
    if (UNLIKELY(failed(err)))
        return NULL;
    return LIKELY(reader->next != reader->end) ? *reader->next++ : next_of_new_run(reader, err);
}

/* Puts back, in the batches they came from, the events that were merged but not given. */
static void return_run(runnel_reader *reader)
{
    for (; reader->end != reader->next; reader->taken--) {
        const runnel_event *event = *--reader->end;
        for (size_t i = 0; i < reader->layouts.count; i++)
            if (reader->merge.heads[i].next == event + 1)
                reader->merge.heads[i].next = event;
    }
}

bool runnel_reader_seek(runnel_reader *reader, int64_t time, runnel_error *err)
{
    if (failed(err) || !reader_check(reader, err))
        return false;
    reader->seek_time = time == INT64_MIN ? WIDE_MIN : wide_from_i64(time);
    if (reader->selection.tracker && reader->is_merging && reader_may_wait(reader)) {
        reader_skip_to(reader, reader->seek_time);
        return true;
    }
    if (reader->live) {
        live_skip(reader);
        return true;
    }
    for (size_t i = 0; i < reader->layouts.count; i++)
        if (is_pipe(reader, i))
            return_run(reader);
    reader->next = reader->end = reader->run;
    reader->is_merging = false;
    return true;
}

static struct wide first_time_in_pipe(runnel_reader *reader, size_t index, runnel_error *err)
{
    if (!make_lanes(reader, err))
        return WIDE_MIN;
    struct lane *lane = &reader->lanes[index];
    struct merge_head *head = &reader->merge.heads[index];
    if (!lane->is_open && open_lane(reader, index, (struct extent){ 0, 1 }, err))
        *head = (struct merge_head){ lane->batch, lane->batch + read_batch(reader, lane, err) };
    return head->next != head->end ? event_wide_time(head->next) : WIDE_MIN;
}

static void pass_on_error(void *context, const runnel_notice *notice)
{
    const struct notice_sink *sink = context;
    if (notice->severity == RUNNEL_ERROR)
        sink->handler(sink->context, notice);
}

static struct wide first_time_in_files(runnel_reader *reader, const struct layout *layout, runnel_error *err)
{
    struct stream stream;
    runnel_event event;
    stream_open(&stream, &reader->reading, layout, (struct extent){ 0, layout->range_count });
    /* Spoiling a sealed trace's first packets must not move a range that counts from them, unnoticed. */
    stream.sink.handler = layout_folder(layout)->model->seal ? pass_on_error : NULL;
    stream.sink.context = &reader->reading.sink;
    struct wide time = stream_read(&stream, &event, 1, err) ? event_wide_time(&event) : WIDE_MIN;
    stream_close(&stream);
    return time;
}

bool reader_start_time(runnel_reader *reader, struct wide *time, runnel_error *err)
{
    *time = WIDE_MAX;
    if (reader->live)
        live_await(reader, time, err);
    for (size_t i = 0; i < reader->layouts.count && !failed(err); i++) {
        struct wide first = is_pipe(reader, i) ? first_time_in_pipe(reader, i, err)
                                               : first_time_in_files(reader, &reader->layouts.items[i], err);
        if (wide_less(WIDE_MIN, first) && wide_less(first, *time))
            *time = first;
    }
    return wide_less(*time, WIDE_MAX) && !failed(err);
}
