#include "input/split.h"

enum { LEAST_PACKETS = 16 };

static uint64_t end_in_file(const struct packet_range *range)
{
    return MIN(range->end, range->file->size);
}

static bool is_own_packet(const struct packet_range *range, const struct frame *frame)
{
    return frame->facts.stream == range->cls && frame->facts.stream_id == range->stream_id;
}

bool layout_split(const struct layout *layout, struct read_context *reading, size_t end_range, uint64_t bytes,
                  struct stream_place *place, runnel_error *err)
{
    if (!layout->packet_size)
        return false;
    bytes = MAX(bytes, multiply_saturating(layout->packet_size, LEAST_PACKETS));
    uint64_t left = bytes - bytes % layout->packet_size;
    const struct packet_range *range = &layout->ranges[place->range];
    while (left >= end_in_file(range) - place->offset) {
        left -= end_in_file(range) - place->offset;
        if (++place->range == end_range)
            return false;
        place->offset = (++range)->start;
    }
    place->offset += left - left % layout->packet_size;
    struct frame frame;
    if (packet_probe(reading, range->file, place->offset, &frame, err))
        return is_own_packet(range, &frame);
    uint64_t end = MIN(place->offset + bytes, end_in_file(range));
    if (failed(err) || !packet_search(reading, range->file, place->offset, end, &frame, err) ||
        !is_own_packet(range, &frame))
        return false;
    place->offset = frame.offset;
    return true;
}
