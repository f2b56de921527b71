/* Spans summed up by name, and the slowest of them. */
#ifndef ANALYSIS_LATENCY_H
#define ANALYSIS_LATENCY_H

#include "analysis/durations.h"
#include "analysis/pairer.h"

struct latency_row {
    const char *name; /* NULL until a span has it. */
    bool is_wanted;
    struct durations durations;
};

struct slow_span {
    const char *name;
    int64_t begin;
    uint64_t duration, serial;
    runnel_thread who;
};

struct latency {
    /* The caller sets these in a zeroed structure. */
    const char *const *patterns; /* Of the names that count; with none, all do. */
    size_t pattern_count;
    size_t most_slowest;

    struct pairer pairer;
    struct latency_row *rows; /* After the reading: the largest total first. */
    size_t row_count;
    struct slow_span *slowest; /* After the reading: the slowest first. Of equals, those that ended first. */
    size_t slowest_count;

    /* Private. */
    struct array by_name, candidates;
    uint64_t least_slow, serial;
};

/* Rules may be added to the pairer between these two. Whatever they return, latency_free() must follow. */
bool latency_init(struct latency *latency, runnel_reader *reader, runnel_error *err);
bool latency_measure(struct latency *latency, runnel_error *err);
void latency_free(struct latency *latency);

#endif
