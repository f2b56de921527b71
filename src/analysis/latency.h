/* Spans summed up by name, and the slowest of them. */
#ifndef ANALYSIS_LATENCY_H
#define ANALYSIS_LATENCY_H

#include "analysis/durations.h"
#include "analysis/pairer.h"

struct latency_row {
    const char *name; /* NULL until a span has it. */
    bool is_wanted;
    struct durations durations;
    uint64_t total; /* A span inside another of its name counts once. */
    uint64_t self;
};

struct slow_span {
    const char *name;
    int64_t begin;
    uint64_t duration, serial;
    runnel_thread who;
};

struct longest_spans {
    struct slow_span *items; /* After the reading: the longest first. Of equals, those that came first. */
    size_t count;

    /* Private. */
    struct array candidates;
    uint64_t least, serial;
};

struct latency {
    /* The caller sets these in a zeroed structure. */
    const char *const *patterns; /* Of the names that count; with none, all do. */
    size_t pattern_count;
    size_t most_slowest;

    struct pairer pairer;
    struct latency_row *rows; /* After the reading: the largest total first. */
    size_t row_count;
    struct longest_spans slowest, longest_open;
    uint64_t open_count;

    /* Private. */
    struct array by_name;
};

/* Runs the pass. Whatever it returns, latency_free() must follow, before the pass is closed. */
bool latency_measure(struct latency *latency, struct pass *pass, runnel_error *err);
void latency_free(struct latency *latency);

#endif
