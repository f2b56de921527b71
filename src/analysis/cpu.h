/* Who used the CPUs. The shares, and the idle, unselected and unknown times, add up to the CPUs times the
 * elapsed time. */
#ifndef ANALYSIS_CPU_H
#define ANALYSIS_CPU_H

#include "analysis/cpu_history.h"
#include "analysis/kernel_calls.h"

/* Of a process, `who` has no tid. A thread whose process is not known stands alone. */
struct cpu_share {
    runnel_thread who;
    const struct thread *thread; /* Of a process: its oldest. */
    uint64_t time, runs;
    int64_t last_end;
};

struct cpu_usage {
    /* The caller sets these in a zeroed structure. */
    bool is_by_process, counts_interrupts;
    bool is_optional;                                           /* A trace with no scheduler is no error. */
    bool keeps_history;                                         /* For a cut by threads to store. */
    void (*finish)(struct cpu_usage *usage, runnel_error *err); /* May be NULL. */

    /* These are set when the pass ends. Their names last as long as it does. */
    struct cpu_share **shares; /* The largest first, and of equals the oldest. Idle threads have none. */
    size_t count;
    struct scheduled_time time;
    uint64_t idle_time;
    uint64_t unselected_time; /* Of threads that the query leaves out. */
    uint64_t unknown_time;    /* The trace does not tell who ran. */
    /* Whatever thread they interrupted, in whose time it counts too. -1 if the trace has no interrupts, or
     * only some threads are selected. */
    int64_t interrupt_time;

    /* Private. */
    struct cpu_runs runs;
    struct cpu_history history;
    struct kernel_calls calls;
    runnel_error failure;
    struct pass *pass;
    struct array by_thread;
    const char **leader_names; /* By process, at the end of the range. */
    size_t leader_name_count;
    struct arena arena;
};

/* Adds observers to the pass. The structure must not move. Whatever it returns, cpu_usage_free() must follow.
 */
bool cpu_usage_begin(struct cpu_usage *usage, struct pass *pass, runnel_error *err);
void cpu_usage_free(struct cpu_usage *usage);

#endif
