/* A critical path summed up: the time of each thread in each state, and who held the CPUs meanwhile. */
#ifndef ANALYSIS_PATH_SUMMARY_H
#define ANALYSIS_PATH_SUMMARY_H

#include "analysis/critical_path.h"

struct path_holder {
    const struct thread *thread;
    uint64_t time;
};

/* The steps of one thread that have the same state, cause and system call. A wait for a CPU has neither. */
struct path_share {
    const struct thread *thread;
    enum thread_state state;
    const char *cause, *syscall;
    uint64_t time, count;
    struct path_holder **holders; /* Once sorted: the longest first. */
    size_t holder_count;

    /* Private. */
    struct path_share *next_of_thread;
    struct path_holder *last_holder;
    size_t index;
};

/* A zeroed summary is empty. */
struct path_summary {
    struct path_share **shares; /* Once sorted: the largest first. */
    size_t count;

    /* Private. */
    struct arena arena;
    struct array by_thread;
    struct map holders;
};

/* These two fit a path's listener. */
void path_summary_add_step(void *summary, const struct critical_step *step, runnel_error *err);
void path_summary_add_holder(void *summary, const struct critical_step *step, const struct thread *holder,
                             uint64_t time, runnel_error *err);

void path_summary_sort(struct path_summary *summary);
void path_summary_free(struct path_summary *summary);

#endif
