/* From times to packet ranges. */
#include "input/layout.h"

#include "input/index.h"
#include "input/reorder.h"
#include "input/stream.h"

#include <stdlib.h>

/* In a large input, one packet range in this many has its first events compared with its packets' times. */
enum { RANGES_PER_CHECK = 64, CHECKED_EVENTS = 2048 };

void layout_set_scanned(struct layout *layout)
{
    struct packet_range *ranges = layout->ranges;
    layout->is_scanned = true;
    layout->is_seekable = packet_ranges_are_ordered(ranges, layout->range_count);
    /* Where events come before their packet's begin, their times depend on the packet before. */
    for (size_t i = 0; layout->is_seekable && i < layout->range_count; i++)
        layout->is_seekable = !ranges[i].steps_back && ranges[i].cls->id == ranges[0].cls->id &&
                              ranges[i].stream_id == ranges[0].stream_id &&
                              !ranges[i].file->folder->quirks.events_before_begin;
    /* A packet may last past the begin of later ones, and a binary search needs ends that never decrease. */
    for (size_t i = 1; layout->is_seekable && i < layout->range_count; i++)
        ranges[i].finish = MAX(ranges[i].finish, ranges[i - 1].finish);
}

/* A file in which no packet was found stays whole. */
static bool add_found(struct packet_range_list *all, const struct packet_range *whole,
                      const struct packet_range *found, size_t count, runnel_error *err)
{
    if (!count)
        return packet_range_list_add(all, whole, err);
    for (size_t i = 0; i < count; i++)
        if (!packet_range_list_add(all, &found[i], err))
            return false;
    return true;
}

static bool scan_file(const struct packet_range *whole, struct read_context *reading, bool needs_times,
                      struct packet_range_list *all, runnel_error *err)
{
    if (whole->finer)
        return add_found(all, whole, whole->finer->items, whole->finer->count, err);
    const struct packet_range_request request = { .range_bytes = packet_range_bytes_for(whole->file),
                                                  .most_packets = SIZE_MAX };
    struct packet_range_list list = { 0 };
    bool is_outlined = !needs_times && index_outline(reading, whole, request.range_bytes, &list, err);
    if (!is_outlined && !failed(err))
        packet_ranges_find(reading, whole->file, &request, &list, err);
    const bool is_added = !failed(err) && add_found(all, whole, list.items, list.count, err);
    packet_range_list_free(&list);
    return is_added;
}

static bool scan_headers(struct layout *layout, struct read_context *reading, bool needs_times,
                         runnel_error *err)
{
    struct packet_range_list all = { 0 };
    if (layout->is_scanned || !layout->ranges->cls)
        return true;
    const struct packet_range *whole = layout->ranges;
    do {
        if (!scan_file(whole, reading, needs_times, &all, err)) {
            packet_range_list_free(&all);
            return false;
        }
    } while (++whole != layout->ranges + layout->range_count);
    free(layout->ranges);
    layout->ranges = all.items;
    layout->range_count = all.count;
    layout_set_scanned(layout);
    return true;
}

bool layout_scan_headers(struct layout *layout, struct read_context *reading, runnel_error *err)
{
    return scan_headers(layout, reading, true, err);
}

bool layout_outline(struct layout *layout, struct read_context *reading, runnel_error *err)
{
    return scan_headers(layout, reading, false, err);
}

static struct wide range_time(const struct packet_range *range, uint64_t cycles)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a layout has at least one range */
    return clock_time(range->cls->clock, range->file->origin.shift, cycles);
}

