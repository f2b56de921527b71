/* What the files of the thread states share. state_changes.c takes events, states.c has what happens before
 * and after, and states_stored.c what checkpoints and cuts keep. */
#ifndef ANALYSIS_STATES_PRIVATE_H
#define ANALYSIS_STATES_PRIVATE_H

#include "analysis/states.h"

struct sched_class {
    bool is_bound, completes_wake_up;
    struct probe prev_state, flags, target_cpu, origin_cpu, preempted;
    const struct sched_rule *rule;
};

/* One event being taken. */
struct state_change {
    struct states *states;
    const runnel_event *event;
    const struct event_thread *own;
    const struct sched_class *cls;
    runnel_error *err;
};

/* NULL for lack of memory. It lasts until the next call. */
static ALWAYS_INLINE struct current_state *current_state_of(struct states *states,
                                                            const struct thread *thread, runnel_error *err)
{
    struct current_state *current = ARRAY_AT(&states->by_thread, struct current_state, thread->index);
    if (!current)
        fail_memory(err);
    return current;
}

static ALWAYS_INLINE void states_choose_host(struct states *states, const struct host *host)
{
    if (LIKELY(states->host == host))
        return;
    states->host = host;
    states->range = pass_range(states->pass, host);
    states->cut = pass_cut(states->pass, host);
}

/* A recording that follows tasks lacks only the CPUs on which those never ran. */
static inline bool states_see_all_tasks(const struct states *states)
{
    return !states->follows_tasks && !system_lacks_switches(states->system);
}

/* From state_changes.c. */

void states_take(void *context, const struct event_run *run, runnel_error *err);

/* The time from which a thread's state may have changed unseen; INT64_MAX if there is none so far. */
int64_t states_known_until(const struct states *states, const struct thread *thread,
                           const struct current_state *current);

/* Ends a thread's state where the reading ended, or its boot did. */
void states_end_at_edge(struct states *states, struct thread *thread, runnel_error *err);

/* Cuts an interval to the selected time, and gives what is left to the listener. It is at the edge if no
 * event in that time ends its state. */
void states_give(struct states *states, struct state_interval *interval, bool is_at_edge, runnel_error *err);

bool states_set_holder(struct states *states, const struct cpu *cpu, struct thread *thread,
                       runnel_error *err);

/* From wake_ups.c, for the event of a wake-up. */

struct wake_up wake_up_of(const struct state_change *change, const struct current_state *woken);

/* Whether a field of it, or of a migration, names a CPU that was not recorded. What the thread does there is
 * not seen. */
bool names_unrecorded_cpu(const struct state_change *change, const struct probe *field);

/* From states_stored.c. */

void states_save(void *context, enum save_moment moment, struct buffer *out, runnel_error *err);
void states_load(void *context, const struct checkpoint *checkpoint, runnel_error *err);

/* While a cut is planned: keeps an interval, not yet cut to the range, if the cut will need it. */
void states_keep_for_cut(struct states *states, const struct state_interval *interval, bool is_at_edge,
                         runnel_error *err);
void states_keep_first_run(struct states *states, const struct state_interval *run, bool is_first_state,
                           runnel_error *err);

/* In a cut: when the run began that a CPU's first switch ends at that time; TIME_NONE for any other switch.
 */
int64_t states_stored_run_begin(const struct states *states, const struct cpu *cpu, int64_t time);

/* A cut may have no event of a CPU that its original recorded, so it keeps those that were not. */
void states_keep_unrecorded_cpu(struct states *states, const struct host *host, uint64_t number);
bool states_know_unrecorded_cpu(const struct states *states, const struct host *host, uint64_t number);

/* What the original knew of a wake-up in a cut. */
struct wake_up states_stored_wake_up(struct states *states, const struct thread *thread, int64_t time);

/* Gives the states that were current at the end of the cuts. */
void states_give_stored(struct states *states, runnel_error *err);

#endif
