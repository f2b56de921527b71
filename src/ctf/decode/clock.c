#include "ctf/decode/clock.h"

unsigned clock_field_bits(const struct field_class *cls, uint32_t roles)
{
    if (cls && (cls->roles & roles))
        return field_has_fixed_bits(cls) ? MIN(cls->bits, 64) : 64;
    unsigned widest = 0;
    for (size_t i = 0; cls && i < cls->member_count; i++) {
        unsigned bits = clock_field_bits(cls->members[i].cls, roles);
        widest = MAX(widest, bits);
    }
    return widest;
}

static struct wide time_and_rest(const struct clock_class *clock, struct wide shift, uint64_t cycles,
                                 uint64_t *rest)
{
    struct wide total = wide_add(wide_from_u64(cycles), wide_from_u64(clock->offset_cycles));
    struct wide since_offset = wide_divide(wide_scale(total, NS_PER_SECOND), clock->frequency, rest);
    struct wide offset = wide_scale(wide_from_i64(clock->offset_seconds), NS_PER_SECOND);
    return wide_add(wide_add(offset, shift), since_offset);
}

struct wide clock_time(const struct clock_class *clock, struct wide shift, uint64_t cycles)
{
    uint64_t rest;
    return time_and_rest(clock, shift, cycles, &rest);
}

static uint64_t greatest_common_factor(uint64_t a, uint64_t b)
{
    return b ? greatest_common_factor(b, a % b) : a;
}

void timescale_init(struct timescale *scale, const struct clock_class *clock, struct wide shift)
{
    *scale =
        (struct timescale){ .reach = UINT64_MAX, .origin_time = TIME_NONE, .clock = clock, .shift = shift };
    if (!clock)
        return;
    scale->common_factor = greatest_common_factor(clock->frequency, NS_PER_SECOND);
    scale->numerator = NS_PER_SECOND / scale->common_factor;
    scale->denominator = clock->frequency / scale->common_factor;
    if (scale->denominator == 1) {
        /* The reciprocal of 1 would need 65 bits, so the ratio is written over 2 instead. Its value is the
         * same. */
        scale->numerator *= 2;
        scale->denominator = 2;
    }
    /* Rounded up at this precision, a reciprocal divides every number below 2^63 exactly. */
    uint64_t rest;
    scale->reciprocal_shift = 63 - (unsigned)__builtin_clzll(scale->denominator - 1);
    struct wide power = { UINT64_C(1) << scale->reciprocal_shift, 0 };
    scale->reciprocal = wide_divide(power, scale->denominator, &rest).low + 1;
    timescale_move(scale, 0);
}

void timescale_move(struct timescale *scale, uint64_t origin)
{
    uint64_t rest;
    scale->origin = origin;
    scale->origin_time = time_narrow(time_and_rest(scale->clock, scale->shift, origin, &rest));
    scale->origin_rest = rest / scale->common_factor;
    if (scale->origin_time == TIME_WIDE || scale->origin_rest > INT64_MAX) {
        scale->origin_rest = scale->reach = 0;
        return;
    }
    /* Stay below 2^63 fractions, below TIME_WIDE, and short of where the cycles would wrap. */
    uint64_t nanoseconds = (uint64_t)(TIME_WIDE - 1) - (uint64_t)scale->origin_time;
    uint64_t fractions =
        MIN(multiply_saturating(nanoseconds, scale->denominator), INT64_MAX - scale->origin_rest);
    scale->reach = MIN(fractions / scale->numerator, UINT64_MAX - origin);
}
