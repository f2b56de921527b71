/* Turning the segments of a ring file's lanes into the packets of a trace. */
#ifndef RT_DRAIN_H
#define RT_DRAIN_H

#include "rt/view.h"

/* Stores or sends a packet. If it cannot, its events are counted as discarded in the next one. */
typedef bool packet_handler(void *context, const struct packet_head *head, const void *events, size_t size);

/* How far one lane has been turned into packets. All of it but `position` can be recovered from the stream's
 * last packet. */
struct progress {
    uint32_t position;      /* The position of the current segment. */
    uint32_t segment_bytes; /* How many of that segment's bytes are done. */
    uint64_t time;
    uint64_t sequence;
    uint64_t events, skipped; /* Of the lane's events, those put in packets and those passed over. */
    uint64_t discarded;       /* The events that the lane's threads discarded. */
    uint64_t reported;        /* The last packet's count of discarded events. */
    bool is_damaged;
};

/* Fill in the first three members, and zero the rest. */
struct drain {
    struct view *view;
    packet_handler *handler;
    void *context;
    struct progress *lanes;
    uint32_t lane_count;
    struct progress laneless;
};

enum reach {
    REACH_ENDED_SEGMENTS,
    REACH_ALL,  /* The open segments too. */
    REACH_LAST, /* And the count of discarded events, even if no event follows them. */
};

/* Takes what is new from lanes that wait for a collector, and gives them the space back. True if there was
 * anything. Damage sets `err` and ends only its own lane. */
bool drain_collect(struct drain *drain, enum reach reach, runnel_error *err);

/* Takes all that the lanes hold, even while they are being overwritten, and changes nothing in them. */
void drain_snapshot(struct drain *drain, runnel_error *err);

/* Makes the stream of a packet go on after it. */
bool drain_resume_after(struct drain *drain, const struct packet_head *head, runnel_error *err);

/* Notes in a packet's lane that the packet has been stored in that chunk. */
void drain_note_stored(const struct drain *drain, const struct packet_head *head, uint32_t chunk);

/* Makes each stream go on after its noted packet, if that was stored in a chunk before `chunk`. Call it
 * before resuming after the packets that are still there. */
bool drain_resume_after_notes(struct drain *drain, uint32_t chunk, runnel_error *err);

/* NULL if the stream has no progress yet. */
struct progress *drain_progress(struct drain *drain, uint32_t stream);

/* Makes the next call that reaches to the end give each stream's count of discarded events once more. */
void drain_repeat_losses(struct drain *drain);

void drain_add_totals(const struct drain *drain, uint64_t *events, uint64_t *lost_events);

void drain_free(struct drain *drain);

/* Whether `head` can begin one of the runtime's packets; its size is then in `*bytes`. */
bool packet_head_is_sound(const struct packet_head *head, size_t *bytes);

#endif
