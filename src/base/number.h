/* Writing 64-bit integers without printf. Each call returns the end of what it wrote, adds no null byte, and
 * may overwrite up to NUMBER_ROOM bytes. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include "base/bits.h"

enum { NUMBER_ROOM = 32 };

#define ASCII_ZEROS UINT64_C(0x3030303030303030)

/* The eight decimal digits of a value below 10^8, one in each byte, the first in the lowest. Each step
 * splits every lane in two by a multiplication that divides exactly over the lane's range. */
static ALWAYS_INLINE uint64_t spread_digits(uint32_t value)
{
    uint64_t high = value / 10000;
    uint64_t fours = high | (value - high * 10000) << 32;
    uint64_t hundreds = (fours * 5243 >> 19) & UINT64_C(0x0000007F0000007F);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return tens | (twos - tens * 10) << 8;
}

static ALWAYS_INLINE char *put_8_digits(char *to, uint32_t value)
{
    store_le64(to, spread_digits(value) | ASCII_ZEROS);
    return to + 8;
}

/* "000" to "999", each with a spare byte. */
extern const char three_digits[1000][4] __attribute__((visibility("hidden")));

static ALWAYS_INLINE char *put_up_to_6_digits(char *to, uint32_t value)
{
    uint32_t thousands = value / 1000;
    uint64_t text = load_u32(three_digits[thousands], false) |
                    (uint64_t)load_u32(three_digits[value - thousands * 1000], false) << 24;
    unsigned leading_bits = (unsigned)__builtin_ctzll((text ^ ASCII_ZEROS) | UINT64_C(1) << 40) & ~7U;
    store_le64(to, text >> leading_bits);
    return to + 6 - leading_bits / 8;
}

static ALWAYS_INLINE char *put_up_to_8_digits(char *to, uint32_t value)
{
    uint64_t digits = spread_digits(value);
    unsigned leading_bits = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) & ~7U;
    store_le64(to, (digits | ASCII_ZEROS) >> leading_bits);
    return to + 8 - leading_bits / 8;
}

static ALWAYS_INLINE char *put_u64(char *to, uint64_t value)
{
    const uint64_t e8 = 100000000;
    if (LIKELY(value < 1000000))
        return put_up_to_6_digits(to, (uint32_t)value);
    if (value < e8)
        return put_up_to_8_digits(to, (uint32_t)value);
    uint64_t high = value / e8;
    if (high < e8) {
        to = put_up_to_8_digits(to, (uint32_t)high);
    } else {
        to = put_up_to_8_digits(to, (uint32_t)(high / e8));
        to = put_8_digits(to, (uint32_t)(high % e8));
    }
    return put_8_digits(to, (uint32_t)(value - high * e8));
}

static ALWAYS_INLINE char *put_i64(char *to, int64_t value)
{
    *to = '-';
    return put_u64(to + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* Eight upper-case hexadecimal digits as text, the first in the lowest byte. */
static ALWAYS_INLINE uint64_t spread_hex(uint32_t value)
{
    uint64_t nibbles = ((uint64_t)value << 16 | value) & UINT64_C(0x0000FFFF0000FFFF);
    nibbles = (nibbles << 8 | nibbles) & UINT64_C(0x00FF00FF00FF00FF);
    nibbles = __builtin_bswap64((nibbles << 4 | nibbles) & UINT64_C(0x0F0F0F0F0F0F0F0F));
    uint64_t letters = (nibbles + UINT64_C(0x0606060606060606)) >> 4 & UINT64_C(0x0101010101010101);
    return nibbles + ASCII_ZEROS + letters * 7;
}

static ALWAYS_INLINE char *put_hex(char *to, uint64_t value)
{
    unsigned skipped = (unsigned)__builtin_clzll(value | 1) / 4;
    value <<= skipped * 4;
    store_le64(to, spread_hex((uint32_t)(value >> 32)));
    if (skipped < 8)
        store_le64(to + 8, spread_hex((uint32_t)value));
    return to + 16 - skipped;
}

#endif
