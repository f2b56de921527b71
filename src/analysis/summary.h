/* What fills a trace: its events by name, by file and over time. */
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "analysis/histogram.h"
#include "trace/cursor.h"

struct name_count {
    const char *name; /* NULL for classes that have none. */
    uint64_t count;
};

struct summary {
    uint64_t event_count;
    struct wide first, last; /* WIDE_MAX and WIDE_MIN if no event has a time. */
    struct histogram histogram;
    struct name_count **names; /* The commonest first. */
    size_t name_count;
    uint64_t *file_counts; /* For each file of the catalog. */

    /* Private. */
    struct arena arena;
    struct map by_name;
    struct array files;
};

/* Takes the cursor's events, on all threads. Whatever it returns, summary_free() must follow. */
bool summary_make(struct summary *summary, struct cursor *cursor, runnel_error *err);
void summary_free(struct summary *summary);

#endif
