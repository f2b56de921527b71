/* From times to spans. */
#include "source/layout.h"

#include "source/reorder.h"

#include <stdlib.h>

void layout_set_surveyed(struct layout *layout)
{
    const struct span *spans = layout->spans;
    layout->is_surveyed = true;
    layout->is_seekable = spans_are_ordered(spans, layout->span_count);
    for (size_t i = 0; layout->is_seekable && i < layout->span_count; i++)
        layout->is_seekable = !spans[i].steps_back && spans[i].cls->id == spans[0].cls->id &&
                              spans[i].stream_id == spans[0].stream_id;
}

static bool survey(struct layout *layout, struct reading *reading, bool may_use_index, runnel_error *err)
{
    const struct span_request request = { span_bytes_for(layout->spans->file), SIZE_MAX, may_use_index,
                                          .may_leap = true };
    struct span_list list = { 0 };
    if (!spans_find(reading, layout->spans->file, &request, &list, err) || !list.count) {
        span_list_free(&list);
        return !failed(err);
    }
    free(layout->spans);
    layout->spans = list.items;
    layout->span_count = list.count;
    layout->is_from_index = !list.last.stop;
    layout_set_surveyed(layout);
    return true;
}

bool layout_survey(struct layout *layout, struct reading *reading, runnel_error *err)
{
    return layout->is_surveyed || !layout->spans->cls || survey(layout, reading, true, err);
}

static struct wide span_time(const struct span *span, uint64_t cycles)
{
    return clock_time(span->cls->clock, span->file->origin.shift, cycles);
}

/* How many spans begin before `time`, or also at it. */
static size_t spans_before(const struct layout *layout, struct wide time, bool is_inclusive)
{
    size_t low = 0, high = layout->span_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct wide begin = span_time(&layout->spans[middle], layout->spans[middle].begin);
        if (is_inclusive ? !wide_less(time, begin) : wide_less(begin, time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* One more span on each side covers the tracers whose events stray outside their packet's times, and gives
 * the loss counters a value to start from. */
static struct extent bisect(const struct layout *layout, struct wide begin, struct wide end)
{
    size_t first = spans_before(layout, begin, false);
    first -= MIN(first, 2);
    while (first && !wide_less(span_time(&layout->spans[first], layout->spans[first].finish), begin))
        first--;
    size_t last = MIN(spans_before(layout, end, true) + 1, layout->span_count);
    return (struct extent){ first, MAX(first, last) };
}

static bool is_confirmed(const struct layout *layout, struct reading *reading, size_t index,
                         runnel_error *err)
{
    struct frame frame;
    if (!layout->is_from_index || index >= layout->span_count)
        return true;
    const struct span *span = &layout->spans[index];
    return span_probe(reading, span->file, span->start, &frame, err) && frame.facts.begin == span->begin;
}

bool layout_seek(struct layout *layout, struct reading *reading, struct wide begin, struct wide end,
                 struct extent *extent, runnel_error *err)
{
    bool is_bounded = wide_less(WIDE_MIN, begin) || wide_less(end, WIDE_MAX);
    if (is_bounded && layout->packet_size && !layout_survey(layout, reading, err))
        return false;
    *extent = (struct extent){ 0, layout->span_count };
    if (!is_bounded || !layout->is_seekable)
        return true;
    *extent = bisect(layout, begin, end);
    if (is_confirmed(layout, reading, extent->first, err) &&
        is_confirmed(layout, reading, extent->first + 1, err) &&
        is_confirmed(layout, reading, extent->end - 1, err))
        return true;
    if (failed(err) || !survey(layout, reading, false, err))
        return false;
    *extent = layout->is_seekable ? bisect(layout, begin, end) : (struct extent){ 0, layout->span_count };
    return true;
}

bool layout_time_range(struct layout *layout, struct reading *reading, struct wide *begin, struct wide *end,
                       runnel_error *err)
{
    if (!layout_survey(layout, reading, err))
        return false;
    const struct span *first = layout->spans, *last = first + layout->span_count - 1;
    if (!first->has_times || !last->has_times)
        return false;
    *begin = span_time(first, first->begin);
    *end = span_time(last, last->finish);
    return true;
}
