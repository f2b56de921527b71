#include "view/index/overview.h"

#include "view/index/index_private.h"

static uint64_t bins_between(int64_t first, int64_t last, unsigned zoom)
{
    return (uint64_t)(last >> zoom) - (uint64_t)(first >> zoom);
}

static void change_bins(struct index_overview *overview, int64_t begin, unsigned zoom)
{
    const struct index_overview old = *overview;
    *overview = (struct index_overview){ .begin = begin, .zoom = zoom };
    for (size_t i = 0; i < old.bin_count; i++)
        overview->counts[((uint64_t)old.begin + ((uint64_t)i << old.zoom) - (uint64_t)begin) >> zoom] +=
            old.counts[i];
}

static void widen(struct event_density *density, int64_t time)
{
    struct index_overview *overview = &density->overview;
    const int64_t first = overview->bin_count ? MIN(density->first_time, time) : time;
    const int64_t last = overview->bin_count ? MAX(density->last_time, time) : time;
    unsigned zoom = overview->zoom;
    while (bins_between(first, last, zoom) >= MOST_OVERVIEW_BINS)
        zoom++;
    const int64_t begin = (int64_t)((uint64_t)first >> zoom << zoom);
    if (begin != overview->begin || zoom != overview->zoom)
        change_bins(overview, begin, zoom);
    overview->bin_count = (size_t)bins_between(first, last, zoom) + 1;
    density->first_time = first;
    density->last_time = last;
}

void density_count_anywhere(struct event_density *density, int64_t time)
{
    struct index_overview *overview = &density->overview;
    widen(density, time);
    overview->counts[bins_between(overview->begin, time, overview->zoom)]++;
    density->last_bin = &overview->counts[overview->bin_count - 1];
    density->last_bin_end = density->last_time | (int64_t)((UINT64_C(1) << overview->zoom) - 1);
}

void index_get_overview(struct view_index *index, struct index_overview *overview)
{
    index_lock(index);
    *overview = index->overview;
    index_unlock(index);
}
