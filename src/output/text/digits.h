/* Writing numbers with vector instructions, where every processor of the host's family has them. Each call
 * has a portable twin that writes the same text. All may overwrite NUMBER_ROOM bytes. */
#ifndef OUTPUT_TEXT_DIGITS_H
#define OUTPUT_TEXT_DIGITS_H

#include "base/word_pair.h"

/* The twin of put_hex(). */
static ALWAYS_INLINE char *put_hex_quickly(char *to, uint64_t value)
{
#ifdef __SSE2__
    unsigned skipped = (unsigned)__builtin_clzll(value | 1) / 4;
    const __m128i bytes = (__m128i)(word_pair){ __builtin_bswap64(value << skipped * 4), 0 };
    byte_vector nibbles = (byte_vector)_mm_unpacklo_epi8(_mm_srli_epi64(bytes, 4), bytes) & 15;
    byte_vector text = nibbles + '0' + ((nibbles > 9) & 7);
    memcpy(to, &text, sizeof text);
    return to + 16 - skipped;
#else
    return put_hex(to, value);
#endif
}

/* For 0 to 999: the digits with no zeros before them, and in the last byte how many they are. */
extern const char short_digits[1000][4] __attribute__((visibility("hidden")));

static ALWAYS_INLINE char *put_up_to_3_digits(char *to, uint64_t value)
{
    size_t count = (uint8_t)short_digits[value][3];
    memcpy(to, short_digits[value], 4);
    return to + count;
}

/* The twin of put_u64(). It has fewer branches on the size of the value. */
static ALWAYS_INLINE char *put_u64_quickly(char *to, uint64_t value)
{
    const uint64_t e8 = 100000000;
    if (LIKELY(value < 1000000))
        return put_up_to_6_digits(to, (uint32_t)value);
    uint64_t high = value / e8, low = value - high * e8;
    if (UNLIKELY(high >= e8)) {
        const word_pair last = eight_digits_of((uint32_t)(high % e8), (uint32_t)low);
        to = put_up_to_6_digits(to, (uint32_t)(high / e8));
        store_le64(to, last[0]);
        store_le64(to + 8, last[1]);
        return to + 16;
    }
    const uint64_t is_short = 0 - (uint64_t)!high;
    const word_pair words = eight_digits_of((uint32_t)(high | (low & is_short)), (uint32_t)low);
    unsigned leading_bits = (unsigned)__builtin_ctzll(words[0] ^ ASCII_ZEROS) & ~7U;
    store_le64(to, words[0] >> leading_bits);
    to += 8 - leading_bits / 8;
    store_le64(to, words[1]);
    return to + (8 & ~is_short);
}

static ALWAYS_INLINE char *put_i64_quickly(char *to, int64_t value)
{
    *to = '-';
    return put_u64_quickly(to + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

#endif
