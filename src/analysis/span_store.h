/* Spans that have begun: a stack for each thread or CPU, and a table for those that pair by a key. */
#ifndef ANALYSIS_SPAN_STORE_H
#define ANALYSIS_SPAN_STORE_H

#include "analysis/span_actions.h"

/* Past these, the oldest are discarded. */
enum { MOST_NESTED_SPANS = 1 << 14, MOST_KEYED_SPANS = 1 << 20 };

struct open_span {
    const struct span_action *action;
    const struct span_name *name;
    int64_t begin;
    uint64_t key;            /* On a stack, its key; in the table, the place of its begin. */
    uint64_t child_time;     /* Of the spans that have ended directly inside it. */
    uint64_t same_name_time; /* Of those at any depth that have its name, and were counted in its total. */
    uint64_t names_below;    /* A bit for each name below it on its stack; several names share a bit. */
    runnel_thread who;       /* At the begin, like the next three. */
    struct thread *thread;
    const struct cpu *cpu;
    const struct stream_state *stream;
    char *fields;                    /* The begin's payload as JSON, if that is wanted; the span owns it. */
    struct stack_node *node;         /* For a listener that builds stacks; see `steady_count`. */
    const runnel_event *begin_event; /* It lasts only for its run of events. */
    uint32_t depth, boot;
    bool has_key;
    bool is_selected; /* Its begin passes the query's patterns and filters. */
    bool is_early;    /* It began before the query's range. */
    bool has_twin;    /* A second event has recorded the same begin. */
};

/* It grows from one item, since most of a trace's many threads never need a second. */
struct span_stack {
    struct open_span *items;
    uint32_t count, capacity;
    bool awaits_twin_end; /* The second record of an end that has just come. */

    /* For a listener that builds stacks, which sets them. */
    bool has_changed;
    uint32_t steady_count; /* So many of the lowest spans have not moved since it gave them their nodes. */
    int64_t last_change;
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
    stack->steady_count = MIN(stack->steady_count, first);
    if (first < stack->count)
        memmove(stack->items + first, stack->items + first + count,
                (stack->count - first) * sizeof *stack->items);
}

static inline uint64_t span_name_bit(const struct span_name *name)
{
    return UINT64_C(1) << name->index % 64;
}

/* A keyed span can be found among those of its key, and among those of its key and its process. */
enum key_index { BY_KEY, BY_KEY_AND_PROCESS, KEY_INDEXES };

struct keyed_span {
    struct open_span span;
    struct keyed_span *next_alike[KEY_INDEXES], **link[KEY_INDEXES]; /* A bucket runs from newer to older. */
    struct keyed_span *older, *newer;
    uint64_t hash;
    size_t key_size;
    char key[];
};

/* A zeroed table is empty. */
struct keyed_spans {
    struct keyed_span **buckets[KEY_INDEXES], *oldest, *newest;
    size_t count, bucket_count;
    bool has_process_index; /* It is built only once two processes have had the same key. */
};

/* Takes over what the span owns, unless it fails for lack of memory. */
bool keyed_spans_add(struct keyed_spans *spans, const struct open_span *span, const void *key,
                     size_t key_size);

/* The newest of that family and key, or NULL. */
struct keyed_span *keyed_spans_find(const struct keyed_spans *spans, const struct span_family *family,
                                    const void *key, size_t key_size);

/* The newest that is like `alike` and of that process. NULL if there is none, or with `err` set. */
struct keyed_span *keyed_spans_find_of_process(struct keyed_spans *spans, const struct keyed_span *alike,
                                               int64_t upid, runnel_error *err);

/* These two leave the fields of the spans to the caller. */
void keyed_spans_remove(struct keyed_spans *spans, struct keyed_span *span);
void keyed_spans_free(struct keyed_spans *spans);

#endif
