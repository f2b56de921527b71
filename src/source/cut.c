#include "source/cut.h"

enum { LEAST_PACKETS = 16 };

static uint64_t end_in_file(const struct span *span)
{
    return MIN(span->end, span->file->size);
}

static bool is_own_packet(const struct span *span, const struct frame *frame)
{
    return frame->facts.stream == span->cls && frame->facts.stream_id == span->stream_id;
}

bool layout_cut(const struct layout *layout, struct reading *reading, size_t end_span, uint64_t bytes,
                struct stream_place *place, runnel_error *err)
{
    if (!layout->packet_size)
        return false;
    bytes = MAX(bytes, multiply_saturating(layout->packet_size, LEAST_PACKETS));
    uint64_t left = bytes - bytes % layout->packet_size;
    const struct span *span = &layout->spans[place->span];
    while (left >= end_in_file(span) - place->offset) {
        left -= end_in_file(span) - place->offset;
        if (++place->span == end_span)
            return false;
        place->offset = (++span)->start;
    }
    place->offset += left - left % layout->packet_size;
    struct frame frame;
    if (span_probe(reading, span->file, place->offset, &frame, err))
        return is_own_packet(span, &frame);
    uint64_t end = MIN(place->offset + bytes, end_in_file(span));
    if (failed(err) || !span_search(reading, span->file, place->offset, end, &frame, err) ||
        !is_own_packet(span, &frame))
        return false;
    place->offset = frame.offset;
    return true;
}
