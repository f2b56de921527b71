/* Sixteen decimal digits at once, by vector instructions where every processor of the host's family has them.
 */
#ifndef BASE_WORD_PAIR_H
#define BASE_WORD_PAIR_H

#include "base/number.h"
#include "base/scan.h"

/* Two words of text, each with its first character in its lowest byte. */
typedef uint64_t word_pair __attribute__((vector_size(16)));

/* The eight decimal digits of each of two values below 10^8. */
static ALWAYS_INLINE word_pair eight_digits_of_portable(uint32_t first, uint32_t second)
{
    return (word_pair){ spread_digits(first), spread_digits(second) } | ASCII_ZEROS;
}

/* It takes the steps of spread_digits(). */
static ALWAYS_INLINE word_pair eight_digits_of(uint32_t first, uint32_t second)
{
#ifdef __SSE2__
    const __m128i values = (__m128i)(word_pair){ first, second };
    __m128i high = _mm_srli_epi64(_mm_mul_epu32(values, _mm_set1_epi64x(109951163)), 40);
    __m128i fours = _mm_or_si128(
        high, _mm_slli_epi64(_mm_sub_epi32(values, _mm_mul_epu32(high, _mm_set1_epi64x(10000))), 32));
    __m128i hundreds = _mm_srli_epi16(_mm_mulhi_epu16(fours, _mm_set1_epi16(5243)), 3);
    __m128i twos = _mm_or_si128(
        hundreds, _mm_slli_epi32(_mm_sub_epi16(fours, _mm_madd_epi16(hundreds, _mm_set1_epi32(100))), 16));
    __m128i tens = _mm_mulhi_epu16(twos, _mm_set1_epi16(6554));
    /* 256 times what is left after the tens, plus the tens. */
    return (word_pair)_mm_sub_epi16(_mm_slli_epi16(twos, 8), _mm_mullo_epi16(tens, _mm_set1_epi16(2559))) |
           ASCII_ZEROS;
#else
    return eight_digits_of_portable(first, second);
#endif
}

#endif
