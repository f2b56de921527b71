/* Finding events faster than one chain of dependent loads allows. The bytes ahead of a walk are cut into
 * segments at guessed starts of events, and one loop hops along them all, so that the processor overlaps
 * their loads. A segment counts only if the one before it arrives exactly at its start, so a wrong guess
 * costs only time. */
#ifndef CTF_DECODE_SEGMENTS_PRIVATE_H
#define CTF_DECODE_SEGMENTS_PRIVATE_H

#include "ctf/decode/stretch_private.h"

enum { SEGMENTS = 4, SEGMENT_EVENTS = 768 };

/* Events in a row, each of a class that has an entry, and each ending its class's `spare_bits` before the
 * next, unless headers are aligned on more than a byte. */
struct found_events {
    size_t count;
    bool has_second_form; /* Some may have. */
    uint64_t origin;      /* A byte of the packet. */
    /* From the origin: where each header would end if it had the first form, and then the same for the next
     * event. */
    uint16_t header_ends[SEGMENTS * (SEGMENT_EVENTS + 1)];
};

/* Finds the stretch's first events, up to `room`, and returns their number. That is 0 wherever segments are
 * not worth trying. Times are not checked. */
size_t segments_find(const struct stretch *stretch, size_t room, struct found_events *found);

#endif
