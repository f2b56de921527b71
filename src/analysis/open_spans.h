/* Spans that have begun: a stack for each thread or processor, and a table for those that pair by a key. */
#ifndef ANALYSIS_OPEN_SPANS_H
#define ANALYSIS_OPEN_SPANS_H

#include "analysis/span_rules.h"

/* Past these, the oldest are given up. */
enum { MOST_NESTED_SPANS = 1 << 14, MOST_KEYED_SPANS = 1 << 20 };

struct open_span {
    const struct span_part *part;
    const struct span_name *name;
    int64_t begin;
    uint64_t key;
    struct actor actor;
    uint32_t depth;
    bool has_key, is_selected;
    void *note; /* The listener's. */
};

/* It grows from one item, where a table starts with eight: most of a trace's many threads never need a
 * second. */
struct span_stack {
    struct open_span *items;
    uint32_t count, capacity;
};

bool span_stack_grow(struct span_stack *stack);

/* Room for one more on top; NULL for lack of memory. */
static inline struct open_span *span_stack_push(struct span_stack *stack)
{
    return stack->count < stack->capacity || span_stack_grow(stack) ? &stack->items[stack->count++] : NULL;
}

static inline void span_stack_remove(struct span_stack *stack, uint32_t first, uint32_t count)
{
    stack->count -= count;
    if (first < stack->count)
        memmove(stack->items + first, stack->items + first + count,
                (stack->count - first) * sizeof *stack->items);
}

struct keyed_span {
    struct open_span span;
    struct keyed_span *next_alike, **link; /* In its bucket, which runs from newer to older. */
    struct keyed_span *older, *newer;
    uint64_t hash;
    size_t key_size;
    char key[];
};

/* A zeroed table is empty. */
struct keyed_spans {
    struct keyed_span **buckets, *oldest, *newest;
    size_t count, bucket_count;
};

/* Its `span` is the caller's to fill, but for `part`. NULL for lack of memory. */
struct keyed_span *keyed_spans_add(struct keyed_spans *spans, const struct span_part *part, const void *key,
                                   size_t key_size);

/* The newest of that rule and key, or NULL. */
struct keyed_span *keyed_spans_find(const struct keyed_spans *spans, const struct span_rule *rule,
                                    const void *key, size_t key_size);
void keyed_spans_remove(struct keyed_spans *spans, struct keyed_span *span);
void keyed_spans_free(struct keyed_spans *spans);

#endif
