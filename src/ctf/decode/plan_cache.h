/* What a consumer of events works out once for each class, kept by the number of the class's plan. */
#ifndef CTF_DECODE_PLAN_CACHE_H
#define CTF_DECODE_PLAN_CACHE_H

#include "base/array.h"
#include "ctf/decode/plan.h"

/* Start with a zeroed one. Its entries are of one type, and start zeroed, which must mean "not worked out".
 * Plans are numbered by their walker, so a cache serves the events of one walker only. */
struct plan_cache {
    struct array entries;
};

/* The plan's entry, for filling in. NULL for lack of memory. Other entries may move. */
#define PLAN_CACHE_ADD(cache, type, plan) ARRAY_AT(&(cache)->entries, type, (plan)->number)

/* Whether the plan has an entry, if only a zeroed one. */
static ALWAYS_INLINE bool plan_cache_has(const struct plan_cache *cache, const struct plan *plan)
{
    return LIKELY(plan->number < cache->entries.capacity);
}

/* For hot paths: the entry of a plan that has one. */
#define PLAN_CACHE_GET(cache, type, plan) ((type const *)(cache)->entries.items + (plan)->number)

/* The same three, for a cache of what depends on names and fields alone, and not on a trace's environment or
 * clocks. Classes that share their fields then have one entry, however many traces there are. */
#define SHARED_CACHE_ADD(cache, type, plan) ARRAY_AT(&(cache)->entries, type, (plan)->shared_number)

static ALWAYS_INLINE bool shared_cache_has(const struct plan_cache *cache, const struct plan *plan)
{
    return LIKELY(plan->shared_number < cache->entries.capacity);
}

#define SHARED_CACHE_GET(cache, type, plan) ((type const *)(cache)->entries.items + (plan)->shared_number)

static inline void plan_cache_free(struct plan_cache *cache)
{
    array_free(&cache->entries);
}

#endif
