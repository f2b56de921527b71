/* Merging the streams of a finished trace, each in a lane of its own. */
#include "trace/cursor_private.h"

#include "input/damage.h"

#include <stdlib.h>

/* Seeking changes a layout, and those of the trace are shared. */
static struct layout *own_layout(struct cursor *cursor, size_t index, runnel_error *err)
{
    const struct layouts *layouts = &cursor->trace->layouts;
    if (!cursor->layouts && !(cursor->layouts = calloc(layouts->count, sizeof *cursor->layouts))) {
        fail_memory(err);
        return NULL;
    }
    struct layout *own = &cursor->layouts[index];
    if (own->ranges)
        return own;
    pthread_mutex_lock(&cursor->trace->lock);
    bool is_known = layouts->checked && layouts->checked[index].ranges;
    bool is_copied = layout_copy(own, is_known ? &layouts->checked[index] : &layouts->items[index], err);
    pthread_mutex_unlock(&cursor->trace->lock);
    return is_copied ? own : NULL;
}

/* Reading every header is most of the cost of a seek, so later cursors get the result. */
static bool share_layout(struct trace *trace, size_t index, const struct layout *layout, runnel_error *err)
{
    struct layouts *layouts = &trace->layouts;
    if (!layout->is_checked)
        return true;
    pthread_mutex_lock(&trace->lock);
    if (!layouts->checked)
        layouts->checked = calloc(layouts->count, sizeof *layouts->checked);
    bool is_shared = layouts->checked ? layouts->checked[index].ranges ||
                                            layout_copy(&layouts->checked[index], layout, err)
                                      : fail_memory(err);
    pthread_mutex_unlock(&trace->lock);
    return is_shared;
}

void lanes_free_layouts(struct cursor *cursor)
{
    for (size_t i = 0; cursor->layouts && i < cursor->trace->layouts.count; i++)
        free(cursor->layouts[i].ranges);
    free(cursor->layouts);
}

bool lanes_locate(struct cursor *cursor, struct layout *layout, struct extent *extent, runnel_error *err)
{
    const struct time_range range = cursor_range(cursor, layout_folder(layout));
    const struct stream_class *cls = layout->ranges->cls;
    const struct wide first = !cursor->needs_history    ? range.begin
                              : cursor->opts.checkpoint ? wide_from_i64(cursor->opts.checkpoint->time)
                                                        : WIDE_MIN;
    const struct wide last = cursor->learns_order ? wide_from_i64(time_clamp(range.end)) : range.end;
    layout->needs_times = range_is_bounded(&cursor->query.range);
    if (cls && !cls->clock && range_is_bounded(&range)) {
        report_no_time(&cursor->reading.sink, layout, layout->ranges->file);
        *extent = (struct extent){ 0, 0 };
        return true;
    }
    if (!layout_seek(layout, &cursor->reading, first, last, extent, err))
        return false;
    extent->end = cursor->opts.reads_past_end ? layout->range_count : extent->end;
    return true;
}

const struct layout *cursor_locate(struct cursor *cursor, size_t index, struct extent *extent,
                                   runnel_error *err)
{
    const struct layout *shared = &cursor->trace->layouts.items[index];
    const struct time_range range = cursor_range(cursor, layout_folder(shared));
    *extent = (struct extent){ 0, shared->range_count };
    if (!range_is_bounded(&range) && !cursor->learns_order)
        return shared;
    struct layout *own = own_layout(cursor, index, err);
    return own && lanes_locate(cursor, own, extent, err) && share_layout(cursor->trace, index, own, err)
               ? own
               : NULL;
}

bool cursor_is_in_order(const struct cursor *cursor)
{
    for (size_t i = 0; cursor->layouts && i < cursor->trace->layouts.count; i++) {
        const struct layout *layout = &cursor->layouts[i];
        if (!layout->is_seekable && !(layout->ranges && layout->ranges->cls && !layout->ranges->cls->clock))
            return false;
    }
    return cursor->layouts != NULL;
}

bool lanes_make(struct cursor *cursor, runnel_error *err)
{
    size_t count = cursor->trace->layouts.count;
    if (cursor->lanes)
        return true;
    if (merge_init(&cursor->merge, count, err) && (cursor->lanes = calloc(count + 1, sizeof *cursor->lanes)))
        return true;
    merge_free(&cursor->merge);
    return fail_memory(err);
}

static void close_lane(struct merge_lane *lane)
{
    if (lane->stream)
        stream_close(lane->stream);
    free(lane->stream);
    free(lane->batch);
    lane->stream = NULL;
    lane->batch = NULL;
}

void lanes_close(struct cursor *cursor)
{
    read_ahead_stop(cursor);
    for (size_t i = 0; cursor->lanes && i < cursor->trace->layouts.count; i++)
        close_lane(&cursor->lanes[i]);
    cursor_release(cursor, cursor_take_pinned(cursor));
    free(cursor->lanes);
    cursor->lanes = NULL;
    merge_free(&cursor->merge);
}

