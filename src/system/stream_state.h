/* What is known of one data stream as it is read: what time it covers, and when its events may be missing. */
#ifndef SYSTEM_STREAM_STATE_H
#define SYSTEM_STREAM_STATE_H

#include "ctf/decode/event.h"

/* When events may have been lost, as seen from the event being looked at. */
struct loss_window {
    int64_t lost_until; /* The end of the last loss that has begun. */
    int64_t doubt_from; /* Where the next may begin; INT64_MAX if none is in sight. */
};

#define NO_LOSSES ((struct loss_window){ INT64_MIN, INT64_MAX })

static inline bool loss_window_overlaps(const struct loss_window *window, int64_t begin, int64_t end)
{
    return begin < window->lost_until || end >= window->doubt_from;
}

/* What a trace's environment says of its one process. */
struct named_process {
    const struct model *model;  /* Whose environment it is. */
    int64_t pid, pid_namespace; /* Or -1. */
    const char *name;           /* Or NULL. */
};

struct stream_state {
    struct loss_window losses;
    int64_t end;       /* Until when it vouches for who runs; INT64_MAX until it has ended. */
    int64_t begin;     /* When its recording began, in this boot; TIME_NONE before its first timed event. */
    int64_t last_time; /* Of the last event read, which may be ahead of the merge. */
    uint32_t boot;     /* Counts the resets of its clock. */
    bool has_ended;
    bool lacks_scheduler; /* Its trace is known to have no switches. */
    bool is_read;         /* False for a state that a checkpoint gave, until its stream brings events. */
    uint64_t id;          /* The same in every reading, and in a cut of the trace. */

    /* The system keeps these. */
    struct stream_state *next;
    const struct model_facts *model;
    const struct cut *cut;        /* Of the folder that it is in; NULL if that is no cut. */
    uint64_t process_scope;       /* Not 0 if its trace holds one process. */
    struct named_process process; /* Of its current batch. */
    uint64_t twin_count;          /* Of later streams that would have had its id. */
    struct cpu *last_cpu;
    struct loss *past_losses; /* In order, if it is of a trace that has switches. */
    size_t past_loss_count;
    int64_t spare_cpu; /* A negative number for its CPU, where events name none. */

    /* Private. */
    const struct packet_origin *origin;
    uint64_t serial;       /* Of the current packet. */
    uint64_t doubted_from; /* The bit of that packet from which events may be missing. */
    uint64_t last_cycles;
    int64_t packet_end; /* INT64_MAX if the packet does not say. */
    struct stream_state *parent, *children[2];
    struct loss_window subtree_losses;
};

void stream_state_init(struct stream_state *state, uint64_t id);

/* The streams form a binary tree, so that a change of one's losses among thousands is quick to account for.
 * This adds the `number`th, counting from 1. `root` is the first. */
void stream_state_join_tree(struct stream_state *state, struct stream_state *root, size_t number);

/* Call it after the stream's losses have changed. Returns a window that overlaps whatever some stream's does.
 */
struct loss_window stream_state_update_tree(struct stream_state *state);

/* The same after those of any streams have changed. */
struct loss_window stream_state_update_subtree(struct stream_state *state);

/* The kinds of notice that came from a stream since its last batch, a bit for each. */
typedef unsigned notice_kinds;

bool notice_kinds_tell_loss(notice_kinds kinds);

/* Whether the clock was reset between the stream's last event and this one. */
bool stream_state_is_reset_at(const struct stream_state *state, const runnel_event *event);

/* Begins the next boot. */
void stream_state_reset(struct stream_state *state);

/* Takes a batch of events of one packet, and the notices that came before it. */
void stream_state_add_batch(struct stream_state *state, notice_kinds kinds, const runnel_event *events,
                            size_t count);

/* The time up to which a stream that has ended was recorded; INT64_MAX if it may have been for as long as the
 * rest of its trace. */
int64_t stream_state_recorded_until(const struct stream_state *state, notice_kinds kinds);

/* Whether its current batch is of this packet. */
static ALWAYS_INLINE bool stream_state_is_in(const struct stream_state *state, const struct packet *packet)
{
    return state->serial == packet->serial && state->origin == packet->origin;
}

/* perf describes the threads and mappings that were there before it began in events of the time 0. */
bool event_is_made_up(const runnel_event *event);

/* Whether it has a time that fits, and that the tracer did not make up. */
bool event_has_real_time(const runnel_event *event);

#endif
