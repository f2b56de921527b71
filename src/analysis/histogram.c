#include "analysis/histogram.h"

#include "base/compiler.h"

#include <string.h>

static int64_t divide_down(int64_t number, uint64_t divisor)
{
    return number / (int64_t)divisor - (number % (int64_t)divisor < 0);
}

void histogram_coarsen(struct histogram *histogram, unsigned factor)
{
    int64_t first = divide_down(histogram->first, factor);
    size_t to = 0;
    for (size_t i = 0; i < histogram->count; i++) {
        uint64_t count = histogram->bins[i];
        to = (size_t)(divide_down(histogram->first + (int64_t)i, factor) - first);
        histogram->bins[i] = 0;
        histogram->bins[to] += count;
    }
    histogram->width *= factor;
    histogram->first = first;
    histogram->count = histogram->count ? to + 1 : 0;
}

/* `bin` is a number at the histogram's present width. */
static void add_to_bin(struct histogram *histogram, int64_t bin, uint64_t count)
{
    if (!histogram->count)
        histogram->first = bin;
    for (;; bin = divide_down(bin, 10)) {
        int64_t last = histogram->first + (int64_t)MAX(histogram->count, 1) - 1;
        if ((uint64_t)MAX(last, bin) - (uint64_t)MIN(histogram->first, bin) < HISTOGRAM_BINS)
            break;
        histogram_coarsen(histogram, 10);
    }
    if (bin < histogram->first) {
        size_t shift = (size_t)(histogram->first - bin);
        memmove(histogram->bins + shift, histogram->bins, histogram->count * sizeof *histogram->bins);
        memset(histogram->bins, 0, shift * sizeof *histogram->bins);
        histogram->first = bin;
        histogram->count += shift;
    }
    size_t index = (size_t)(bin - histogram->first);
    histogram->bins[index] += count;
    histogram->count = MAX(histogram->count, index + 1);
}

void histogram_add(struct histogram *histogram, int64_t time, uint64_t count)
{
    histogram->width = MAX(histogram->width, 1);
    add_to_bin(histogram, divide_down(time, histogram->width), count);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    into->width = into->count ? into->width : from->width;
    while (into->width < from->width)
        histogram_coarsen(into, 10);
    for (size_t i = 0; i < from->count; i++)
        add_to_bin(into, divide_down(from->first + (int64_t)i, into->width / from->width), from->bins[i]);
}
