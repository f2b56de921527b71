/* The density of events, as the indexer counts it. Bins are merged as the trace turns out to be longer. */
#ifndef VIEW_INDEX_OVERVIEW_H
#define VIEW_INDEX_OVERVIEW_H

#include "view/index/index.h"

/* A zeroed one is ready. It must not move. */
struct event_density {
    struct index_overview overview;
    int64_t first_time, last_time; /* Once the overview has a bin. */
    uint64_t *last_bin;
    int64_t last_bin_end; /* The last time that it holds. */
};

void density_count_anywhere(struct event_density *density, int64_t time);

static ALWAYS_INLINE void density_count(struct event_density *density, int64_t time)
{
    if (UNLIKELY(time < density->last_time || time >= density->last_bin_end)) {
        density_count_anywhere(density, time);
        return;
    }
    ++*density->last_bin;
    density->last_time = time;
}

#endif
