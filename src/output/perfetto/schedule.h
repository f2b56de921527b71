/* The scheduler in a timeline: who ran on each CPU, each thread's states, and an arrow for each wake-up. */
#ifndef OUTPUT_PERFETTO_SCHEDULE_H
#define OUTPUT_PERFETTO_SCHEDULE_H

#include "analysis/cpu_runs.h"
#include "analysis/states.h"
#include "output/perfetto/records.h"

struct schedule_writer {
    /* Private. */
    struct timeline *timeline;
    struct cpu_runs runs;
    struct states states;
    struct pass *pass;
    int64_t arrow_count;
};

/* Adds observers to the pass. The writer is zeroed, and must not move. Whatever it returns,
 * schedule_writer_free() must follow. */
bool schedule_writer_begin(struct schedule_writer *writer, struct timeline *timeline, struct pass *pass,
                           runnel_error *err);
void schedule_writer_free(struct schedule_writer *writer);

#endif
