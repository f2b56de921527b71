/* An expression, bound to the fields of one class. Where a field is absent its comparisons are neither true
 * nor false, as in SQL. */
#ifndef TRACE_FILTER_FILTER_H
#define TRACE_FILTER_FILTER_H

#include "ctf/decode/probe.h"
#include "system/conventions.h"
#include "trace/filter/expression.h"

#include <runnel/query.h>

struct term {
    enum operation operation;
    const struct term *left, *right;
    struct scalar literal;
    struct probe probe;            /* DO_FIELD and DO_WITHIN. */
    const struct path_step *steps; /* What is left of the path, past the probe. */
    size_t step_count;
    uint64_t low, span;               /* DO_WITHIN: from `low` to `low + span`, wrapping. */
    const struct expression *pattern; /* DO_MATCH: for the text or the labels of `left`. */
    enum thread_part part;            /* DO_THREAD. */
    const struct env_entry *entry;    /* DO_ENVIRONMENT: see event_env_entry(). */
};

/* A test that takes one load and no branch: whether some bits of an event's body are in a range. */
struct guard {
    uint64_t mask, sign, low, span;
    uint32_t offset;
};

#define GUARD_OPEN ((struct guard){ 0 })
#define GUARD_SHUT ((struct guard){ .low = 1 })

static ALWAYS_INLINE bool guard_passes(const struct guard *guard, const runnel_event *event)
{
    uint64_t position = event->body + guard->offset;
    uint64_t bits = load_from_bit(event->packet->base, position) & guard->mask;
    return (bits ^ guard->sign) - guard->low <= guard->span;
}

static inline bool guard_is_shut(const struct guard *guard)
{
    return !guard->mask && guard->low;
}

/* It holds for an event that passes the guard, and for which the rest, if there is any, is true. */
struct filter {
    struct guard guard;
    const struct term *rest;
};

/* Makes the filter ask for the expression too. With `has_threads`, the parts of a thread that the class lacks
 * come from the system. With no `plan`, every field is absent. */
bool filter_narrow(struct filter *filter, struct arena *arena, const struct expression *expression,
                   const struct plan *plan, bool has_threads, runnel_error *err);

/* The field that a path starts at, or NULL. */
const struct field_class *path_start(const struct expression *field, const struct event_class *cls);

/* One thread's. A zeroed one is ready. */
struct evaluator {
    struct field_access access;
    struct buffer other_text;
    const runnel_event *event;
    const runnel_thread *thread;
};

/* From run.c. */
struct scalar scalar_from_entry(const struct env_entry *entry);
struct scalar term_value(const struct term *term, struct evaluator *evaluator);
bool term_is_true(const struct term *term, struct evaluator *evaluator);
void evaluator_free(struct evaluator *evaluator);

/* For an event that has passed the guard. */
static ALWAYS_INLINE bool filter_rest_holds(const struct filter *filter, struct evaluator *evaluator,
                                            const runnel_event *event, const runnel_thread *thread)
{
    evaluator->event = event;
    evaluator->thread = thread;
    return !filter->rest || term_is_true(filter->rest, evaluator);
}

static ALWAYS_INLINE bool filter_holds(const struct filter *filter, struct evaluator *evaluator,
                                       const runnel_event *event, const runnel_thread *thread)
{
    bool passes = guard_passes(&filter->guard, event);
    if (!(passes & (filter->rest != NULL)))
        return passes;
    return filter_rest_holds(filter, evaluator, event, thread);
}

/* The rest is from check.c. */

/* Fails where no class has a field or a label, or where no types could fit. Only the classes that match
 * `events` count, unless that is NULL. */
bool filter_check(const struct expression *expression, const struct catalog *catalog, const char *events,
                  const struct vocabulary *user_rules, const struct source_text *source, runnel_error *err);

/* The parts of a thread that it asks for, a bit for each. It may be NULL. */
unsigned filter_thread_parts(const struct expression *expression);

/* Whether some event can tell that part of its thread. */
bool catalog_tells(const struct catalog *catalog, const struct vocabulary *user_rules, enum thread_part part,
                   runnel_error *err);

#endif
