#include "rt/writer.h"

#include <string.h>

struct free_space {
    uint32_t start, size;
};

static uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static uint32_t segment_bytes(uint32_t bits)
{
    return (uint32_t)(sizeof(struct segment) + round_up(round_up(bits, 8) / 8, SEGMENT_ALIGNMENT));
}

/* The most that a segment of at least `wanted` bytes may take, at `start` or else at the ring's beginning. */
static struct free_space find_space(const struct writer *writer, uint32_t start, uint32_t wanted)
{
    const struct geometry *geometry = &writer->geometry;
    uint32_t to_end = geometry->ring_bytes - ring_offset(geometry, start);
    if (to_end < wanted) {
        start += to_end;
        to_end = geometry->ring_bytes;
    }
    uint32_t size = smaller(to_end, segment_bytes(8 * segment_capacity(geometry)));
    if (writer->overwrites)
        return (struct free_space){ start, size };
    uint32_t waiting = start - le32_get(&writer->lane->collected);
    return (struct free_space){ start, smaller(size, geometry->ring_bytes -
                                                         smaller(waiting, geometry->ring_bytes)) };
}

/* Gives up the segments that writing as far as `end` will overwrite. The open one is never among them. */
static void evict(const struct writer *writer, const struct lane_state *state, uint32_t end)
{
    uint32_t oldest = le32_get(&writer->lane->oldest);
    while (end - oldest > writer->geometry.ring_bytes && oldest != state->head) {
        struct segment_facts facts;
        bool is_whole = segment_read(writer->lane, &writer->geometry, state, oldest, &facts);
        oldest = is_whole ? oldest + facts.size : state->head;
    }
    le32_set(&writer->lane->oldest, oldest);
    fence();
}

static void end_segment(const struct segment_facts *open, uint32_t size)
{
    struct segment *segment = (struct segment *)open->segment;
    le32_set(&segment->size, size);
    le32_set(&segment->event_count, open->event_count);
    le32_set(&segment->bits, open->bits);
    le64_set(&segment->end_time, open->end_time);
}

static void begin_segment(struct writer *writer, struct free_space space, uint64_t first_event)
{
    struct segment *segment = segment_at(writer->lane, &writer->geometry, space.start);
    le64_set(&segment->begin_time, writer->room.time);
    le64_set(&segment->first_event, first_event);
    le64_set(&segment->discarded, le64_get(&writer->lane->discarded));
    le32_set(&segment->tid, writer->tid);
    memcpy(segment->thread_name, writer->thread_name, THREAD_NAME_BYTES);
    le32_set(&writer->lane->head, space.start);

    uint32_t bytes = smaller(space.size - (uint32_t)sizeof *segment, segment_capacity(&writer->geometry));
    writer->room = (runnel_rt_room){ (uint8_t *)(segment + 1), 0, 8 * bytes, writer->room.time, 0 };
    writer->last_time = writer->room.time;
}

enum room_result writer_advance(struct writer *writer, uint32_t bits)
{
    /* The end of the open segment is read from the lane and not from the writer, since another thread may
     * have written it. */
    const struct lane_state state = lane_observe(writer->lane, true);
    struct segment_facts open;
    if (bits > 8 * segment_capacity(&writer->geometry) ||
        !segment_read(writer->lane, &writer->geometry, &state, state.head, &open))
        return ROOM_NEVER;
    uint32_t wanted = segment_bytes(bits);
    struct free_space space = find_space(writer, state.head + segment_bytes(open.bits), wanted);
    if (space.size < wanted)
        return ROOM_LATER;
    evict(writer, &state, space.start + space.size);
    end_segment(&open, space.start - state.head);
    begin_segment(writer, space, open.first_event + open.event_count);
    return ROOM_MADE;
}
