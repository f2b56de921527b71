/* What the tracker keeps for one stream: above all, when its events may have been lost. */
#ifndef READER_TRAIL_H
#define READER_TRAIL_H

#include "reader/select.h"
#include "reader/threads.h"

#define COURSE_FLAWLESS ((struct course){ INT64_MIN, INT64_MAX, INT64_MAX, false })

struct trail {
    struct course course;
    struct trail *next;
    struct time_range range;
    bool is_all_in_range; /* Of its current batch. */
    const struct packet_origin *origin;
    uint64_t serial;       /* Of the current packet. */
    uint64_t doubted_from; /* The bit of that packet from which events may be missing. */
    int64_t packet_end;
    struct thread *last_thread;
    struct processor *last_processor;
    int64_t spare_cpu; /* A negative number for its processor, where events name none. */
};

/* Makes it the first of a list, as before its stream's first event. `next` may be NULL. */
void trail_start(struct trail *trail, struct trail *next);

/* Learns of gaps from a batch of one packet, and from the notices that came before it, a bit for each kind. A
 * `count` of 0 says that the stream has ended. */
void trail_note_batch(struct trail *trail, unsigned notice_kinds, const runnel_event *events, size_t count);

/* A course that has a gap wherever some trail of the list has. */
struct course trails_gather_gaps(const struct trail *first);

/* Whether its current batch is of this packet. */
static ALWAYS_INLINE bool trail_is_in(const struct trail *trail, const struct packet *packet)
{
    return trail->serial == packet->serial && trail->origin == packet->origin;
}

#endif
