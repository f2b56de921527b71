/* Each thread's time by state, its wake-up latencies, and the worst of those. */
#ifndef ANALYSIS_SCHED_H
#define ANALYSIS_SCHED_H

#include "analysis/durations.h"
#include "analysis/states.h"

struct sched_row {
    runnel_thread who;
    const struct thread *thread;
    uint64_t times[STATE_COUNT];
    struct durations latencies;
};

enum { MOST_HOLDERS = 3 };

/* A thread that held a CPU while another waited for it. */
struct holder {
    runnel_thread who;
    bool is_idle;
    uint64_t time;
};

struct long_wait {
    runnel_thread who;
    int64_t begin;
    uint64_t duration;
    struct holder holders[MOST_HOLDERS]; /* Those that held it longest. */
    size_t holder_count;
    uint64_t explained; /* The time of all known holders, listed or not. */
};

struct sched_summary {
    size_t most_waits; /* The caller sets this in a zeroed structure. */

    /* These are set when the pass ends. Their names last as long as it does. */
    struct sched_row **rows; /* The one that ran or waited for a CPU longest comes first. */
    size_t row_count;
    struct long_wait *waits; /* The longest first. */
    size_t wait_count;
    struct durations latencies; /* Of all threads. */

    /* Private. */
    struct states states;
    struct arena arena;
    struct array by_thread, recent_runs, holding_times;
    size_t wait_capacity;
    uint64_t least_wait;
};

/* Runs the pass. Whatever it returns, sched_summary_free() must follow, before the pass is closed. */
bool sched_summarize(struct sched_summary *summary, struct pass *pass, runnel_error *err);
void sched_summary_free(struct sched_summary *summary);

#endif
