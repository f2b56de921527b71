#include "reader/select.h"

#include "base/suggest.h"
#include "reader/tracker.h"

#include <fnmatch.h>

bool name_matches(const char *name, const char *pattern)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool class_matches(const struct event_class *cls, const char *pattern)
{
    return name_matches(cls->identity.name ? cls->identity.name : "", pattern);
}

bool pattern_check(const struct catalog *catalog, const char *pattern, runnel_error *err)
{
    struct suggestion suggestion = { .typed = pattern };
    if (catalog->is_part)
        return true;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++)
            if (class_matches(catalog->models[i]->events[j], pattern))
                return true;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const char *name = catalog->models[i]->events[j]->identity.name;
            const char *colon = name ? strchr(name, ':') : NULL;
            /* People leave out the provider. */
            if (colon && strcmp(colon + 1, pattern) == 0)
                return fail(err, RUNNEL_NOT_FOUND, "no event is named \"%s\"; did you mean \"%s\"?", pattern,
                            name);
            if (name)
                suggest(&suggestion, name);
        }
    return fail(err, RUNNEL_NOT_FOUND, "no event is named \"%s\"%s", pattern, suggestion_hint(&suggestion));
}

bool selection_add_pattern(struct selection *selection, const char *pattern, runnel_error *err)
{
    const char *copy = arena_strdup(&selection->arena, pattern, err);
    return copy && ARENA_PUSH(&selection->arena, selection->patterns, selection->pattern_count, copy, err);
}

bool selection_wants_class(const struct selection *selection, const struct event_class *cls)
{
    for (size_t i = 0; i < selection->pattern_count; i++)
        if (class_matches(cls, selection->patterns[i]))
            return true;
    return !selection->pattern_count;
}

bool selection_sifts(const struct selection *selection)
{
    const struct expression *const *filters = selection->filters;
    return selection->pattern_count || selection->heeds || filters[FILTER_WHERE] || filters[FILTER_TID] ||
           filters[FILTER_PID];
}

bool selection_needs_order(const struct selection *selection)
{
    return selection->limit != UINT64_MAX || selection->tracker;
}

void selection_free(struct selection *selection)
{
    tracker_free(selection->tracker);
    arena_free(&selection->arena);
}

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

const struct verdict *sieve_bind(struct sieve *sieve, const struct plan *plan, runnel_error *err)
{
    const struct selection *selection = sieve->selection;
    struct verdict *verdict = ARRAY_AT(&sieve->verdicts, struct verdict, plan->number);
    if (!verdict) {
        fail_memory(err);
        return NULL;
    }
    bool is_heeded = !selection->heeds || selection->heeds(selection->heeds_context, plan->cls);
    verdict->filter =
        (struct filter){ is_heeded && selection_wants_class(selection, plan->cls) ? GUARD_OPEN : GUARD_SHUT,
                         NULL };
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (selection->filters[kind] && !guard_is_shut(&verdict->filter.guard) &&
            !filter_narrow(&verdict->filter, &sieve->arena, selection->filters[kind], plan,
                           selection->filters_need_tracker, err))
            return NULL;
    verdict->is_passed_on = is_heeded && (selection->is_deferred || !guard_is_shut(&verdict->filter.guard));
    verdict->is_bound = true;
    return verdict;
}

/* Classes come in no order that the processor can predict, so this has no branch on what it finds. */
static size_t keep_guarded(struct sieve *sieve, runnel_event *events, size_t count, bool *has_rest,
                           runnel_error *err)
{
    runnel_event *to = events;
    uintptr_t rests = 0;
    for (const runnel_event *event = events; event < events + count; event++) {
        const struct verdict *verdict = sieve_verdict(sieve, event->plan, err);
        if (!verdict)
            return 0;
        bool passes = guard_passes(&verdict->filter.guard, event);
        rests |= (uintptr_t)verdict->filter.rest;
        *to = *event;
        to += passes;
    }
    *has_rest = rests != 0;
    return (size_t)(to - events);
}

static size_t keep_wanted(struct sieve *sieve, runnel_event *events, size_t count, runnel_error *err)
{
    bool has_rest = false;
    count = keep_guarded(sieve, events, count, &has_rest, err);
    if (!has_rest)
        return sieve_check(sieve, err) ? count : 0;
    const struct verdict *verdicts = sieve->verdicts.items;
    runnel_event *to = events;
    for (const runnel_event *event = events; event < events + count; event++) {
        bool is_wanted = verdict_rest_holds(&verdicts[event->plan->number], sieve, event, NULL);
        *to = *event;
        to += is_wanted;
    }
    return sieve_check(sieve, err) ? (size_t)(to - events) : 0;
}

size_t sieve_keep(struct sieve *sieve, const struct time_range *range, runnel_event *events, size_t count,
                  runnel_error *err)
{
    if (count && range_is_bounded(range))
        count = keep_times(range, events, count);
    return count && selection_sifts(sieve->selection) ? keep_wanted(sieve, events, count, err) : count;
}

void sieve_forget(struct sieve *sieve)
{
    array_free(&sieve->verdicts);
    arena_reset(&sieve->arena);
}

void sieve_free(struct sieve *sieve)
{
    array_free(&sieve->verdicts);
    arena_free(&sieve->arena);
    field_access_free(&sieve->evaluator.access);
    buffer_free(&sieve->evaluator.other_text);
}
