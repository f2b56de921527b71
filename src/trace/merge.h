/* Merging batches of events in time: a tree of losers on integer keys, or for a few lanes a sorted list in
 * vector registers, if the processor has wide ones. Ties go to the lower lane. */
#ifndef TRACE_MERGE_H
#define TRACE_MERGE_H

#include "ctf/decode/event.h"

/* What is left of a lane's batch, whose times never decrease. Empty once the lane has ended. */
struct merge_head {
    const runnel_event *next, *end;
};

/* A zeroed merge has no lanes. */
struct merge {
    struct merge_head *heads; /* One for each leaf; the caller fills the first `lane_count`. */
    size_t lane_count;
    size_t drained; /* The lane whose batch the last run used up, or MERGE_NONE. */
    bool has_list;  /* Whether to keep a sorted list. It may be cleared before merge_rebuild(). */

    /* Private. A key is the time since `base`, then the lane; or, if times do not fit that, the lane alone.
     */
    uint64_t *tree;        /* The winner, then the loser of each match, or the other keys in order. */
    uint64_t *second_keys; /* Of the event after each head, worked out ahead of need. */
    size_t leaf_count;
    unsigned lane_bits;
    int64_t base;
    bool is_wide;
};

#define MERGE_NONE SIZE_MAX

bool merge_init(struct merge *merge, size_t lane_count, runnel_error *err);
void merge_free(struct merge *merge);

/* Call it after setting any heads. */
void merge_rebuild(struct merge *merge);

/* Call it, instead, after setting only the head of the drained lane. */
void merge_resume(struct merge *merge);

/* Takes up to `room` events. The run ends early, with `drained` set, at the last event of a batch. 0 means
 * that every lane has ended. */
size_t merge_take(struct merge *merge, const runnel_event **run, size_t room);

#endif
