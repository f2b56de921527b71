/* Spans summed up by name, or by name and a field, and the slowest of them. */
#ifndef ANALYSIS_LATENCY_H
#define ANALYSIS_LATENCY_H

#include "analysis/durations.h"
#include "analysis/span_groups.h"

struct latency_row {
    const char *name;               /* NULL until a span has it. */
    const struct span_group *group; /* NULL unless spans are grouped by a field. */
    bool is_wanted, has_bytes;
    struct durations durations;
    uint64_t total; /* A span inside another of its name counts once. */
    uint64_t self, bytes;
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
    struct span_grouper grouper; /* Only its fields' names. With none, a row is a name. */
    /* Of two runs that are compared, a pattern need match in only one. The first to be measured is the
     * baseline of the second. */
    bool is_baseline;
    const struct latency *baseline;

    struct pairer pairer;
    struct latency_row *rows; /* After the reading: the largest total first. */
    size_t row_count;
    struct longest_spans slowest, longest_open;
    uint64_t open_count;
    uint64_t ungrouped_count; /* Whole spans that were left out, as neither event has the field. */

    /* Private. */
    struct array by_name, by_group;
};

/* Runs the pass. Whatever it returns, latency_free() must follow, before the pass is closed. */
bool latency_measure(struct latency *latency, struct pass *pass, runnel_error *err);
void latency_free(struct latency *latency);

/* Orders rows by name, and then by their group's value. */
int latency_rows_compare_names(const struct latency_row *a, const struct latency_row *b);

#endif
