/* Which events are wanted, and sifting a stream's batches for them. */
#ifndef READER_SELECT_H
#define READER_SELECT_H

#include "base/table.h"
#include "decode/event.h"
#include "source/discover.h"

/* Nanoseconds, inclusive. WIDE_MIN and WIDE_MAX leave a side open. */
struct time_range {
    struct wide begin, end;
};

#define ALL_TIME ((struct time_range){ WIDE_MIN, WIDE_MAX })

static inline bool range_is_bounded(const struct time_range *range)
{
    return wide_less(WIDE_MIN, range->begin) || wide_less(range->end, WIDE_MAX);
}

static inline struct time_range range_intersect(struct time_range a, struct time_range b)
{
    return (struct time_range){ wide_less(a.begin, b.begin) ? b.begin : a.begin,
                                wide_less(a.end, b.end) ? a.end : b.end };
}

/* It does not change once reading has started. */
struct selection {
    struct arena arena;
    const char **patterns; /* Of event names; with none, every class is wanted. */
    size_t pattern_count;
    struct time_range range;
    uint64_t limit; /* UINT64_MAX for none. */
};

bool class_matches(const struct event_class *cls, const char *pattern);

/* Fails with RUNNEL_NOT_FOUND, and a suggestion, unless some class of the catalog matches. */
bool pattern_check(const struct catalog *catalog, const char *pattern, runnel_error *err);

bool selection_add_pattern(struct selection *selection, const char *pattern, runnel_error *err);
bool selection_wants_class(const struct selection *selection, const struct event_class *cls);

/* Whether a sieve may drop events that are within the time range. */
bool selection_sifts(const struct selection *selection);

/* Whether what is selected depends on the merged order, so that streams cannot be taken one by one. */
bool selection_needs_order(const struct selection *selection);

void selection_free(struct selection *selection);

/* One thread's, for the events of one reading. Zeroed but for `selection`, it is ready. */
struct sieve {
    const struct selection *selection;
    struct table verdicts; /* By plan number. */
};

/* Moves the wanted events of one stream's batch to its front, and returns how many there are. */
size_t sieve_keep(struct sieve *sieve, const struct time_range *range, runnel_event *events, size_t count,
                  runnel_error *err);

void sieve_free(struct sieve *sieve);

#endif
