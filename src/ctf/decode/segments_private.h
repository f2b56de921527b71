/* Finding events faster than one chain of dependent loads allows. The bytes ahead of a walk are cut into
 * segments at guessed starts of events, and one loop hops along them all, so that the processor overlaps
 * their loads. A segment counts only if the one before it arrives exactly at its start, so a wrong guess
 * costs only time. */
#ifndef CTF_DECODE_SEGMENTS_PRIVATE_H
#define CTF_DECODE_SEGMENTS_PRIVATE_H

#include "ctf/decode/packet.h"
#include "ctf/decode/stream_plan.h"

enum { SEGMENTS = 4, SEGMENT_EVENTS = 768 };

/* Events in a row, each of a class that has an entry, and each ending its class's `spare_bits` before the
 * next. */
struct found_events {
    size_t count;
    bool has_second_form; /* Some may have. */
    uint64_t origin;      /* A byte of the packet. */
    /* From the origin: where each header would end if it had the first form, and then the same for the next
     * event. */
    uint16_t header_ends[SEGMENTS * (SEGMENT_EVENTS + 1)];
};

/* Where to look. The members mean what they do in struct walk. The stream's header must be simple. */
struct stretch {
    struct stream_plan *stream_plan;
    const struct packet *packet;
    uint64_t position, end, clock;
    bool is_recorded; /* Its events will be recorded, and not only counted. */
};

/* Finds the stretch's first events, up to `room`, and returns their number. That is 0 wherever segments are
 * not worth trying. Times are not checked. */
size_t segments_find(const struct stretch *stretch, size_t room, struct found_events *found);

/* Call it when work on segments was wasted. They are then tried less and less often. */
void segments_pause(struct stream_habits *habits);

#endif
