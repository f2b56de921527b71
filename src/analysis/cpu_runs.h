/* Runs: the times for which one thread held one CPU. */
#ifndef ANALYSIS_CPU_RUNS_H
#define ANALYSIS_CPU_RUNS_H

#include "trace/pass.h"

/* It is cut to the selected time. */
struct cpu_run {
    struct thread *thread;
    const struct cpu *cpu;
    runnel_thread who; /* At its end. */
    int64_t begin, end;
    uint32_t boot;
    bool is_selected; /* The switch that ends it is; or, if none does, its thread. */
};

/* The time that the runs could fill on each CPU. */
struct scheduled_time {
    size_t cpu_count, boot_count;
    int64_t begin;    /* TIME_NONE if there is none. */
    uint64_t elapsed; /* After a reset of the clock, each boot counts in turn. */
};

struct cpu_runs {
    /* The caller sets these in a zeroed structure. Runs at the edges of the trace come last. */
    void *context;
    void (*take)(void *context, const struct cpu_run *run, runnel_error *err);
    void (*finish)(void *context, const struct scheduled_time *time, runnel_error *err); /* May be NULL. */

    /* Private. */
    struct pass *pass;
    struct system *system;
    struct arena arena;
    struct cpu_run *first_runs; /* They count only if the recording turns out to be of whole CPUs. */
    size_t first_run_count;
    /* The runs that lack a switch in the range, and that a cut therefore has to store. */
    struct cpu_run *edges;
    size_t edge_count;
    const struct host *host; /* Of the last run, with its selected time. */
    struct traced_time range;
    runnel_error failure;
};

/* Adds an observer to the pass. The structure must not move. */
bool cpu_runs_begin(struct cpu_runs *runs, struct pass *pass, runnel_error *err);
void cpu_runs_free(struct cpu_runs *runs);

#endif
