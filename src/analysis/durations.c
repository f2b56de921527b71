#include "analysis/durations.h"

#include "base/wide.h"

#include <stdlib.h>

static bool add_to_bucket(uint64_t **buckets, uint64_t duration)
{
    unsigned octave = octave_of(duration);
    if (UNLIKELY(!buckets[octave]) && !(buckets[octave] = calloc(BUCKETS_PER_OCTAVE, sizeof(uint64_t))))
        return false;
    buckets[octave][bucket_of(duration, octave)]++;
    return true;
}

static bool move_to_buckets(struct durations *durations)
{
    const uint64_t *exact = durations->exact.items;
    bool ok = (durations->buckets = calloc(OCTAVES, sizeof(uint64_t *))) != NULL;
    for (size_t i = 0; ok && i < EXACT_DURATIONS; i++)
        ok = add_to_bucket(durations->buckets, exact[i]);
    if (ok)
        array_free(&durations->exact);
    return ok;
}

static bool add_exactly(struct durations *durations, uint64_t duration)
{
    uint64_t *slot = ARRAY_AT(&durations->exact, uint64_t, (size_t)durations->count);
    if (slot)
        *slot = duration;
    return slot != NULL;
}

bool durations_add_slowly(struct durations *durations, uint64_t duration)
{
    if (durations->count == EXACT_DURATIONS && !move_to_buckets(durations))
        return false;
    if (!(durations->buckets ? add_to_bucket(durations->buckets, duration)
                             : add_exactly(durations, duration)))
        return false;
    durations->least = durations->count++ ? MIN(durations->least, duration) : duration;
    durations->most = MAX(durations->most, duration);
    durations->total = add_saturating(durations->total, duration);
    return true;
}

/* Hoare's selection. Its pivots are scattered, so that no usual pattern of values makes it slow. */
uint64_t value_of_rank(uint64_t *values, size_t count, size_t rank)
{
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, wanted = (ptrdiff_t)rank;
    for (uint64_t scatter = (uintptr_t)values; low < high;) {
        scatter = scatter * UINT64_C(6364136223846793005) + 1;
        uint64_t pivot = values[low + (ptrdiff_t)wide_product(scatter, (uint64_t)(high - low)).high];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            uint64_t held = values[left];
            values[left++] = values[right];
            values[right--] = held;
        }
        low = right < wanted ? left : low;
        high = wanted < left ? right : high;
    }
    return values[rank];
}

uint64_t durations_percentile(struct durations *durations, unsigned percent)
{
    uint64_t rank = MAX(durations->count / 100 * percent + (durations->count % 100 * percent + 99) / 100, 1);
    if (!durations->buckets)
        return value_of_rank(durations->exact.items, (size_t)durations->count, (size_t)rank - 1);
    for (unsigned octave = 0; octave < OCTAVES; octave++)
        for (uint64_t i = 0; durations->buckets[octave] && i < BUCKETS_PER_OCTAVE; i++) {
            if (rank > durations->buckets[octave][i]) {
                rank -= durations->buckets[octave][i];
                continue;
            }
            unsigned dropped = dropped_bits(octave);
            uint64_t first = (octave > BUCKET_BITS ? i + BUCKETS_PER_OCTAVE : i) << dropped;
            return MIN(MAX(first + (UINT64_C(1) << dropped >> 1), durations->least), durations->most);
        }
    return durations->most;
}

void durations_by_octave(const struct durations *durations, uint64_t counts[OCTAVES])
{
    const uint64_t *exact = durations->exact.items;
    memset(counts, 0, OCTAVES * sizeof *counts);
    for (size_t i = 0; !durations->buckets && i < durations->count; i++)
        counts[octave_of(exact[i])]++;
    for (unsigned octave = 0; durations->buckets && octave < OCTAVES; octave++)
        for (size_t i = 0; durations->buckets[octave] && i < BUCKETS_PER_OCTAVE; i++)
            counts[octave] += durations->buckets[octave][i];
}

void durations_free(struct durations *durations)
{
    for (unsigned octave = 0; durations->buckets && octave < OCTAVES; octave++)
        free(durations->buckets[octave]);
    free((void *)durations->buckets);
    array_free(&durations->exact);
    *durations = (struct durations){ 0 };
}
