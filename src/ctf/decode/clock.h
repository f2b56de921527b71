/* From timestamps to cycles, and from cycles to exact nanoseconds. */
#ifndef CTF_DECODE_CLOCK_H
#define CTF_DECODE_CLOCK_H

#include "base/wide.h"
#include "ctf/model/model.h"

#define NS_PER_SECOND UINT64_C(1000000000)

/* Two values of a 64-bit time have a special meaning. */
#define TIME_NONE INT64_MIN /* The stream has no clock. */
#define TIME_WIDE INT64_MAX /* The time needs more than 64 bits; clock_time() gives it. */

/* A narrow timestamp holds the clock's low bits. If they went down, they wrapped, and only once. */
static ALWAYS_INLINE uint64_t clock_advance(uint64_t now, uint64_t stamp, uint64_t stamp_mask)
{
    return now + ((stamp - now) & stamp_mask);
}

/* The bits of the widest field in `cls` that has one of these roles, up to 64. 0 if none has, or `cls` is
 * NULL. */
unsigned clock_field_bits(const struct field_class *cls, uint32_t roles);

/* Nanoseconds from the origin, rounded down. `shift` is what the user adds to every clock. */
struct wide clock_time(const struct clock_class *clock, struct wide shift, uint64_t cycles);

static inline int64_t time_narrow(struct wide time)
{
    return wide_fits_i64(time) && (int64_t)time.low != TIME_NONE ? (int64_t)time.low : TIME_WIDE;
}

/* Gives the same times as clock_time() with two multiplications, for cycles just after `origin`. */
struct timescale {
    uint64_t origin, reach; /* In cycles: the scale holds for `reach` cycles from `origin`. */
    int64_t origin_time;
    uint64_t origin_rest; /* The fraction of a nanosecond at `origin`, over `denominator`. */
    uint64_t numerator, reciprocal;
    unsigned reciprocal_shift;

    const struct clock_class *clock; /* May be NULL. */
    struct wide shift;
    uint64_t denominator, common_factor;
};

void timescale_init(struct timescale *scale, const struct clock_class *clock, struct wide shift);
void timescale_move(struct timescale *scale, uint64_t origin);

static ALWAYS_INLINE bool timescale_reaches(const struct timescale *scale, uint64_t cycles)
{
    return cycles - scale->origin <= scale->reach;
}

/* The fractions of a nanosecond since `origin_time`, for cycles within reach. Each cycle adds `numerator`. */
static ALWAYS_INLINE uint64_t timescale_fractions(const struct timescale *scale, uint64_t cycles)
{
    return scale->origin_rest + (cycles - scale->origin) * scale->numerator;
}

static ALWAYS_INLINE int64_t timescale_time_of(const struct timescale *scale, uint64_t fractions)
{
    return scale->origin_time +
           (int64_t)(wide_product(fractions, scale->reciprocal).high >> scale->reciprocal_shift);
}

static inline int64_t timescale_time(struct timescale *scale, uint64_t cycles)
{
    if (!timescale_reaches(scale, cycles))
        timescale_move(scale, cycles);
    return timescale_time_of(scale, timescale_fractions(scale, cycles));
}

#endif
