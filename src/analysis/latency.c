#include "analysis/latency.h"

#include "base/pattern.h"
#include "base/suggest.h"

#include <stdlib.h>

static int longest_first(const void *a, const void *b)
{
    const struct slow_span *x = a, *y = b;
    if (x->duration != y->duration)
        return x->duration > y->duration ? -1 : 1;
    return COMPARE(x->serial, y->serial);
}

/* Candidates gather until there are twice as many as wanted; then the shorter half goes. */
static void trim(struct longest_spans *longest, size_t most)
{
    longest->items = longest->candidates.items;
    if (!longest->count)
        return;
    qsort(longest->items, longest->count, sizeof *longest->items, longest_first);
    if (longest->count >= most) {
        longest->count = most;
        longest->least = add_saturating(longest->items[most - 1].duration, 1);
    }
}

static bool add_candidate(struct longest_spans *longest, size_t most, const struct open_span *span,
                          uint64_t duration)
{
    struct slow_span *slot = ARRAY_AT(&longest->candidates, struct slow_span, longest->count);
    if (!slot)
        return false;
    *slot = (struct slow_span){ span->name->text, span->begin, duration, longest->serial++, span->who };
    if (++longest->count / 2 >= most)
        trim(longest, most);
    return true;
}

static ALWAYS_INLINE bool offer(struct longest_spans *longest, size_t most, const struct open_span *span,
                                uint64_t duration)
{
    return duration < longest->least || !most || add_candidate(longest, most, span, duration);
}

static void name_row(const struct latency *latency, struct latency_row *row, const char *name)
{
    row->name = name;
    row->is_wanted = !latency->pattern_count;
    for (size_t i = 0; i < latency->pattern_count; i++)
        row->is_wanted |= name_matches(name, latency->patterns[i]);
}

/* NULL if the name is not wanted, or with `err` set. */
static ALWAYS_INLINE struct latency_row *row_of(struct latency *latency, const struct open_span *span,
                                                runnel_error *err)
{
    struct latency_row *row = ARRAY_AT(&latency->by_name, struct latency_row, span->name->index);
    if (!row)
        fail_memory(err);
    else if (!row->name)
        name_row(latency, row, span->name->text);
    return row && row->is_wanted ? row : NULL;
}

static ALWAYS_INLINE void add_to_row(struct latency *latency, struct latency_row *row,
                                     const struct open_span *span, const struct span_end *end,
                                     runnel_error *err)
{
    uint64_t duration = (uint64_t)end->time - (uint64_t)span->begin;
    row->total = add_saturating(row->total, duration - MIN(span->same_name_time, duration));
    row->self = add_saturating(row->self, end->self);
    if (!durations_add(&row->durations, duration) ||
        !offer(&latency->slowest, latency->most_slowest, span, duration))
        fail_memory(err);
}

static void count_whole(void *latency, const struct open_span *span, const struct span_end *end,
                        runnel_error *err)
{
    struct latency_row *row = row_of(latency, span, err);
    if (row)
        add_to_row(latency, row, span, end, err);
}

static char *note_begin(void *context, const runnel_event *event, runnel_error *err)
{
    return span_grouper_note(&((struct latency *)context)->grouper, event, err);
}

static void count_in_group(void *context, const struct open_span *span, const struct span_end *end,
                           runnel_error *err)
{
    struct latency *latency = context;
    int64_t bytes;
    if (!row_of(latency, span, err))
        return;
    const struct span_group *group = span_grouper_find(&latency->grouper, span, end->event, &bytes, err);
    if (!group) {
        latency->ungrouped_count++;
        return;
    }
    struct latency_row *row = ARRAY_AT(&latency->by_group, struct latency_row, group->index);
    if (!row) {
        fail_memory(err);
        return;
    }
    row->name = span->name->text;
    row->group = group;
    row->has_bytes |= bytes >= 0;
    row->bytes = add_saturating(row->bytes, (uint64_t)MAX(bytes, 0));
    add_to_row(latency, row, span, end, err);
}

