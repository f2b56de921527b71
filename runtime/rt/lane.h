/* Reading a lane, which its thread may be writing or may have left at any instruction. */
#ifndef RT_LANE_H
#define RT_LANE_H

#include "rt/words.h"

#include <stddef.h>

/* What all the lanes of a ring file share. */
struct geometry {
    uint32_t ring_bytes, packet_bytes, metadata_room;
};

static inline bool ring_metadata_grows(const struct ring_header *header)
{
    return le32_get(&header->version) != FIXED_RING_VERSION;
}

static inline struct geometry geometry_of(const struct ring_header *header)
{
    return (struct geometry){ le32_get(&header->ring_bytes), le32_get(&header->packet_bytes),
                              ring_metadata_grows(header) ? GROWING_METADATA_ROOM
                                                          : le32_get(&header->metadata_bytes) };
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static inline size_t lane_bytes(const struct geometry *geometry)
{
    return sizeof(struct lane) + geometry->ring_bytes;
}

static inline uint64_t lane_offset(const struct geometry *geometry, uint32_t index)
{
    return round_up(sizeof(struct ring_header) + geometry->metadata_room, LANE_ALIGNMENT) +
           index * round_up(lane_bytes(geometry), LANE_ALIGNMENT);
}

/* The most bytes of events in a segment, and so in a packet. */
static inline uint32_t segment_capacity(const struct geometry *geometry)
{
    return geometry->packet_bytes - (uint32_t)sizeof(struct packet_head);
}

static inline uint32_t ring_offset(const struct geometry *geometry, uint32_t position)
{
    return position & (geometry->ring_bytes - 1);
}

static inline struct segment *segment_at(const struct lane *lane, const struct geometry *geometry,
                                         uint32_t position)
{
    return (struct segment *)((const uint8_t *)(lane + 1) + ring_offset(geometry, position));
}

/* A lane at one moment. */
struct lane_state {
    uint32_t head;
    bool has_mark; /* Without one, the events of the open segment are not known. */
    uint32_t count, bits;
    uint64_t time;
    uint64_t discarded;
    uint64_t discard_time; /* No event that the mark leaves out is earlier. */
};

/* Reading the mark touches cache lines that the thread writes for each event, so ask for it only where it is
 * needed. */
struct lane_state lane_observe(const struct lane *lane, bool wants_mark);

/* A segment, in plain numbers that have been checked. */
struct segment_facts {
    uint64_t begin_time, end_time, first_event, discarded;
    uint32_t event_count, bits;
    uint32_t size; /* 0 for the open one. */
    const struct segment *segment;
};

/* False if the lane is damaged. `position` must not be past the state's head. */
bool segment_read(const struct lane *lane, const struct geometry *geometry, const struct lane_state *state,
                  uint32_t position, struct segment_facts *facts);

#endif
