/* What the two faster ways of finding events share: segments.c and lengths.c. Each suits only some streams,
 * so each is tried less often after its work was wasted. */
#ifndef CTF_DECODE_STRETCH_PRIVATE_H
#define CTF_DECODE_STRETCH_PRIVATE_H

#include "ctf/decode/packet.h"
#include "ctf/decode/stream_plan.h"

/* Where to look. The members mean what they do in struct walk. The stream's header must be simple. */
struct stretch {
    struct stream_plan *stream_plan;
    const struct packet *packet;
    uint64_t position, end, clock;
    bool is_recorded; /* Its events will be recorded, and not only counted. */
};

/* The mean size of the stream's events, in sixteenths of a byte. At first it is a guess. */
static inline uint64_t stretch_event_bytes(const struct stretch *stretch)
{
    enum { FIRST_EVENT_BYTES = 12 };
    const unsigned known = stretch->stream_plan->habits.event_bytes;
    return known ? known : FIRST_EVENT_BYTES * 16;
}

/* Whether to try this time. */
static inline bool backoff_allows(struct backoff *backoff)
{
    if (!backoff->pause)
        return true;
    backoff->pause--;
    return false;
}

static inline void backoff_fail(struct backoff *backoff)
{
    enum { LONGEST_PAUSE = 256 };
    backoff->pause = backoff->penalty;
    backoff->penalty = MIN(2 * backoff->penalty + 1, (unsigned)LONGEST_PAUSE);
}

static inline void backoff_succeed(struct backoff *backoff)
{
    backoff->penalty /= 2;
}

#endif