static void count_open(void *context, const struct open_span *span, const struct span_end *end,
                       runnel_error *err)
{
    struct latency *latency = context;
    if (!row_of(latency, span, err))
        return;
    latency->open_count++;
    if (end->time != TIME_NONE && !offer(&latency->longest_open, latency->most_slowest, span,
                                         (uint64_t)end->time - (uint64_t)span->begin))
        fail_memory(err);
}

/* A span of a name that is asked for may have been left out by the query, which is no mistake in the name. */
static void name_all_rows(struct latency *latency, runnel_error *err)
{
    const struct span_names *names = &latency->pairer.actions.names;
    for (size_t i = 0; i < names->count && !failed(err); i++)
        row_of(latency, &(struct open_span){ .name = names->list[i] }, err);
}

static bool has_name(const struct latency *latency, const char *pattern)
{
    const struct latency_row *rows = latency->by_name.items;
    for (size_t i = 0; i < latency->by_name.capacity; i++)
        if (rows[i].name && name_matches(rows[i].name, pattern))
            return true;
    return false;
}

static bool check_pattern(const struct latency *latency, const char *pattern, runnel_error *err)
{
    const struct latency_row *rows = latency->by_name.items;
    struct suggestion suggestion = { .typed = pattern };
    if (latency->is_baseline || has_name(latency, pattern) ||
        (latency->baseline && has_name(latency->baseline, pattern)))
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

int latency_rows_compare_names(const struct latency_row *a, const struct latency_row *b)
{
    int order = strcmp(a->name, b->name);
    if (order || !a->group || !b->group)
        return order;
    order = strcmp(a->group->value, b->group->value);
    return order ? order : COMPARE(a->group->is_text, b->group->is_text);
}

static int largest_first(const void *a, const void *b)
{
    const struct latency_row *x = a, *y = b;
    if (!x->durations.count || !y->durations.count)
        return !x->durations.count - !y->durations.count;
    if (x->total != y->total)
        return x->total > y->total ? -1 : 1;
    return latency_rows_compare_names(x, y);
}

bool latency_measure(struct latency *latency, struct pass *pass, runnel_error *err)
{
    bool is_grouped = latency->grouper.field != NULL;
    const struct span_listener listener = { latency, is_grouped ? count_in_group : count_whole,
                                            .open = count_open, .note_begin = note_begin,
                                            .wants_fields = is_grouped };
    const struct array *rows = is_grouped ? &latency->by_group : &latency->by_name;
    if (is_grouped && !span_grouper_check(&latency->grouper, pass_trace(pass), err))
        return false;
    if (pairer_begin(&latency->pairer, pass, &listener, err) && pass_run(pass, err) && latency->pattern_count)
        name_all_rows(latency, err);
    for (size_t i = 0; i < latency->pattern_count && !failed(err); i++)
        check_pattern(latency, latency->patterns[i], err);
    if (failed(err))
        return false;
    trim(&latency->slowest, latency->most_slowest);
    trim(&latency->longest_open, latency->most_slowest);
    latency->rows = rows->items;
    if (latency->rows)
        qsort(latency->rows, rows->capacity, sizeof *latency->rows, largest_first);
    while (latency->rows && latency->row_count < rows->capacity &&
           latency->rows[latency->row_count].durations.count)
        latency->row_count++;
    return true;
}

static void free_rows(struct array *rows)
{
    for (size_t i = 0; i < rows->capacity; i++)
        durations_free(&((struct latency_row *)rows->items)[i].durations);
    array_free(rows);
}

void latency_free(struct latency *latency)
{
    pairer_free(&latency->pairer);
    span_grouper_free(&latency->grouper);
    free_rows(&latency->by_name);
    free_rows(&latency->by_group);
    array_free(&latency->slowest.candidates);
    array_free(&latency->longest_open.candidates);
}
