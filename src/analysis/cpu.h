/* Who used the processors: the time from one switch of a processor to its next. */
#ifndef ANALYSIS_CPU_H
#define ANALYSIS_CPU_H

#include "reader/query.h"

struct cpu_share {
    const struct thread *thread; /* Of a process: its oldest. One of no known pid stands alone. */
    const char *name;            /* The last that it had, or NULL. It and the thread are the reader's. */
    uint64_t time, runs;
};

struct cpu_usage {
    struct cpu_share **shares; /* The largest first. Idle threads have none. */
    size_t count;
    int64_t begin, end; /* What the switches cover of the selected time; TIME_NONE if nothing. */
    size_t processor_count;
    uint64_t idle_time;
    uint64_t unknown_time; /* Between switches that do not follow from each other. */
    struct arena arena;
};

/* Reads a new reader to its end. A run counts if the switch that ends it is selected, and is cut to the
 * selected time. Whatever it returns, cpu_usage_free() must follow. */
bool cpu_usage_measure(struct cpu_usage *usage, runnel_reader *reader, bool by_process, runnel_error *err);
void cpu_usage_free(struct cpu_usage *usage);

#endif
