#include "analysis/open_spans.h"

#include <stdlib.h>

bool span_stack_grow(struct span_stack *stack)
{
    uint32_t capacity = stack->capacity ? stack->capacity * 2 : 1;
    struct open_span *items = realloc(stack->items, capacity * sizeof *items);
    if (items)
        *stack = (struct span_stack){ items, stack->count, capacity };
    return items != NULL;
}

/* Rules differ in their address, which also differs between runs, so a trace cannot make its keys collide. */
static uint64_t hash_of(const struct span_rule *rule, const char *key, size_t size)
{
    uint64_t hash = (uintptr_t)rule + size;
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        memcpy(&word, key + done, MIN(size - done, 8));
        struct wide product = wide_product(hash ^ word, UINT64_C(0x9E3779B97F4A7C15));
        hash = product.high ^ product.low;
    }
    return hash;
}

static struct keyed_span **bucket_of(const struct keyed_spans *spans, uint64_t hash)
{
    return &spans->buckets[hash & (spans->bucket_count - 1)];
}

static void link_into_bucket(struct keyed_spans *spans, struct keyed_span *span)
{
    struct keyed_span **bucket = bucket_of(spans, span->hash);
    span->next_alike = *bucket;
    span->link = bucket;
    if (*bucket)
        (*bucket)->link = &span->next_alike;
    *bucket = span;
}

static bool grow(struct keyed_spans *spans)
{
    size_t count = spans->bucket_count ? spans->bucket_count * 2 : 64;
    struct keyed_span **buckets = calloc(count, sizeof(struct keyed_span *));
    if (!buckets)
        return false;
    free((void *)spans->buckets);
    spans->buckets = buckets;
    spans->bucket_count = count;
    for (struct keyed_span *span = spans->oldest; span; span = span->newer)
        link_into_bucket(spans, span);
    return true;
}

struct keyed_span *keyed_spans_add(struct keyed_spans *spans, const struct span_part *part, const void *key,
                                   size_t key_size)
{
    struct keyed_span *span =
        spans->count < spans->bucket_count || grow(spans) ? malloc(sizeof *span + key_size) : NULL;
    if (!span)
        return NULL;
    *span = (struct keyed_span){ .span.part = part,
                                 .older = spans->newest,
                                 .hash = hash_of(part->rule, key, key_size),
                                 .key_size = key_size };
    memcpy(span->key, key, key_size);
    *(spans->newest ? &spans->newest->newer : &spans->oldest) = span;
    spans->newest = span;
    spans->count++;
    link_into_bucket(spans, span);
    return span;
}

struct keyed_span *keyed_spans_find(const struct keyed_spans *spans, const struct span_rule *rule,
                                    const void *key, size_t key_size)
{
    struct keyed_span *span = spans->count ? *bucket_of(spans, hash_of(rule, key, key_size)) : NULL;
    while (span && (span->span.part->rule != rule || span->key_size != key_size ||
                    memcmp(span->key, key, key_size) != 0))
        span = span->next_alike;
    return span;
}

void keyed_spans_remove(struct keyed_spans *spans, struct keyed_span *span)
{
    *span->link = span->next_alike;
    if (span->next_alike)
        span->next_alike->link = span->link;
    *(span->older ? &span->older->newer : &spans->oldest) = span->newer;
    *(span->newer ? &span->newer->older : &spans->newest) = span->older;
    spans->count--;
    free(span);
}

void keyed_spans_free(struct keyed_spans *spans)
{
    for (struct keyed_span *span = spans->oldest, *next; span; span = next) {
        next = span->newer;
        free(span);
    }
    free((void *)spans->buckets);
    *spans = (struct keyed_spans){ 0 };
}