/* How many packet ranges begin before `time`, or finish before it. */
static size_t ranges_before(const struct layout *layout, struct wide time, bool by_finish, bool is_inclusive)
{
    size_t low = 0, high = layout->range_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct packet_range *range = &layout->ranges[middle];
        struct wide own = range_time(range, by_finish ? range->finish : range->begin);
        if (is_inclusive ? !wide_less(time, own) : wide_less(own, time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* One more packet range on each side covers the tracers whose events stray a little outside their packet's
 * times, and gives the loss counters a value to start from. */
static struct extent bisect(const struct layout *layout, struct wide begin, struct wide end)
{
    size_t begun = ranges_before(layout, begin, false, false),
           finished = ranges_before(layout, begin, true, false);
    size_t first = MIN(begun - MIN(begun, 2), finished - MIN(finished, 1));
    size_t last = MIN(ranges_before(layout, end, false, true) + 1, layout->range_count);
    return (struct extent){ first, MAX(first, last) };
}

/* Whether bisect() would find the stream's packet by the time of each of its events. It takes up to `*left`.
 * Time rises between steps back, so the events are only counted. */
static bool events_keep_to_packet(struct stream *stream, size_t *left, runnel_error *err)
{
    const struct layout *layout = stream->layout;
    const struct packet_range *range = &layout->ranges[stream->range];
    const uint64_t earliest = stream->range ? range[-1].begin : 0;
    const uint64_t latest =
        stream->range + 2 < layout->range_count ? MAX(range[2].begin, range->finish) : UINT64_MAX;
    runnel_event first;
    size_t count = stream_read_packet(stream, &first, 1, err);
    stream->earliest_step_back = count ? first.cycles : UINT64_MAX;
    for (; count && stream->last_cycles <= latest; count = stream_read_packet(stream, NULL, *left, err))
        if (!(*left -= count))
            break;
    return stream->earliest_step_back >= earliest && (!count || stream->last_cycles <= latest);
}

/* The same for the first `most` events of some packet ranges. */
static bool events_keep_to_ranges(const struct layout *layout, struct read_context *reading,
                                  struct extent extent, size_t most, runnel_error *err)
{
    struct stream stream;
    bool keeps = true;
    stream_open(&stream, reading, layout, extent);
    stream.sink.handler = NULL;
    while (keeps && most && stream_next_packet(&stream, err))
        keeps = events_keep_to_packet(&stream, &most, err);
    stream_close(&stream);
    return keeps;
}

static void note_error(void *has_error, const runnel_notice *notice)
{
    *(bool *)has_error |= notice->severity == RUNNEL_ERROR;
}

static bool range_is_authentic(const struct layout *layout, struct read_context *reading, size_t index,
                               runnel_error *err)
{
    struct stream stream;
    bool has_error = false;
    stream_open(&stream, reading, layout, (struct extent){ index, index + 1 });
    stream.sink = (struct notice_sink){ .handler = note_error, .context = &has_error };
    while (!has_error && stream_next_packet(&stream, err))
        continue;
    stream_close(&stream);
    return !has_error;
}

/* A sealed file was written in order of time, so the packets on both sides of a time range prove that no
 * other packet is in it. The order of several files is proven only by verifying both ends of each. */
static bool check_sealed_files(struct layout *layout, struct read_context *reading, runnel_error *err)
{
    const struct packet_range *ranges = layout->ranges;
    const size_t last = layout->range_count - 1;
    layout->is_checked |= ranges[0].file == ranges[last].file;
    for (size_t i = 0; !layout->is_checked && layout->is_seekable && i <= last && !failed(err); i++)
        if (!i || i == last || ranges[i - 1].file != ranges[i].file || ranges[i + 1].file != ranges[i].file)
            layout->is_seekable = range_is_authentic(layout, reading, i, err);
    layout->is_checked = true;
    return !failed(err);
}

/* A stream whose packets do not give the times of their events is read whole. */
static bool check_events(struct layout *layout, struct read_context *reading, runnel_error *err)
{
    if (layout_folder(layout)->model->seal)
        return check_sealed_files(layout, reading, err);
    const size_t count = layout->range_count;
    const size_t length = layout->is_small ? count : 1, most = layout->is_small ? SIZE_MAX : CHECKED_EVENTS;
    const size_t step = layout->is_small ? count : MIN(count / 4 + 1, RANGES_PER_CHECK);
    for (size_t i = 0; !layout->is_checked && layout->is_seekable && i < count && !failed(err); i += step)
        layout->is_seekable =
            events_keep_to_ranges(layout, reading, (struct extent){ i, i + length }, most, err);
    layout->is_checked = true;
    return !failed(err);
}

bool layout_seek(struct layout *layout, struct read_context *reading, struct wide begin, struct wide end,
                 struct extent *extent, runnel_error *err)
{
    bool is_bounded = wide_less(WIDE_MIN, begin) || wide_less(end, WIDE_MAX);
    if (is_bounded && layout->packet_size &&
        !(layout_scan_headers(layout, reading, err) && check_events(layout, reading, err)))
        return false;
    *extent = is_bounded && layout->is_seekable ? bisect(layout, begin, end)
                                                : (struct extent){ 0, layout->range_count };
    return true;
}

bool layout_time_range(struct layout *layout, struct read_context *reading, struct wide *begin,
                       struct wide *end, runnel_error *err)
{
    if (!layout_scan_headers(layout, reading, err))
        return false;
    uint64_t earliest = UINT64_MAX, latest = 0;
    for (const struct packet_range *range = layout->ranges; range < layout->ranges + layout->range_count;
         range++) {
        if (!range->has_times)
            return false;
        earliest = MIN(earliest, range->begin);
        latest = MAX(latest, range->finish);
    }
    *begin = range_time(layout->ranges, earliest);
    *end = range_time(layout->ranges, latest);
    return true;
}
