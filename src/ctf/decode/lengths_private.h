/* Finding small events with vector instructions. For every byte ahead of a walk, 64 at a time, this works out
 * how long an event would be if it started there. Getting from one event to the next is then one load, with
 * no branch on its class or on the end of its string. A processor without those instructions hops instead. */
#ifndef CTF_DECODE_LENGTHS_PRIVATE_H
#define CTF_DECODE_LENGTHS_PRIVATE_H

#include "ctf/decode/stretch_private.h"

enum {
    LENGTHS_ROOM = 4096,
    LENGTHS_AFTER_LAST = LONGEST_LENGTH + LENGTHS_BLOCK, /* The next header may be aligned, too. */
};

/* For each byte of a packet from `start` to `stop`: the event that would start there. Its length is 0 unless
 * it has the first form of header, a class with a rule, and an end within the packet. A length leaves out the
 * padding before the next header. Each leads to another entry, since zeros follow the last. */
struct lengths {
    _Alignas(LENGTHS_BLOCK) uint8_t lengths[LENGTHS_ROOM + LENGTHS_AFTER_LAST];
    uint8_t ids[LENGTHS_ROOM];
    uint64_t start, stop;
};

/* Covers about `room` events of a stream that has rules. False wherever lengths are not worth finding. */
bool lengths_find(const struct stretch *stretch, size_t room, struct lengths *lengths);

/* Whether they have an entry for the event that follows the bit `position`. */
static inline bool lengths_cover(const struct lengths *lengths, uint64_t position)
{
    return (position + 7) / 8 < lengths->stop;
}

/* Tells how they served: the walk reached the byte `end` after `count` events, of which some had no length.
 */
void lengths_learn(struct stream_habits *habits, const struct lengths *lengths, uint64_t end, size_t count,
                   size_t unknown);

#endif
