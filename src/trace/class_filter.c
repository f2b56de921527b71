#include "trace/class_filter.h"

/* The times of a batch never decrease. */
static size_t keep_times(const struct time_range *range, runnel_event *events, size_t count)
{
    if (range_holds(range, events) && range_holds(range, events + count - 1))
        return count;
    if (wide_less(event_wide_time(events + count - 1), range->begin) ||
        wide_less(range->end, event_wide_time(events)))
        return 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (range_holds(range, &events[i]))
            events[kept++] = events[i];
    return kept;
}

static enum class_use wished_use(const struct class_filter *filter, const struct event_class *cls)
{
    return filter->wishes.use_of ? filter->wishes.use_of(filter->wishes.context, cls) : USE_IN_RANGE;
}

/* `plan` is NULL for an event of which only the thread is known. */
static bool bind_filters(struct class_filter *filter, struct class_test *test, const struct plan *plan,
                         runnel_error *err)
{
    const struct expression *const *filters = filter->query->filters;
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (filters[kind] && !guard_is_shut(&test->filter.guard) &&
            !filter_narrow(&test->filter, &filter->arena, filters[kind], plan, filter->has_threads || !plan,
                           err))
            return false;
    return test->is_bound = true;
}

const struct class_test *class_filter_bind(struct class_filter *filter, const struct plan *plan,
                                           runnel_error *err)
{
    struct class_test *test = PLAN_CACHE_ADD(&filter->tests, struct class_test, plan);
    if (!test) {
        fail_memory(err);
        return NULL;
    }
    bool is_wanted =
        wished_use(filter, plan->cls) != USE_NEVER && query_wants_class(filter->query, plan->cls);
    test->filter = (struct filter){ is_wanted ? GUARD_OPEN : GUARD_SHUT, NULL };
    return bind_filters(filter, test, plan, err) ? test : NULL;
}

enum class_use class_filter_learn_use(struct class_filter *filter, const struct plan *plan, runnel_error *err)
{
    const struct class_test *test = class_filter_test(filter, plan, err);
    uint8_t *use = PLAN_CACHE_ADD(&filter->uses, uint8_t, plan);
    struct class_facts facts;
    if (!test || !use || !conventions_class(filter->conventions, plan->cls, &facts, err)) {
        fail_memory(err);
        return USE_UNKNOWN;
    }
    bool is_left_out = !filter->passes_unselected && guard_is_shut(&test->filter.guard);
    return *use = (uint8_t)(facts.must_be_followed ? USE_ALWAYS
                            : is_left_out          ? USE_NEVER
                                                   : wished_use(filter, plan->cls));
}

bool class_filter_selects_thread(struct class_filter *filter, const runnel_thread *thread, runnel_error *err)
{
    struct class_test *test = &filter->thread_test;
    return (test->is_bound || bind_filters(filter, test, NULL, err)) && !guard_is_shut(&test->filter.guard) &&
           filter_rest_holds(&test->filter, &filter->evaluator, NULL, thread);
}

/* Classes come in no order that the processor can predict, so this has no branch on what it finds. */
static size_t keep_guarded(struct class_filter *filter, runnel_event *events, size_t count, bool *has_rest,
                           runnel_error *err)
{
    runnel_event *to = events;
    uintptr_t rests = 0;
    for (const runnel_event *event = events; event < events + count; event++) {
        const struct class_test *test = class_filter_test(filter, event->plan, err);
        if (!test)
            return 0;
        bool passes = guard_passes(&test->filter.guard, event);
        rests |= (uintptr_t)test->filter.rest;
        *to = *event;
        to += passes;
    }
    *has_rest = rests != 0;
    return (size_t)(to - events);
}

static size_t keep_wanted(struct class_filter *filter, runnel_event *events, size_t count, runnel_error *err)
{
    bool has_rest = false;
    count = keep_guarded(filter, events, count, &has_rest, err);
    if (!has_rest)
        return class_filter_check(filter, err) ? count : 0;
    const struct plan_cache tests = filter->tests;
    runnel_event *to = events;
    for (const runnel_event *event = events; event < events + count; event++) {
        bool is_wanted = filter_rest_holds(&PLAN_CACHE_GET(&tests, struct class_test, event->plan)->filter,
                                           &filter->evaluator, event, NULL);
        *to = *event;
        to += is_wanted;
    }
    return class_filter_check(filter, err) ? (size_t)(to - events) : 0;
}

size_t class_filter_keep(struct class_filter *filter, const struct time_range *range, runnel_event *events,
                         size_t count, runnel_error *err)
{
    if (count && range_is_bounded(range))
        count = keep_times(range, events, count);
    return count && class_filter_is_selective(filter) ? keep_wanted(filter, events, count, err) : count;
}

void class_filter_free(struct class_filter *filter)
{
    plan_cache_free(&filter->tests);
    plan_cache_free(&filter->uses);
    arena_free(&filter->arena);
    evaluator_free(&filter->evaluator);
}
