/* The spans of two runs, side by side. */
#ifndef ANALYSIS_COMPARISON_H
#define ANALYSIS_COMPARISON_H

#include "analysis/latency.h"

struct compared_row {
    const struct latency_row *either;   /* For the name and the group. */
    struct latency_row *before, *after; /* One is NULL if its run has no such span. */
    uint64_t change;                    /* Of the total time. */
    bool is_shorter;
};

struct comparison {
    struct compared_row *rows; /* The largest change first. */
    size_t count;
};

/* Both must have been measured, and outlast the comparison. Their rows are left in another order. */
bool comparison_make(struct comparison *comparison, struct latency *before, struct latency *after,
                     runnel_error *err);
void comparison_free(struct comparison *comparison);

#endif
