#include "reader/select.h"

#include "base/suggest.h"

#include <fnmatch.h>

enum verdict { UNDECIDED, DROPPED, KEPT };

bool class_matches(const struct event_class *cls, const char *pattern)
{
    const char *name = cls->identity.name ? cls->identity.name : "";
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool pattern_check(const struct catalog *catalog, const char *pattern, runnel_error *err)
{
    struct suggestion suggestion = { .typed = pattern };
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
    const char **slot =
        copy ? ARENA_APPEND(&selection->arena, const char *, selection->patterns, selection->pattern_count, err)
             : NULL;
    if (slot)
        *slot = copy;
    return slot != NULL;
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
    return selection->pattern_count != 0;
}

bool selection_needs_order(const struct selection *selection)
{
    return selection->limit != UINT64_MAX;
}

void selection_free(struct selection *selection)
{
    arena_free(&selection->arena);
}

static bool is_within(const struct time_range *range, const runnel_event *event)
{
    struct wide time = event_wide_time(event);
    return event->time != TIME_NONE && !wide_less(time, range->begin) && !wide_less(range->end, time);
}

/* The times of a batch never decrease. */
static size_t keep_times(const struct time_range *range, runnel_event *events, size_t count)
{
    if (is_within(range, events) && is_within(range, events + count - 1))
        return count;
    if (wide_less(event_wide_time(events + count - 1), range->begin) ||
        wide_less(range->end, event_wide_time(events)))
        return 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (is_within(range, &events[i]))
            events[kept++] = events[i];
    return kept;
}

static size_t keep_classes(struct sieve *sieve, runnel_event *events, size_t count, runnel_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct plan *plan = events[i].plan;
        uint8_t *verdict = TABLE_AT(&sieve->verdicts, uint8_t, plan->number);
        if (!verdict)
            return fail_memory(err);
        if (UNLIKELY(*verdict == UNDECIDED))
            *verdict = selection_wants_class(sieve->selection, plan->cls) ? KEPT : DROPPED;
        events[kept] = events[i];
        kept += *verdict == KEPT;
    }
    return kept;
}

size_t sieve_keep(struct sieve *sieve, const struct time_range *range, runnel_event *events, size_t count,
                  runnel_error *err)
{
    if (count && range_is_bounded(range))
        count = keep_times(range, events, count);
    return selection_sifts(sieve->selection) ? keep_classes(sieve, events, count, err) : count;
}

void sieve_free(struct sieve *sieve)
{
    table_free(&sieve->verdicts);
}
