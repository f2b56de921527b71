/* Reading fields at any bit position, in either byte order, on any host. */
#ifndef BASE_BITS_H
#define BASE_BITS_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Decoders load whole words and vectors, so this many bytes must be readable past any packet data. */
enum { READ_SLACK = 64 };

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* 2^64 over the golden ratio. The high bits of a number times this are a good hash of the number. */
#define HASH_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

static ALWAYS_INLINE uint64_t load_le64(const void *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return HOST_IS_BIG_ENDIAN ? __builtin_bswap64(value) : value;
}

static ALWAYS_INLINE uint64_t load_be64(const void *from)
{
    return __builtin_bswap64(load_le64(from));
}

static ALWAYS_INLINE void store_le64(void *to, uint64_t value)
{
    value = HOST_IS_BIG_ENDIAN ? __builtin_bswap64(value) : value;
    memcpy(to, &value, sizeof value);
}

static ALWAYS_INLINE void store_be64(void *to, uint64_t value)
{
    store_le64(to, __builtin_bswap64(value));
}

static inline uint32_t load_u32(const void *from, bool big_endian)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return big_endian == HOST_IS_BIG_ENDIAN ? value : __builtin_bswap32(value);
}

/* An unsigned integer of up to 8 bytes. It reads no byte past them. */
static inline uint64_t load_unsigned(const uint8_t *from, unsigned size, bool big_endian)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value = value << 8 | from[big_endian ? i : size - 1 - i];
    return value;
}

/* `bits` is 1 to 64 in the calls below. */
static ALWAYS_INLINE uint64_t low_mask(unsigned bits)
{
    return UINT64_MAX >> (64 - bits);
}

static ALWAYS_INLINE int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The little-endian bits from `position` on, by one load: 57 of them at least, and 64 from a byte's start. */
static ALWAYS_INLINE uint64_t load_from_bit(const uint8_t *base, uint64_t position)
{
    return load_le64(base + (position >> 3)) >> (position & 7);
}

/* Extends a number whose sign bit is `sign`, with no branch. A `sign` of 0 leaves it as it is. */
static ALWAYS_INLINE uint64_t extend_sign_bit(uint64_t bits, uint64_t sign)
{
    return (bits ^ sign) - sign;
}

/* Needs READ_SLACK bytes after the field. */
static ALWAYS_INLINE uint64_t bits_read(const uint8_t *base, uint64_t position, unsigned bits,
                                        bool big_endian)
{
    const uint8_t *at = base + (position >> 3);
    unsigned shift = (unsigned)position & 7;
    if (big_endian) {
        uint64_t word = load_be64(at) << shift;
        if (UNLIKELY(shift + bits > 64))
            word |= (uint64_t)at[8] >> (8 - shift);
        return word >> (64 - bits);
    }
    uint64_t word = load_le64(at) >> shift;
    if (UNLIKELY(shift + bits > 64))
        word |= (uint64_t)at[8] << (64 - shift);
    return word & low_mask(bits);
}

static inline uint64_t bits_reverse(uint64_t value, unsigned bits)
{
    value = __builtin_bswap64(value);
    value = (value >> 4 & UINT64_C(0x0F0F0F0F0F0F0F0F)) | (value & UINT64_C(0x0F0F0F0F0F0F0F0F)) << 4;
    value = (value >> 2 & UINT64_C(0x3333333333333333)) | (value & UINT64_C(0x3333333333333333)) << 2;
    value = (value >> 1 & UINT64_C(0x5555555555555555)) | (value & UINT64_C(0x5555555555555555)) << 1;
    return value >> (64 - bits);
}

static inline bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

/* `alignment` is a power of two. */
static ALWAYS_INLINE uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

#endif