static bool open_lane(struct cursor *cursor, size_t index, const struct layout *layout, struct extent extent,
                      runnel_error *err)
{
    struct merge_lane *lane = &cursor->lanes[index];
    cursor->merge.heads[index] = (struct merge_head){ 0 };
    lane->is_open = true;
    if (!(lane->stream = malloc(sizeof *lane->stream)))
        return fail_memory(err);
    stream_open(lane->stream, &cursor->reading, layout, extent);
    stream_start_small(lane->stream);
    lane->batch = malloc(cursor->trace->batch_room * sizeof *lane->batch);
    return lane->batch || fail_memory(err);
}

static size_t read_batch(struct cursor *cursor, struct merge_lane *lane, runnel_error *err)
{
    size_t count = lane->batch ? stream_read(lane->stream, lane->batch, cursor->trace->batch_room, err) : 0;
    return cursor_check(cursor, err) ? count : 0;
}

/* A count of 0 says that the stream has ended. */
static size_t keep(struct cursor *cursor, struct merge_lane *lane, runnel_event *events, size_t count,
                   runnel_error *err)
{
    return cursor->system ? following_keep(cursor, &lane->state, &lane->range, events, count, err)
                          : cursor_keep(cursor, &lane->range, events, count, err);
}

void lanes_offer_batch(struct cursor *cursor, size_t index, size_t count)
{
    struct merge_lane *lane = &cursor->lanes[index];
    stream_pin(lane->stream);
    cursor->merge.heads[index] = (struct merge_head){ lane->batch, lane->batch + count };
}

/* `count` is that of the batch that the lane has just read. */
static void refill_from(struct cursor *cursor, size_t index, size_t count, runnel_error *err)
{
    struct merge_lane *lane = &cursor->lanes[index];
    size_t kept;
    while (!(kept = keep(cursor, lane, lane->batch, count, err)) && count)
        count = read_batch(cursor, lane, err);
    cursor->batches_read++;
    cursor->events_read += count;
    cursor->events_kept += kept;
    if (kept) {
        lanes_offer_batch(cursor, index, kept);
        return;
    }
    close_lane(lane);
    cursor->merge.heads[index] = (struct merge_head){ 0 };
}

static void refill(struct cursor *cursor, size_t index, runnel_error *err)
{
    refill_from(cursor, index, read_batch(cursor, &cursor->lanes[index], err), err);
}

void lanes_resume_with(struct cursor *cursor, const runnel_event *events, size_t count, runnel_error *err)
{
    const size_t index = cursor->merge.drained;
    struct merge_lane *lane = &cursor->lanes[index];
    memcpy(lane->batch, events, count * sizeof *events);
    refill_from(cursor, index, count ? count : read_batch(cursor, lane, err), err);
    merge_resume(&cursor->merge);
}

static bool is_pipe(const struct cursor *cursor, size_t index)
{
    return file_is_pipe(cursor->trace->layouts.items[index].ranges->file);
}

/* A pipe cannot start again, so it goes on with what is left of its batch. */
static void resume_lane(struct cursor *cursor, size_t index, runnel_error *err)
{
    struct merge_lane *lane = &cursor->lanes[index];
    struct merge_head *head = &cursor->merge.heads[index];
    size_t kept = 0;
    if (head->next != head->end) {
        runnel_event *rest = lane->batch + (head->next - lane->batch);
        kept = keep(cursor, lane, rest, (size_t)(head->end - head->next), err);
        head->end = head->next + kept;
    }
    if (!kept)
        refill(cursor, index, err);
}

bool lanes_start(struct cursor *cursor, runnel_error *err)
{
    const struct layouts *layouts = &cursor->trace->layouts;
    if (cursor->ahead)
        lanes_close(cursor);
    cursor->batches_read = cursor->events_read = cursor->events_kept = 0;
    cursor->may_read_ahead =
        cursor->opts.reads_ahead && cursor->trace->threads > 1 && !trace_is_one_pass(cursor->trace);
    if (!lanes_make(cursor, err))
        return false;
    for (size_t i = 0; i < layouts->count && !failed(err); i++) {
        struct merge_lane *lane = &cursor->lanes[i];
        struct extent extent;
        lane->range = cursor_range(cursor, layout_folder(&layouts->items[i]));
        if (lane->is_open && is_pipe(cursor, i)) {
            resume_lane(cursor, i, err);
            continue;
        }
        close_lane(lane);
        const struct layout *layout = cursor_locate(cursor, i, &extent, err);
        cursor->recent_notices = 0;
        if (layout && open_lane(cursor, i, layout, extent, err))
            refill(cursor, i, err);
    }
    if (!failed(err))
        merge_rebuild(&cursor->merge);
    return !failed(err);
}

