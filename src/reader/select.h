/* Which events are wanted, and sifting a stream's batches for them. */
#ifndef READER_SELECT_H
#define READER_SELECT_H

#include "base/array.h"
#include "reader/filter.h"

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

static inline bool range_holds(const struct time_range *range, const runnel_event *event)
{
    struct wide time = event_wide_time(event);
    return event->time != TIME_NONE && !wide_less(time, range->begin) && !wide_less(range->end, time);
}

/* An event must pass the filters of all kinds. Of those of tids, or of pids, one is enough. */
enum filter_kind { FILTER_WHERE, FILTER_TID, FILTER_PID, FILTER_KINDS };

/* It does not change once reading has started. */
struct selection {
    struct arena arena;
    const char **patterns; /* Of event names; with none, every class is wanted. */
    size_t pattern_count;
    struct time_range range;
    uint64_t limit; /* UINT64_MAX for none. */
    const struct expression *filters[FILTER_KINDS];
    bool filters_need_tracker;

    struct tracker *tracker; /* NULL unless threads are tracked. */
    bool follows_scheduler;  /* So every stream is read from its start. */

    /* For analyses. If `heeds` is set, only events of the classes that it accepts are given. */
    bool (*heeds)(void *context, const struct event_class *cls);
    void *heeds_context;
    bool is_deferred; /* With a tracker: patterns and filters are left to the analysis. */
};

/* Patterns are the shell's, and any name matches itself. */
bool name_matches(const char *name, const char *pattern);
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

/* The selection, compiled for one class. */
struct verdict {
    struct filter filter;
    bool is_bound;
    bool is_passed_on; /* Some of its events may be given. */
};

/* One thread's, for the events of one reading. Zeroed but for `selection`, it is ready. */
struct sieve {
    const struct selection *selection;
    struct array verdicts; /* By plan number. */
    struct arena arena;
    struct evaluator evaluator;
};

const struct verdict *sieve_bind(struct sieve *sieve, const struct plan *plan, runnel_error *err);

/* NULL for lack of memory. It lasts until the next call. */
static ALWAYS_INLINE const struct verdict *sieve_verdict(struct sieve *sieve, const struct plan *plan,
                                                         runnel_error *err)
{
    const struct verdict *verdicts = sieve->verdicts.items;
    return LIKELY(plan->number < sieve->verdicts.capacity && verdicts[plan->number].is_bound)
               ? &verdicts[plan->number]
               : sieve_bind(sieve, plan, err);
}

/* For an event that has passed the guard. */
static ALWAYS_INLINE bool verdict_rest_holds(const struct verdict *verdict, struct sieve *sieve,
                                             const runnel_event *event, const runnel_thread *thread)
{
    sieve->evaluator.event = event;
    sieve->evaluator.thread = thread;
    return !verdict->filter.rest || term_is_true(verdict->filter.rest, &sieve->evaluator);
}

/* Whether an event passes the patterns and the filters. `thread` is NULL if there is no tracker. */
static ALWAYS_INLINE bool verdict_holds(const struct verdict *verdict, struct sieve *sieve,
                                        const runnel_event *event, const runnel_thread *thread)
{
    bool passes = guard_passes(&verdict->filter.guard, event);
    if (!(passes & (verdict->filter.rest != NULL)))
        return passes;
    return verdict_rest_holds(verdict, sieve, event, thread);
}

/* Fails if `err` is set, or a field could not be read for lack of memory. */
static inline bool sieve_check(const struct sieve *sieve, runnel_error *err)
{
    return !failed(err) && (!sieve->evaluator.access.is_exhausted || fail_memory(err));
}

/* Moves the wanted events of one stream's batch to its front, and returns how many there are. */
size_t sieve_keep(struct sieve *sieve, const struct time_range *range, runnel_event *events, size_t count,
                  runnel_error *err);

/* After the selection has changed. */
void sieve_forget(struct sieve *sieve);

void sieve_free(struct sieve *sieve);

#endif
