/* Looking at text sixteen bytes at a time. READ_SLACK bytes past the text must be readable.
 *
 * Most strings in traces are short, so the first vector is inline. Long ones go to memchr, for which the C
 * library picks the widest instructions that the processor has. */
#ifndef BASE_SCAN_H
#define BASE_SCAN_H

#include "base/bits.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON) && defined(__aarch64__) && !HOST_IS_BIG_ENDIAN
#include <arm_neon.h>
#define SCAN_WITH_NEON
#endif

enum { SCAN_WIDTH = 16 };

/* The compiler turns comparisons of this type into the host's vector instructions, or into a loop. */
typedef signed char byte_vector __attribute__((vector_size(SCAN_WIDTH)));

static ALWAYS_INLINE byte_vector vector_load(const void *from)
{
    byte_vector bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

static ALWAYS_INLINE unsigned vector_first_portable(byte_vector matches)
{
    uint64_t low = load_le64(&matches), high = load_le64((const char *)&matches + 8);
    return low    ? (unsigned)__builtin_ctzll(low) / 8
           : high ? 8 + (unsigned)__builtin_ctzll(high) / 8
                  : SCAN_WIDTH;
}

/* The first true lane of a comparison; SCAN_WIDTH if there is none. */
static ALWAYS_INLINE unsigned vector_first(byte_vector matches)
{
#if defined(__SSE2__)
    return (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)matches) | 1U << SCAN_WIDTH);
#elif defined(SCAN_WITH_NEON)
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16((uint16x8_t)matches, 4)), 0);
    return nibbles ? (unsigned)__builtin_ctzll(nibbles) / 4 : SCAN_WIDTH;
#else
    return vector_first_portable(matches);
#endif
}

enum { SCAN_SHORT = 2 * SCAN_WIDTH };

/* The index of the first zero byte; SCAN_SHORT if there is none before that. */
static ALWAYS_INLINE size_t scan_short(const uint8_t *text)
{
#if defined(__SSE2__)
    unsigned zeros = (unsigned)_mm_movemask_epi8((__m128i)(vector_load(text) == 0)) |
                     (unsigned)_mm_movemask_epi8((__m128i)(vector_load(text + SCAN_WIDTH) == 0))
                         << SCAN_WIDTH;
    return (size_t)__builtin_ctzll(zeros | UINT64_C(1) << SCAN_SHORT);
#else
    size_t first = vector_first(vector_load(text) == 0);
    return first < SCAN_WIDTH ? first : first + vector_first(vector_load(text + SCAN_WIDTH) == 0);
#endif
}

/* The index of the first zero byte; `size` or more if there is none before that. */
static ALWAYS_INLINE size_t scan_zero(const uint8_t *text, size_t size)
{
    size_t first = scan_short(text);
    if (LIKELY(first < SCAN_SHORT) || size <= SCAN_SHORT)
        return first;
    const uint8_t *zero = memchr(text + SCAN_SHORT, 0, size - SCAN_SHORT);
    return zero ? (size_t)(zero - text) : size;
}

#endif
