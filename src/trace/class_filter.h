/* A query, compiled for each event class, and applied to a stream's batches. */
#ifndef TRACE_CLASS_FILTER_H
#define TRACE_CLASS_FILTER_H

#include "base/array.h"
#include "ctf/decode/plan_cache.h"
#include "trace/filter/filter.h"
#include "trace/query.h"

/* Which events of a class are needed. */
enum class_use { USE_UNKNOWN, USE_NEVER, USE_IN_RANGE, USE_ALWAYS };

/* Narrows a query to some classes. USE_ALWAYS counts only where threads are followed. */
struct class_wishes {
    enum class_use (*use_of)(void *context, const struct event_class *cls); /* NULL for USE_IN_RANGE. */
    void *context;
};

/* The query's patterns and filters, for one class. */
struct class_test {
    struct filter filter;
    bool is_bound;
};

/* One thread's. Zeroed but for `query`, it is ready. */
struct class_filter {
    const struct query *query;
    struct class_wishes wishes;
    bool has_threads;                /* The parts of a thread come from the system, and not from fields. */
    bool passes_unselected;          /* A wanted class is used even if the query leaves all its events out. */
    struct conventions *conventions; /* Set where threads are followed. */
    struct plan_cache uses;          /* A byte each, once class_filter_learn_use() has set it. */

    /* Private. */
    struct plan_cache tests;
    struct class_test thread_test;
    struct arena arena;
    struct evaluator evaluator;
};

const struct class_test *class_filter_bind(struct class_filter *filter, const struct plan *plan,
                                           runnel_error *err);

/* NULL for lack of memory. It lasts until the next call. */
static ALWAYS_INLINE const struct class_test *class_filter_test(struct class_filter *filter,
                                                                const struct plan *plan, runnel_error *err)
{
    const struct plan_cache *cache = &filter->tests;
    if (plan_cache_has(cache, plan) && LIKELY(PLAN_CACHE_GET(cache, struct class_test, plan)->is_bound))
        return PLAN_CACHE_GET(cache, struct class_test, plan);
    return class_filter_bind(filter, plan, err);
}

/* Whether an event passes the patterns and the filters. `thread` is NULL if threads are not followed. */
static ALWAYS_INLINE bool class_test_holds(const struct class_test *test, struct class_filter *filter,
                                           const runnel_event *event, const runnel_thread *thread)
{
    return filter_holds(&test->filter, &filter->evaluator, event, thread);
}

/* Which events of a class must be merged where threads are followed. USE_UNKNOWN with `err` set. */
enum class_use class_filter_learn_use(struct class_filter *filter, const struct plan *plan,
                                      runnel_error *err);

/* Whether the filters hold for a thread whatever its event is. */
bool class_filter_selects_thread(struct class_filter *filter, const runnel_thread *thread, runnel_error *err);

/* Fails if `err` is set, or a field could not be read for lack of memory. */
static inline bool class_filter_check(const struct class_filter *filter, runnel_error *err)
{
    return !failed(err) && (!filter->evaluator.access.is_exhausted || fail_memory(err));
}

/* Whether it may leave out events that are within the time range. */
static inline bool class_filter_is_selective(const struct class_filter *filter)
{
    return filter->wishes.use_of || query_filters(filter->query);
}

/* Moves the wanted events of one stream's batch to its front, and returns how many there are. */
size_t class_filter_keep(struct class_filter *filter, const struct time_range *range, runnel_event *events,
                         size_t count, runnel_error *err);

void class_filter_free(struct class_filter *filter);

#endif
