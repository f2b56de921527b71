#include "source/span.h"

#include "base/table.h"
#include "source/framer.h"

#include <stdlib.h>

/* Reading a header alone costs about as much as copying this many bytes. */
enum { HEADER_STEP = 256, SMALL_PACKET = 2048, BULK_STEP = 1 << 16 };
enum { LEAP_BYTES = 16 << 10, LEAST_LEAPT_FILE = 8 << 20 };

bool span_list_add(struct span_list *list, const struct span *span, runnel_error *err)
{
    if (!TABLE_RESERVE(list->items, list->capacity, list->count, err))
        return false;
    list->items[list->count++] = *span;
    return true;
}

void span_list_free(struct span_list *list)
{
    free(list->items);
    *list = (struct span_list){ 0 };
}

static bool continues(const struct span *span, const struct span *next, uint64_t sequence_mask)
{
    return spans_share_stream(span, next) && span->has_times == next->has_times &&
           (!span->has_times || next->begin >= span->last_begin) &&
           !((next->first_sequence - span->last_sequence - 1) & sequence_mask);
}

bool span_list_add_packet(struct span_list *list, const struct data_file *file, const struct frame *frame,
                          uint64_t span_bytes, runnel_error *err)
{
    const struct packet_facts *facts = &frame->facts;
    struct span *last = list->count ? &list->items[list->count - 1] : NULL;
    bool has_times = packet_has_full_begin(facts) && facts->stream->clock;
    const struct span span = {
        .file = file,
        .start = last ? last->end : 0,
        .end = frame->stop,
        .cls = facts->stream,
        .stream_id = facts->stream_id,
        .has_times = has_times,
        .steps_back = has_times && facts->end && facts->end < facts->begin,
        .begin = facts->begin,
        .last_begin = facts->begin,
        .finish = MAX(facts->begin, facts->end),
        .first_sequence = facts->sequence,
        .last_sequence = facts->sequence,
    };
    if (!last || last->end - last->start >= span_bytes || !continues(last, &span, facts->sequence_mask))
        return span_list_add(list, &span, err);
    last->end = span.end;
    last->steps_back |= span.steps_back;
    last->last_begin = span.begin;
    last->finish = MAX(last->finish, span.finish);
    last->last_sequence = span.last_sequence;
    return true;
}

/* Whether `next`, `count` packets on, is what a stream that goes on as before would have there. */
static bool lands_well(const struct packet_facts *known, const struct packet_facts *next, uint64_t count)
{
    return next->total_bytes == known->total_bytes && next->begin >= MAX(known->begin, known->end) &&
           !((next->sequence - known->sequence - count) & next->sequence_mask);
}

/* Goes on from the list's last packet for as long as the stream stays regular. */
static void leap(struct framer *framer, uint64_t span_bytes, struct span_list *list, runnel_error *err)
{
    struct window *window = framer->searcher.window;
    uint64_t size = list->last.facts.total_bytes, count = LEAP_BYTES / size;
    size_t head_bytes = framer->shape.head_bytes;
    if (count < 2 || !head_bytes || frame_is_clipped(&list->last) ||
        !packet_has_full_begin(&list->last.facts))
        return;
    for (struct frame next;; list->last = next, framer->offset = next.stop) {
        next.offset = list->last.offset + count * size;
        next.stop = next.offset + size;
        if (next.stop > window->file_end || !window_cover(window, next.offset, head_bytes, err) ||
            !head_shape_read(&framer->shape, window_at(window, next.offset), &next.facts) ||
            !lands_well(&list->last.facts, &next.facts, count))
            return;
        struct span *span = &list->items[list->count - 1];
        span->end = next.offset;
        span->finish = MAX(span->finish, next.facts.begin);
        span->last_sequence += next.facts.sequence_mask ? count - 1 : 0;
        if (!span_list_add_packet(list, window->file, &next, span_bytes, err))
            return;
    }
}

static void skim(struct window *window, const struct span_request *request, struct span_list *list,
                 runnel_error *err)
{
    struct framer framer;
    struct frame frame;
    struct gap gap;
    framer_init(&framer, window, 0);
    framer.searcher.is_skimming = true;
    for (size_t count = 0; count < request->most_packets; count++) {
        if (!framer_next(&framer, &frame, &gap, err))
            break;
        if (framer.is_unproven && frame.stop < window->file_end)
            continue;
        if (!list->count)
            list->first = frame;
        if (!span_list_add_packet(list, window->file, &frame, request->span_bytes, err))
            break;
        list->last = frame;
        bool wants_bulk = framer.last_size < SMALL_PACKET && request->most_packets == SIZE_MAX;
        window->step =
            wants_bulk ? BULK_STEP : (size_t)MIN(frame.facts.head_bits / 8 + 1, (uint64_t)BULK_STEP);
        if (request->may_leap && !wants_bulk && window->file_end >= LEAST_LEAPT_FILE)
            leap(&framer, request->span_bytes, list, err);
    }
    list->is_whole = framer.offset >= window->file_end;
}

bool spans_find(struct reading *reading, const struct data_file *file, const struct span_request *request,
                struct span_list *list, runnel_error *err)
{
    if (!request->may_use_index || !spans_from_index(reading, file, request->span_bytes, list, err)) {
        struct window window;
        window_open(&window, reading, file, HEADER_STEP);
        skim(&window, request, list, err);
        window_close(&window);
    }
    if (list->count && list->is_whole)
        list->items[list->count - 1].end = UINT64_MAX;
    return !failed(err);
}

bool span_probe(struct reading *reading, const struct data_file *file, uint64_t offset, struct frame *frame,
                runnel_error *err)
{
    struct window window;
    bool is_good = false;
    window_open(&window, reading, file, HEADER_STEP);
    frame_read(&window, offset, BULK_STEP, frame, &is_good, err);
    window_close(&window);
    return is_good && !failed(err);
}
