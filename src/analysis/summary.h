/* What fills a trace: its events by name, by file and over time. */
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "trace/cursor.h"

enum { HISTOGRAM_BINS = 720 };

/* Counts in bins whose width is a power of ten, and grows as times spread. A zeroed one is empty. */
struct histogram {
    uint64_t width; /* Nanoseconds; 0 while it is empty. */
    int64_t first;  /* The number of bins[0], counting from the clock's origin. */
    size_t count;
    uint64_t bins[HISTOGRAM_BINS];
};

void histogram_add(struct histogram *histogram, int64_t time, uint64_t count);
void histogram_merge(struct histogram *into, const struct histogram *from);

/* Joins each `factor` bins into one. */
void histogram_coarsen(struct histogram *histogram, unsigned factor);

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

/* Takes the reader's events, on all threads. Whatever it returns, summary_free() must follow. */
bool summary_make(struct summary *summary, struct cursor *cursor, runnel_error *err);
void summary_free(struct summary *summary);

#endif
