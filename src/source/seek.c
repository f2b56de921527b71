/* From times to spans. */
#include "source/layout.h"

#include "source/index.h"
#include "source/reorder.h"
#include "source/stream.h"

#include <stdlib.h>

/* Of a large input, one span in so many has its first events compared with its times. */
enum { SPANS_PER_CHECK = 64, CHECKED_BATCHES = 16, BATCH_EVENTS = 128 };

void layout_set_surveyed(struct layout *layout)
{
    struct span *spans = layout->spans;
    layout->is_surveyed = true;
    layout->is_seekable = spans_are_ordered(spans, layout->span_count);
    /* Where events come before their packet's begin, their times depend on the packet before. */
    for (size_t i = 0; layout->is_seekable && i < layout->span_count; i++)
        layout->is_seekable = !spans[i].steps_back && spans[i].cls->id == spans[0].cls->id &&
                              spans[i].stream_id == spans[0].stream_id &&
                              !spans[i].file->trace->quirks.events_before_begin;
    /* A packet may last past the begin of later ones, and a binary search needs ends that never decrease. */
    for (size_t i = 1; layout->is_seekable && i < layout->span_count; i++)
        spans[i].finish = MAX(spans[i].finish, spans[i - 1].finish);
}

static bool survey_file(const struct span *whole, struct reading *reading, bool needs_times,
                        struct span_list *all, runnel_error *err)
{
    const struct span_request request = { .span_bytes = span_bytes_for(whole->file),
                                          .most_packets = SIZE_MAX };
    struct span_list list = { 0 };
    bool is_outlined = !needs_times && index_outline(reading, whole, request.span_bytes, &list, err);
    if (!is_outlined && !failed(err) && spans_find(reading, whole->file, &request, &list, err) && !list.count)
        span_list_add(all, whole, err);
    for (size_t i = 0; i < list.count && !failed(err); i++)
        span_list_add(all, &list.items[i], err);
    span_list_free(&list);
    return !failed(err);
}

static bool survey(struct layout *layout, struct reading *reading, bool needs_times, runnel_error *err)
{
    struct span_list all = { 0 };
    if (layout->is_surveyed || !layout->spans->cls)
        return true;
    for (size_t i = 0; i < layout->span_count; i++)
        if (!survey_file(&layout->spans[i], reading, needs_times, &all, err)) {
            span_list_free(&all);
            return false;
        }
    free(layout->spans);
    layout->spans = all.items;
    layout->span_count = all.count;
    layout_set_surveyed(layout);
    return true;
}

bool layout_survey(struct layout *layout, struct reading *reading, runnel_error *err)
{
    return survey(layout, reading, true, err);
}

bool layout_outline(struct layout *layout, struct reading *reading, runnel_error *err)
{
    return survey(layout, reading, false, err);
}

static struct wide span_time(const struct span *span, uint64_t cycles)
{
    return clock_time(span->cls->clock, span->file->origin.shift, cycles);
}

/* How many spans begin before `time`, or finish before it. */
static size_t spans_before(const struct layout *layout, struct wide time, bool by_finish, bool is_inclusive)
{
    size_t low = 0, high = layout->span_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct span *span = &layout->spans[middle];
        struct wide own = span_time(span, by_finish ? span->finish : span->begin);
        if (is_inclusive ? !wide_less(time, own) : wide_less(own, time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* One more span on each side covers the tracers whose events stray a little outside their packet's times, and
 * gives the loss counters a value to start from. */
static struct extent bisect(const struct layout *layout, struct wide begin, struct wide end)
{
    size_t begun = spans_before(layout, begin, false, false),
           finished = spans_before(layout, begin, true, false);
    size_t first = MIN(begun - MIN(begun, 2), finished - MIN(finished, 1));
    size_t last = MIN(spans_before(layout, end, false, true) + 1, layout->span_count);
    return (struct extent){ first, MAX(first, last) };
}

/* Whether bisect() would find the span by the time of each of its events. */
static bool events_keep_to_span(const struct layout *layout, struct reading *reading, size_t index,
                                runnel_error *err)
{
    const struct span *span = &layout->spans[index];
    const uint64_t earliest = index ? span[-1].begin : 0;
    const uint64_t latest = index + 2 < layout->span_count ? MAX(span[2].begin, span->finish) : UINT64_MAX;
    runnel_event events[BATCH_EVENTS];
    struct stream stream;
    bool keeps = true;
    stream_open(&stream, reading, layout, (struct extent){ index, index + 1 });
    stream.sink.handler = NULL;
    for (size_t batches = 0, count; keeps && (layout->is_small || batches < CHECKED_BATCHES) &&
                                    (count = stream_read(&stream, events, BATCH_EVENTS, err)) != 0;
         batches++)
        keeps = events[0].cycles >= earliest && events[count - 1].cycles <= latest;
    stream_close(&stream);
    return keeps;
}

static void note_error(void *has_error, const runnel_notice *notice)
{
    *(bool *)has_error |= notice->severity == RUNNEL_ERROR;
}

static bool span_is_authentic(const struct layout *layout, struct reading *reading, size_t index,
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

/* A sealed file was written in order of time, so the packets around a range prove that none of the others is
 * in it. Nothing proves the order of several files, unless both ends of each are verified. */
static bool check_sealed_files(struct layout *layout, struct reading *reading, runnel_error *err)
{
    const struct span *spans = layout->spans;
    const size_t last = layout->span_count - 1;
    layout->is_checked |= spans[0].file == spans[last].file;
    for (size_t i = 0; !layout->is_checked && layout->is_seekable && i <= last && !failed(err); i++)
        if (!i || i == last || spans[i - 1].file != spans[i].file || spans[i + 1].file != spans[i].file)
            layout->is_seekable = span_is_authentic(layout, reading, i, err);
    layout->is_checked = true;
    return !failed(err);
}

/* A stream whose packets do not give the times of their events is read whole. */
static bool check_events(struct layout *layout, struct reading *reading, runnel_error *err)
{
    if (layout_trace(layout)->model->seal)
        return check_sealed_files(layout, reading, err);
    const size_t step = layout->is_small ? 1 : MIN(layout->span_count / 4 + 1, SPANS_PER_CHECK);
    for (size_t i = 0; !layout->is_checked && layout->is_seekable && i < layout->span_count && !failed(err);
         i += step)
        layout->is_seekable = events_keep_to_span(layout, reading, i, err);
    layout->is_checked = true;
    return !failed(err);
}

bool layout_seek(struct layout *layout, struct reading *reading, struct wide begin, struct wide end,
                 struct extent *extent, runnel_error *err)
{
    bool is_bounded = wide_less(WIDE_MIN, begin) || wide_less(end, WIDE_MAX);
    if (is_bounded && layout->packet_size &&
        !(layout_survey(layout, reading, err) && check_events(layout, reading, err)))
        return false;
    *extent = is_bounded && layout->is_seekable ? bisect(layout, begin, end)
                                                : (struct extent){ 0, layout->span_count };
    return true;
}

bool layout_time_range(struct layout *layout, struct reading *reading, struct wide *begin, struct wide *end,
                       runnel_error *err)
{
    if (!layout_survey(layout, reading, err))
        return false;
    uint64_t earliest = UINT64_MAX, latest = 0;
    for (const struct span *span = layout->spans; span < layout->spans + layout->span_count; span++) {
        if (!span->has_times)
            return false;
        earliest = MIN(earliest, span->begin);
        latest = MAX(latest, span->finish);
    }
    *begin = span_time(layout->spans, earliest);
    *end = span_time(layout->spans, latest);
    return true;
}
