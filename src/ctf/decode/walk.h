/* Finding where each event of a packet starts, its class and its time. */
#ifndef CTF_DECODE_WALK_H
#define CTF_DECODE_WALK_H

#include "ctf/decode/event.h"

/* One thread's decoder and plans. Plans are compiled on first use, and never move. Start with a zeroed
 * walker. */
struct walker {
    struct decoder decoder;
    struct arena arena;
    struct map streams; /* From a stream class's address to its stream_plan. */
    struct plan_count plan_count;
};

void walker_free(struct walker *walker);

/* Where the reading of one stream stands. */
struct walk {
    const struct packet *packet;
    uint64_t position;
    uint64_t end;         /* Events start before this bit. */
    uint64_t clock;       /* In cycles. */
    uint64_t last_cycles; /* Of the previous event. */
    /* After WALK_STEPPED_BACK: by how many cycles, if the timestamp is narrow and so counts as a wrap; else
     * 0. */
    uint64_t narrow_step_back;
    enum byte_order_seen last_order;
    struct timescale scale;
    const struct stream_class *stream; /* Its plan may be that of the class which it borrows from. */
    struct stream_plan *stream_plan;
    const struct event_class *fault_event; /* After WALK_FAILED, if the header was good. */
};

enum walk_result {
    WALK_FULL,
    WALK_ENDED,
    /* The next event is, or seems, earlier than the last. The next call takes it anyway. */
    WALK_STEPPED_BACK,
    WALK_FAILED, /* The event at `position` does not decode; the walker's decoder says why. */
};

/* Starts the walk at a packet's first event. The caller must set the clock. */
bool walk_begin(struct walker *walker, struct walk *walk, const struct packet *packet, runnel_error *err);

/* Walks up to `room` events, and adds their number to `*count`. `events` may be NULL, to count only. */
enum walk_result walk_events(struct walker *walker, struct walk *walk, runnel_event *events, size_t room,
                             size_t *count);

#endif
