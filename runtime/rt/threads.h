/* Which lane each thread writes to, and the calls that generated code makes for an event. */
#ifndef RT_THREADS_H
#define RT_THREADS_H

#include "rt/ring.h"

#include <signal.h>

/* Any other model may allocate at a thread's first access. Only glibc allows this one after dlopen(). */
#ifdef __GLIBC__
#define RT_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define RT_THREAD_LOCAL _Thread_local
#endif

/* State that a slow path saves and restores, since it may run anywhere in the traced program. */
struct saved_state {
    int error_number, cancel_state;
    sigset_t signals;
};

void save_thread_state(struct saved_state *saved, bool blocks_signals);
void restore_thread_state(const struct saved_state *saved);

/* Call it once, before any tracer has a ring. */
bool threads_prepare(void);

struct ring *tracer_ring(const runnel_rt_tracer *tracer);

/* Switches the tracer on or, given NULL, off. On return no thread can newly reach its former ring. */
void tracer_set_ring(runnel_rt_tracer *tracer, struct ring *ring);

/* In the child of a fork: forgets the parent's lanes, and says whether the fork interrupted an event. */
bool threads_forget(void);

/* The rest is the path of every event. */

struct thread_state {
    struct writer_slot *volatile slots; /* Changed only with signals blocked. */
    volatile uint32_t depth;            /* How many events have begun and not ended. */
    bool is_exiting;                    /* Nothing would free a slot later, so each event frees its own. */
    bool has_forked;                    /* It is the child of a fork. */
    uint32_t own_scopes;                /* Of such a thread: those that it has begun since, and not ended. */
};

extern RT_THREAD_LOCAL struct thread_state this_thread;

/* For a thread's first event of a recording. NULL if the event is not recorded. */
__attribute__((cold)) struct writer_slot *thread_arrive(const runnel_rt_tracer *tracer, uint32_t depth);

__attribute__((cold)) void thread_leave_for_good(void *unused);

static inline struct writer_slot *thread_find_slot(uint32_t ring_id, uint32_t depth)
{
    struct writer_slot *slot = this_thread.slots;
    while (slot && (slot->ring_id != ring_id || slot->depth != depth))
        slot = slot->next;
    return slot;
}

static inline void thread_end_event(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    uint32_t depth = this_thread.depth - 1;
    this_thread.depth = depth;
    if (this_thread.is_exiting && !depth)
        thread_leave_for_good(NULL);
}

/* NULL if the event is not recorded. Otherwise it must be ended. */
static inline struct writer *thread_begin_event(const runnel_rt_tracer *tracer)
{
    /* A handler that runs between this load and this store puts the depth back as it found it. */
    uint32_t depth = this_thread.depth + 1;
    this_thread.depth = depth;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    struct writer_slot *slot = thread_find_slot(__atomic_load_n(&tracer->recording, __ATOMIC_RELAXED), depth);
    if (!slot && !(slot = thread_arrive(tracer, depth))) {
        thread_end_event();
        return NULL;
    }
    writer_set_time(&slot->writer, monotonic_now());
    return &slot->writer;
}

#endif
