/* A short sorted list of keys in vector registers. Putting one key in and taking the least out costs a few
 * instructions that do not wait for each other, whereas each match in a tree of losers waits for the one
 * below. */
#ifndef TRACE_KEY_LIST_PRIVATE_H
#define TRACE_KEY_LIST_PRIVATE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { KEYS_IN_VECTOR = 8, KEY_LIST_VECTORS = 4, KEY_LIST_ROOM = KEYS_IN_VECTOR * KEY_LIST_VECTORS };

typedef uint64_t key_vector __attribute__((vector_size(KEYS_IN_VECTOR * sizeof(uint64_t))));

/* In ascending order, and filled up with UINT64_MAX. Each call is told how many vectors are in use. */
struct key_list {
    key_vector vectors[KEY_LIST_VECTORS];
};

#ifdef __x86_64__
#include <immintrin.h>

#define FOR_KEY_LIST __attribute__((target("avx512f,bmi2")))

static inline bool key_list_is_supported(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("bmi2");
}

/* Adds a key, and removes and returns the least. Each place keeps its key, or gets the new one, or that of
 * the next. */
static FOR_KEY_LIST ALWAYS_INLINE uint64_t key_list_exchange(struct key_list *list, uint64_t key,
                                                             unsigned vectors)
{
    const uint64_t first = list->vectors[0][0];
    const __m512i added = _mm512_set1_epi64((long long)key);
#pragma GCC unroll 8
    for (unsigned i = 0; i < KEY_LIST_VECTORS; i++) {
        if (i >= vectors)
            break;
        const __m512i own = (__m512i)list->vectors[i],
                      after = i + 1 < vectors ? (__m512i)list->vectors[i + 1] : _mm512_set1_epi64(-1);
        list->vectors[i] =
            (key_vector)_mm512_min_epu64(_mm512_max_epu64(own, added), _mm512_alignr_epi64(after, own, 1));
    }
    return MIN(first, key);
}
#else
#define FOR_KEY_LIST

/* Without such vectors, a tree is faster. */
static inline bool key_list_is_supported(void)
{
    return false;
}

static inline uint64_t key_list_exchange(struct key_list *list, uint64_t key, unsigned vectors)
{
    const uint64_t first = list->vectors[0][0];
    for (unsigned i = 0, count = vectors * KEYS_IN_VECTOR; i < count; i++) {
        const uint64_t own = list->vectors[i / KEYS_IN_VECTOR][i % KEYS_IN_VECTOR];
        const uint64_t after =
            i + 1 < count ? list->vectors[(i + 1) / KEYS_IN_VECTOR][(i + 1) % KEYS_IN_VECTOR] : UINT64_MAX;
        list->vectors[i / KEYS_IN_VECTOR][i % KEYS_IN_VECTOR] = MIN(MAX(own, key), after);
    }
    return MIN(first, key);
}
#endif

static FOR_KEY_LIST ALWAYS_INLINE void key_list_load(struct key_list *list, const uint64_t *keys,
                                                     unsigned vectors)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < KEY_LIST_VECTORS; i++)
        if (i < vectors)
            memcpy(&list->vectors[i], keys + i * KEYS_IN_VECTOR, sizeof(key_vector));
}

static FOR_KEY_LIST ALWAYS_INLINE void key_list_store(const struct key_list *list, uint64_t *keys,
                                                      unsigned vectors)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < KEY_LIST_VECTORS; i++)
        if (i < vectors)
            memcpy(keys + i * KEYS_IN_VECTOR, &list->vectors[i], sizeof(key_vector));
}

/* key_list_exchange() on KEY_LIST_ROOM keys in memory. */
static FOR_KEY_LIST inline uint64_t key_list_exchange_stored(uint64_t *keys, uint64_t key)
{
    struct key_list list;
    key_list_load(&list, keys, KEY_LIST_VECTORS);
    key = key_list_exchange(&list, key, KEY_LIST_VECTORS);
    key_list_store(&list, keys, KEY_LIST_VECTORS);
    return key;
}

#endif
