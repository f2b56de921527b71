#include "analysis/latency.h"

#include "base/suggest.h"

#include <stdlib.h>

static int slowest_first(const void *a, const void *b)
{
    const struct slow_span *x = a, *y = b;
    if (x->duration != y->duration)
        return x->duration > y->duration ? -1 : 1;
    return COMPARE(x->serial, y->serial);
}

/* Candidates gather until there are twice as many as wanted; then the quicker half goes. */
static void trim_slowest(struct latency *latency)
{
    latency->slowest = latency->candidates.items;
    if (!latency->slowest_count)
        return;
    qsort(latency->slowest, latency->slowest_count, sizeof *latency->slowest, slowest_first);
    if (latency->slowest_count >= latency->most_slowest) {
        latency->slowest_count = latency->most_slowest;
        latency->least_slow = add_saturating(latency->slowest[latency->slowest_count - 1].duration, 1);
    }
}

static bool note_slow(struct latency *latency, const struct open_span *span, uint64_t duration)
{
    struct slow_span *slot = ARRAY_AT(&latency->candidates, struct slow_span, latency->slowest_count);
    if (!slot)
        return false;
    *slot = (struct slow_span){ span->name->text, span->begin, duration, latency->serial++, span->actor.who };
    if (++latency->slowest_count / 2 >= latency->most_slowest)
        trim_slowest(latency);
    return true;
}

static void name_row(const struct latency *latency, struct latency_row *row, const char *name)
{
    row->name = name;
    row->is_wanted = !latency->pattern_count;
    for (size_t i = 0; i < latency->pattern_count; i++)
        row->is_wanted |= name_matches(name, latency->patterns[i]);
}

static void count_span(void *context, const struct open_span *span, const struct span_end *end,
                       runnel_error *err)
{
    struct latency *latency = context;
    uint64_t duration = (uint64_t)end->event->time - (uint64_t)span->begin;
    struct latency_row *row = ARRAY_AT(&latency->by_name, struct latency_row, span->name->index);
    if (row && !row->name)
        name_row(latency, row, span->name->text);
    if (row && (!row->is_wanted || !end->is_selected))
        return;
    if (!row || !durations_add(&row->durations, duration) ||
        (duration >= latency->least_slow && latency->most_slowest && !note_slow(latency, span, duration)))
        fail_memory(err);
}

bool latency_init(struct latency *latency, runnel_reader *reader, runnel_error *err)
{
    return pairer_init(&latency->pairer, reader, &(struct span_listener){ latency, .ended = count_span },
                       err);
}

static bool check_pattern(const struct latency *latency, const char *pattern, runnel_error *err)
{
    const struct latency_row *rows = latency->by_name.items;
    struct suggestion suggestion = { .typed = pattern };
    for (size_t i = 0; i < latency->by_name.capacity; i++)
        if (rows[i].name && name_matches(rows[i].name, pattern))
            return true;
    for (size_t i = 0; i < latency->by_name.capacity; i++) {
        const char *colon = rows[i].name ? strchr(rows[i].name, ':') : NULL;
        if (colon && strcmp(colon + 1, pattern) == 0)
            return fail(err, RUNNEL_NOT_FOUND, "no span is named \"%s\"; did you mean \"%s\"?", pattern,
                        rows[i].name);
        if (rows[i].name)
            suggest(&suggestion, rows[i].name);
    }
    return fail(err, RUNNEL_NOT_FOUND, "no span is named \"%s\"%s", pattern, suggestion_hint(&suggestion));
}

static int largest_first(const void *a, const void *b)
{
    const struct latency_row *x = a, *y = b;
    if (!x->durations.count || !y->durations.count)
        return !x->durations.count - !y->durations.count;
    if (x->durations.total != y->durations.total)
        return x->durations.total > y->durations.total ? -1 : 1;
    return strcmp(x->name, y->name);
}

bool latency_measure(struct latency *latency, runnel_error *err)
{
    while (!failed(err) && pairer_step(&latency->pairer, err))
        continue;
    for (size_t i = 0; i < latency->pattern_count && !failed(err); i++)
        check_pattern(latency, latency->patterns[i], err);
    if (failed(err))
        return false;
    trim_slowest(latency);
    latency->rows = latency->by_name.items;
    if (latency->rows)
        qsort(latency->rows, latency->by_name.capacity, sizeof *latency->rows, largest_first);
    while (latency->rows && latency->row_count < latency->by_name.capacity &&
           latency->rows[latency->row_count].durations.count)
        latency->row_count++;
    return true;
}

void latency_free(struct latency *latency)
{
    pairer_free(&latency->pairer);
    for (size_t i = 0; i < latency->by_name.capacity; i++)
        durations_free(&((struct latency_row *)latency->by_name.items)[i].durations);
    array_free(&latency->by_name);
    array_free(&latency->candidates);
}
