/* When the CPUs were idle and when they were busy. A cut by threads stores that, as it lacks the switches of
 * other threads. Its size is bounded: a long history is merged into stretches that keep only their sums. */
#ifndef ANALYSIS_CPU_HISTORY_H
#define ANALYSIS_CPU_HISTORY_H

#include "analysis/cpu_runs.h"

/* A time of one CPU. What is neither idle nor busy is unknown. */
struct cpu_stretch {
    int64_t begin, end;
    uint64_t idle, busy;
    size_t cpu; /* Its index; SIZE_MAX in a history that was loaded. */
};

/* A zeroed one is empty. */
struct cpu_history {
    struct cpu_stretch *stretches;
    size_t count;

    /* Private. */
    size_t capacity;
    uint64_t resolution;      /* Runs are merged into stretches of up to this length. */
    struct array last_by_cpu; /* Of indexes plus one. */
};

void cpu_history_add(struct cpu_history *history, const struct cpu_run *run, runnel_error *err);

/* Leaves only that time. Of a merged stretch across an edge, it keeps what must lie inside. */
void cpu_history_clip(struct cpu_history *history, struct traced_time time);

/* Saves or loads one. */
section_serializer cpu_history_describe;

void cpu_history_free(struct cpu_history *history);

#endif
