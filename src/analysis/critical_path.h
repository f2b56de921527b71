/* The critical path of a thread: its states, where each sleep that another thread ended is replaced by that
 * thread's path over the same time.
 *
 * Who will end a sleep is not known until it ends. So the states of all threads are logged meanwhile, and the
 * path is then traced backwards through the log, from waker to waker. */
#ifndef ANALYSIS_CRITICAL_PATH_H
#define ANALYSIS_CRITICAL_PATH_H

#include "analysis/record_log.h"
#include "analysis/states.h"

struct critical_step {
    const struct thread *thread;
    int64_t begin, end;
    const char *cause, *syscall; /* May be NULL. */
    enum thread_state state;
};

struct path_listener {
    void *context;
    /* The steps tile the thread's known life within the selected time. */
    void (*step)(void *context, const struct critical_step *step, runnel_error *err);
    /* Another thread held the CPU for some of a step in which its thread was ready. It may come first. */
    void (*held)(void *context, const struct critical_step *step, const struct thread *holder, uint64_t time,
                 runnel_error *err);
    bool needs_order; /* Else the steps of one sleep come from the last to the first. */
};

struct critical_path {
    /* The caller sets these in a zeroed structure. */
    struct path_listener listener;
    int64_t utid; /* Of the thread; -1 for the first that the query selects. */

    const struct thread *thread; /* NULL until it has a state in the selected time. */
    const struct thread *rival;  /* Another one that the query selects, or NULL. */
    int64_t begin, end;          /* Of the steps so far. */

    /* Private. */
    struct states states;
    struct record_log log, steps;
    struct array last_of_thread, last_of_cpu; /* Numbers of records. */
    struct array frames;
    uint64_t next_search;
    bool lacks_waker; /* A cut has left out a thread that the path leads to. */
};

/* Adds an observer to the pass. The structure must not move. Whatever it returns, critical_path_free() must
 * follow. */
bool critical_path_begin(struct critical_path *path, struct pass *pass, runnel_error *err);
void critical_path_free(struct critical_path *path);

#endif
