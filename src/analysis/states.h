/* What each thread was doing: running, waiting for a CPU, or asleep, and what ended that.
 * docs/scheduling.md has the rules. */
#ifndef ANALYSIS_STATES_H
#define ANALYSIS_STATES_H

#include "analysis/kernel_calls.h"

/* Cuts store these numbers. */
enum thread_state {
    STATE_UNSEEN, /* The time before a thread's first event. */
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_PREEMPTED,
    STATE_SLEEPING,
    STATE_BLOCKED,
    STATE_UNKNOWN,
    STATE_OFF_CPU, /* An RTOS's thread, until a wake-up or its next run tells why it left. No interval has it.
                    */
    STATE_COUNT,
};

const char *thread_state_name(enum thread_state state);

static inline bool thread_state_is_ready(enum thread_state state)
{
    return state == STATE_RUNNABLE || state == STATE_PREEMPTED;
}

static inline bool thread_state_is_asleep(enum thread_state state)
{
    return state == STATE_SLEEPING || state == STATE_BLOCKED;
}

/* What ended a sleep. Both are NULL if that is not known. */
struct wake_up {
    struct thread *waker; /* If a cut stored it, it is none of the system's, and has the index SIZE_MAX. */
    const char *cause;    /* An interrupt. */
    int64_t waker_tid;    /* At that time, if there is a waker. */
};

/* It is cut to the selected time, and is not empty. Its texts last as long as the states do. */
struct state_interval {
    struct thread *thread;
    const char *name;
    int64_t begin, end;
    enum thread_state state;
    /* Where it ran, the CPU that it was preempted on, or the one that it got after a wake-up; else NULL. */
    const struct cpu *cpu;
    struct wake_up wake_up;
    const char *syscall; /* That it was in while it was off its CPU; may be NULL. */
};

static inline uint64_t state_interval_length(const struct state_interval *interval)
{
    return (uint64_t)interval->end - (uint64_t)interval->begin;
}

struct state_listener {
    void *context;
    /* The intervals of each thread come in order, each when it has ended. They are of all threads, selected
     * or not. Idle threads have only their runs. */
    void (*take)(void *context, const struct state_interval *interval, runnel_error *err);
    void (*finish)(void *context, runnel_error *err); /* May be NULL. */
    /* Whether to read past the range's end to learn how a thread's last state ends. NULL for the selected. */
    bool (*awaits)(void *context, const struct thread *thread);
    bool wants_unseen; /* A thread that begins with a fork or a wake-up gets an interval before that. */
    bool is_optional;  /* A trace with no scheduler is no error. */
    bool tells_no_doubts;
};

/* The state that a thread is in. */
struct current_state {
    int64_t since;
    int64_t lost_from; /* The first loss since then that a checkpoint knew of, or INT64_MAX. */
    const struct cpu *cpu;
    const struct stream_state *stream; /* Of the event that began it. */
    const char *name, *syscall;
    struct wake_up early_wake_up; /* One that began while it was still on its CPU. */
    uint32_t boot;
    uint8_t state;
    bool has_left_cpu; /* Ever. */
};

struct states {
    /* Private to this folder. */
    struct state_listener listener;
    struct pass *pass;
    struct system *system;
    struct kernel_calls calls;
    struct field_access access;
    struct arena arena;
    struct array by_thread, holders;
    struct plan_cache classes;
    const struct host *host; /* Of the last interval, with its selected time and its cut. */
    struct traced_time range;
    const struct cut *cut;
    int64_t now;       /* The time of the last switch or wake-up. */
    int64_t loaded_at; /* The time of the checkpoint that it began with; else INT64_MIN. */
    size_t awaited;    /* No thread before this one is waited for. */
    bool has_wake_ups, has_wakers, has_interrupt_flags, has_unrecorded_cpus, follows_tasks;
    const struct cpu *recorded_cpus[256]; /* Some of them, by their numbers. */

    /* What a cut's own events will not tell; see states_stored.c. */
    const struct cut *planned_cut; /* If set, intervals are kept for it, and not given. */
    struct state_interval *first_runs, *later_runs, *last_states;
    struct stored_wake_up *kept_wake_ups, *wake_ups;
    size_t first_run_count, later_run_count, last_state_count, kept_wake_up_count, wake_up_count,
        next_wake_up;
    struct unrecorded_cpu *unrecorded_cpus; /* Those that threads were woken on, in the original. */
    size_t unrecorded_cpu_count;
    runnel_error failure;
};

/* Adds an observer to the pass. The structure must not move. Whatever it returns, states_free() must follow.
 */
bool states_begin(struct states *states, struct pass *pass, const struct state_listener *listener,
                  runnel_error *err);

/* For a pass that plans a cut, and takes no intervals. */
bool states_begin_for_cut(struct states *states, struct pass *pass, const struct cut *cut, runnel_error *err);

/* It may be zeroed. */
void states_free(struct states *states);

/* Whether the query selects the interval's thread. An idle thread is never selected. */
bool states_select(struct states *states, const struct state_interval *interval, runnel_error *err);

/* The thread's ids as they are now, with its name in the interval. */
runnel_thread state_interval_who(const struct state_interval *interval);

/* Whether some thread that the listener awaits is in a state. It looks at every thread. */
bool states_await_any(struct states *states);

/* The system's thread for a waker that a cut stored; NULL if the cut lacks some of its switches. */
const struct thread *states_find_stored_waker(struct states *states, const struct thread *stored);

/* The state that a thread is in, which later events may reveal to have ended unseen; NULL if it is in none.
 */
static inline const struct current_state *states_current(const struct states *states,
                                                         const struct thread *thread)
{
    const struct current_state *current = ARRAY_FIND(&states->by_thread, struct current_state, thread->index);
    return current && current->state ? current : NULL;
}

/* The next two tell of runs that have not ended, as of the event that is being taken. */

/* When a thread began to run; INT64_MAX if it is not known to be running. */
int64_t states_running_since(const struct states *states, const struct thread *thread);

/* The thread that holds a CPU; NULL if that is not known. */
struct thread *states_holder(const struct states *states, const struct cpu *cpu);

#endif
