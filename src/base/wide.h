/* The little 128-bit arithmetic that exact times need, on hosts with or without such a type. */
#ifndef BASE_WIDE_H
#define BASE_WIDE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Two's complement. */
struct wide {
    uint64_t high, low;
};

#define WIDE_MIN ((struct wide){ UINT64_C(1) << 63, 0 })
#define WIDE_MAX ((struct wide){ INT64_MAX, UINT64_MAX })

static inline struct wide wide_from_i64(int64_t value)
{
    return (struct wide){ value < 0 ? UINT64_MAX : 0, (uint64_t)value };
}

static inline struct wide wide_from_u64(uint64_t value)
{
    return (struct wide){ 0, value };
}

static inline bool wide_is_negative(struct wide value)
{
    return value.high >> 63;
}

static inline bool wide_fits_i64(struct wide value)
{
    return value.high == wide_from_i64((int64_t)value.low).high;
}

static inline bool wide_less(struct wide a, struct wide b)
{
    return a.high != b.high ? (int64_t)a.high < (int64_t)b.high : a.low < b.low;
}

static inline struct wide wide_min(struct wide a, struct wide b)
{
    return wide_less(a, b) ? a : b;
}

static inline struct wide wide_max(struct wide a, struct wide b)
{
    return wide_less(a, b) ? b : a;
}

static inline struct wide wide_add(struct wide a, struct wide b)
{
    return (struct wide){ a.high + b.high + (a.low + b.low < a.low), a.low + b.low };
}

static inline struct wide wide_subtract(struct wide a, struct wide b)
{
    return (struct wide){ a.high - b.high - (a.low < b.low), a.low - b.low };
}

static inline struct wide wide_negate(struct wide value)
{
    return wide_subtract(wide_from_u64(0), value);
}

static ALWAYS_INLINE struct wide wide_product(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (struct wide){ (uint64_t)(product >> 64), (uint64_t)product };
#else
    uint64_t low = (a & UINT32_MAX) * (b & UINT32_MAX);
    uint64_t middle = (a >> 32) * (b & UINT32_MAX) + (low >> 32);
    uint64_t other = (a & UINT32_MAX) * (b >> 32) + (middle & UINT32_MAX);
    return (struct wide){ (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32), a * b };
#endif
}

static inline struct wide wide_scale(struct wide value, uint64_t factor)
{
    struct wide product = wide_product(value.low, factor);
    product.high += value.high * factor;
    return product;
}

/* Treats `value` as unsigned. */
static inline struct wide wide_divide(struct wide value, uint64_t divisor, uint64_t *remainder)
{
    struct wide quotient = { value.high / divisor, 0 };
    uint64_t rest = value.high % divisor;
#ifdef __SIZEOF_INT128__
    __extension__ unsigned __int128 dividend = (unsigned __int128)rest << 64 | value.low;
    quotient.low = (uint64_t)(dividend / divisor);
    rest = value.low - quotient.low * divisor;
#else
    for (int bit = 63; bit >= 0; bit--) {
        bool carries = rest >> 63;
        rest = rest << 1 | (value.low >> bit & 1);
        if (carries || rest >= divisor) {
            rest -= divisor;
            quotient.low |= UINT64_C(1) << bit;
        }
    }
#endif
    *remainder = rest;
    return quotient;
}

#endif
