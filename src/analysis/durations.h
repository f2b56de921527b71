/* The distribution of many durations, in bounded memory. The first EXACT_DURATIONS are kept as they are.
 * After that each power of two is cut in BUCKETS_PER_OCTAVE, and a percentile is its bucket's middle. */
#ifndef ANALYSIS_DURATIONS_H
#define ANALYSIS_DURATIONS_H

#include "base/array.h"
#include "base/bits.h"

enum { EXACT_DURATIONS = 4096, BUCKET_BITS = 7, BUCKETS_PER_OCTAVE = 1 << BUCKET_BITS, OCTAVES = 65 };

/* A zeroed one is empty. */
struct durations {
    uint64_t count, total, least, most; /* The total saturates. */
    struct array exact;
    uint64_t **buckets; /* For each octave that has any; NULL while `exact` is in use. */
};

static inline unsigned octave_of(uint64_t duration)
{
    return duration ? 64 - (unsigned)__builtin_clzll(duration) : 0;
}

/* How many low bits a bucket of the octave leaves out. */
static inline unsigned dropped_bits(unsigned octave)
{
    return octave > BUCKET_BITS ? octave - 1 - BUCKET_BITS : 0;
}

static inline size_t bucket_of(uint64_t duration, unsigned octave)
{
    return (size_t)(duration >> dropped_bits(octave)) & (BUCKETS_PER_OCTAVE - 1);
}

bool durations_add_slowly(struct durations *durations, uint64_t duration);

/* False for lack of memory. */
static ALWAYS_INLINE bool durations_add(struct durations *durations, uint64_t duration)
{
    const unsigned octave = octave_of(duration);
    uint64_t *buckets = durations->buckets ? durations->buckets[octave] : NULL;
    if (UNLIKELY(!buckets))
        return durations_add_slowly(durations, duration);
    buckets[bucket_of(duration, octave)]++;
    durations->count++;
    durations->least = MIN(durations->least, duration);
    durations->most = MAX(durations->most, duration);
    durations->total = add_saturating(durations->total, duration);
    return true;
}

/* The least duration that `percent` of them do not exceed. There must be some. */
uint64_t durations_percentile(struct durations *durations, unsigned percent);

/* counts[n] is how many need exactly n bits. */
void durations_by_octave(const struct durations *durations, uint64_t counts[OCTAVES]);

void durations_free(struct durations *durations);

/* The value that sorting would put at index `rank`. They are left in another order. */
uint64_t value_of_rank(uint64_t *values, size_t count, size_t rank);

#endif
