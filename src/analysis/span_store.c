#include "analysis/span_store.h"

#include "base/bits.h"

#include <stdlib.h>

bool span_stack_grow(struct span_stack *stack)
{
    uint32_t capacity = stack->capacity ? stack->capacity * 2 : 1;
    struct open_span *items = realloc(stack->items, capacity * sizeof *items);
    if (!items)
        return false;
    stack->items = items;
    stack->capacity = capacity;
    return true;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    struct wide product = wide_product(hash ^ word, HASH_MULTIPLIER);
    return product.high ^ product.low;
}

/* A family's address differs between runs, so a trace cannot make its keys collide. */
static uint64_t hash_of(const struct span_family *family, const char *key, size_t size)
{
    uint64_t hash = (uintptr_t)family + size;
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        memcpy(&word, key + done, MIN(size - done, 8));
        hash = mix(hash, word);
    }
    return hash;
}

static struct keyed_span **bucket_of(const struct keyed_spans *spans, enum key_index index, uint64_t hash,
                                     int64_t upid)
{
    return &spans->buckets[index]
                          [(index == BY_KEY ? hash : mix(hash, (uint64_t)upid)) & (spans->bucket_count - 1)];
}

static unsigned index_count(const struct keyed_spans *spans)
{
    return spans->has_process_index ? KEY_INDEXES : 1;
}

static void link_into_buckets(struct keyed_spans *spans, struct keyed_span *span)
{
    for (enum key_index index = 0; index < index_count(spans); index++) {
        struct keyed_span **bucket = bucket_of(spans, index, span->hash, span->span.who.upid);
        span->next_alike[index] = *bucket;
        span->link[index] = bucket;
        if (*bucket)
            (*bucket)->link[index] = &span->next_alike[index];
        *bucket = span;
    }
}

/* The indexes share one allocation. */
static bool rebuild(struct keyed_spans *spans, size_t bucket_count, bool has_process_index)
{
    struct keyed_span **buckets =
        calloc(bucket_count, (has_process_index ? 2 : 1) * sizeof(struct keyed_span *));
    if (!buckets)
        return false;
    free((void *)spans->buckets[BY_KEY]);
    spans->buckets[BY_KEY] = buckets;
    spans->buckets[BY_KEY_AND_PROCESS] = buckets + bucket_count;
    spans->bucket_count = bucket_count;
    spans->has_process_index = has_process_index;
    for (struct keyed_span *span = spans->oldest; span; span = span->newer)
        link_into_buckets(spans, span);
    return true;
}

bool keyed_spans_add(struct keyed_spans *spans, const struct open_span *span, const void *key,
                     size_t key_size)
{
    bool has_room =
        spans->count < spans->bucket_count ||
        rebuild(spans, spans->bucket_count ? spans->bucket_count * 2 : 64, spans->has_process_index);
    struct keyed_span *keyed = has_room ? malloc(sizeof *keyed + key_size) : NULL;
    if (!keyed)
        return false;
    keyed->span = *span;
    keyed->older = spans->newest;
    keyed->newer = NULL;
    keyed->hash = hash_of(span->action->family_id, key, key_size);
    keyed->key_size = key_size;
    memcpy(keyed->key, key, key_size);
    *(spans->newest ? &spans->newest->newer : &spans->oldest) = keyed;
    spans->newest = keyed;
    spans->count++;
    link_into_buckets(spans, keyed);
    return true;
}

static bool has_key(const struct keyed_span *span, const struct span_family *family, const void *key,
                    size_t key_size)
{
    return span->span.action->family_id == family && span->key_size == key_size &&
           memcmp(span->key, key, key_size) == 0;
}

struct keyed_span *keyed_spans_find(const struct keyed_spans *spans, const struct span_family *family,
                                    const void *key, size_t key_size)
{
    struct keyed_span *span =
        spans->count ? *bucket_of(spans, BY_KEY, hash_of(family, key, key_size), 0) : NULL;
    while (span && !has_key(span, family, key, key_size))
        span = span->next_alike[BY_KEY];
    return span;
}

struct keyed_span *keyed_spans_find_of_process(struct keyed_spans *spans, const struct keyed_span *alike,
                                               int64_t upid, runnel_error *err)
{
    if (!spans->has_process_index && !rebuild(spans, spans->bucket_count, true)) {
        fail_memory(err);
        return NULL;
    }
    struct keyed_span *span = *bucket_of(spans, BY_KEY_AND_PROCESS, alike->hash, upid);
    while (span && (span->span.who.upid != upid ||
                    !has_key(span, alike->span.action->family_id, alike->key, alike->key_size)))
        span = span->next_alike[BY_KEY_AND_PROCESS];
    return span;
}

void keyed_spans_remove(struct keyed_spans *spans, struct keyed_span *span)
{
    for (enum key_index index = 0; index < index_count(spans); index++) {
        *span->link[index] = span->next_alike[index];
        if (span->next_alike[index])
            span->next_alike[index]->link[index] = span->link[index];
    }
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
    free((void *)spans->buckets[BY_KEY]);
    *spans = (struct keyed_spans){ 0 };
}