/* A second thread does not repay a short reading, nor one that drops most events and so leaves the calling
 * thread little to do. */
static bool should_read_ahead(const struct cursor *cursor)
{
    enum { LEAST_BATCHES = 64 };
    return cursor->may_read_ahead && cursor->batches_read >= LEAST_BATCHES &&
           cursor->events_kept >= cursor->events_read / 3;
}

static size_t merge_run(struct cursor *cursor, size_t room, runnel_error *err)
{
    struct merge *merge = &cursor->merge;
    if (cursor->ahead || (should_read_ahead(cursor) && read_ahead_start(cursor, err)))
        return read_ahead_merge(cursor, room, err);
    if (merge->drained != MERGE_NONE) {
        refill(cursor, merge->drained, err);
        merge_resume(merge);
    }
    return failed(err) ? 0 : merge_take(merge, cursor->run, room);
}

/* Among thousands of streams, an event's packet and bytes have left the processor's cache since its stream's
 * last turn. Asking for those of a whole run at once lets the waits overlap. It is inline because gcc drops a
 * call that only prefetches. */
static ALWAYS_INLINE void prefetch_run(const struct cursor *cursor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&cursor->run[i]->packet->origin);
    for (size_t i = 0; i < count; i++) {
        const struct packet *packet = cursor->run[i]->packet;
        __builtin_prefetch(packet->base + cursor->run[i]->body / 8);
        __builtin_prefetch(&packet->origin->index);
        __builtin_prefetch(packet->head + packet->facts.head_bits / 8);
    }
    for (size_t i = 0; cursor->system && i < count; i++) {
        struct stream_state *const *by_file = cursor->system->streams_by_file.items;
        const struct stream_state *state = by_file[cursor->run[i]->packet->origin->index];
        __builtin_prefetch(&state->cut);
        __builtin_prefetch(&state->last_cpu);
        __builtin_prefetch(&state->serial);
    }
}

size_t lanes_merge(struct cursor *cursor, size_t room, runnel_error *err)
{
    enum { MANY_STREAMS = 1024 };
    const size_t count = merge_run(cursor, room, err);
    if (UNLIKELY(cursor->trace->layouts.count >= MANY_STREAMS))
        prefetch_run(cursor, count);
    return count;
}

void lanes_put_back(struct cursor *cursor, const runnel_event *const *events, size_t count)
{
    while (count--)
        for (size_t i = 0; i < cursor->trace->layouts.count; i++)
            if (cursor->merge.heads[i].next == events[count] + 1)
                cursor->merge.heads[i].next = events[count];
}

const struct stream *cursor_stream(const struct cursor *cursor, size_t index)
{
    return cursor->lanes[index].stream;
}

static struct wide first_time_in_pipe(struct cursor *cursor, size_t index, runnel_error *err)
{
    if (!lanes_make(cursor, err))
        return WIDE_MIN;
    struct merge_lane *lane = &cursor->lanes[index];
    struct merge_head *head = &cursor->merge.heads[index];
    if (!lane->is_open &&
        open_lane(cursor, index, &cursor->trace->layouts.items[index], (struct extent){ 0, 1 }, err))
        *head = (struct merge_head){ lane->batch, lane->batch + read_batch(cursor, lane, err) };
    return head->next != head->end ? event_wide_time(head->next) : WIDE_MIN;
}

static void pass_on_error(void *context, const runnel_notice *notice)
{
    const struct notice_sink *sink = context;
    if (notice->severity == RUNNEL_ERROR)
        sink->handler(sink->context, notice);
}

static struct wide first_time_in_files(struct cursor *cursor, const struct layout *layout, runnel_error *err)
{
    struct stream stream;
    runnel_event event;
    stream_open(&stream, &cursor->reading, layout, (struct extent){ 0, layout->range_count });
    /* Spoiling a sealed trace's first packets must not move a range that counts from them, unnoticed. */
    stream.sink.handler = layout_folder(layout)->model->seal ? pass_on_error : NULL;
    stream.sink.context = &cursor->reading.sink;
    size_t count;
    while ((count = stream_read(&stream, &event, 1, err)) != 0 && event_is_made_up(&event))
        continue;
    struct wide time = count ? event_wide_time(&event) : WIDE_MIN;
    stream_close(&stream);
    return time;
}

struct wide lanes_first_time(struct cursor *cursor, runnel_error *err)
{
    const struct layouts *layouts = &cursor->trace->layouts;
    struct wide time = WIDE_MAX;
    for (size_t i = 0; i < layouts->count && !failed(err); i++) {
        struct wide first = is_pipe(cursor, i) ? first_time_in_pipe(cursor, i, err)
                                               : first_time_in_files(cursor, &layouts->items[i], err);
        if (wide_less(WIDE_MIN, first) && wide_less(first, time))
            time = first;
    }
    return time;
}
