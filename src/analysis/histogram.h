/* Counting events over time, without knowing beforehand how long the trace is. */
#ifndef ANALYSIS_HISTOGRAM_H
#define ANALYSIS_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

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

#endif
