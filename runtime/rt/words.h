/* Reading and writing the numbers of layout.h. A store is seen only after all that came before it. */
#ifndef RT_WORDS_H
#define RT_WORDS_H

#include "rt/layout.h"

#include <stdbool.h>

static inline uint32_t little_endian(uint32_t value)
{
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap32(value) : value;
}

static inline uint32_t le32_get(const le32 *from)
{
    return little_endian(__atomic_load_n(&from->little, __ATOMIC_ACQUIRE));
}

static inline void le32_set(le32 *to, uint32_t value)
{
    __atomic_store_n(&to->little, little_endian(value), __ATOMIC_RELEASE);
}

static inline bool le32_replace(le32 *to, uint32_t old, uint32_t value)
{
    old = little_endian(old);
    return __atomic_compare_exchange_n(&to->little, &old, little_endian(value), false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

/* Of a count that is growing, this may give too little, but never too much. */
static inline uint64_t le64_get(const le64 *from)
{
    uint64_t high = le32_get(&from->high);
    return high << 32 | le32_get(&from->low);
}

static inline void le64_set(le64 *to, uint64_t value)
{
    le32_set(&to->low, (uint32_t)value);
    le32_set(&to->high, (uint32_t)(value >> 32));
}

/* Any number of threads may count at once. */
static inline void le64_increment(le64 *count)
{
    uint32_t low;
    do
        low = le32_get(&count->low);
    while (!le32_replace(&count->low, low, low + 1));
    if (low == UINT32_MAX)
        le32_set(&count->high, le32_get(&count->high) + 1);
}

/* Orders plain copies of events against the words around them. ThreadSanitizer refuses fences. */
static inline void fence(void)
{
#ifdef __SANITIZE_THREAD__
    __atomic_signal_fence(__ATOMIC_ACQ_REL);
#else
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
}

#endif
