/* Multiplying a number in the range of a double by a power of ten, in 128 bits. Only float.c uses it. */
#ifndef BASE_FLOAT_SCALE_H
#define BASE_FLOAT_SCALE_H

#include "base/bits.h"
#include "base/wide.h"

/* (high * 2^64 + low) * 2^twos, rounded down. */
struct power {
    uint64_t high, low;
    int twos;
};

enum { POWER_STEP = 27, LEAST_POWER = -12 * POWER_STEP };

/* 5^i. */
static const uint64_t small_fives[POWER_STEP] = { 1,
                                                  5,
                                                  25,
                                                  125,
                                                  625,
                                                  3125,
                                                  15625,
                                                  78125,
                                                  390625,
                                                  1953125,
                                                  9765625,
                                                  48828125,
                                                  244140625,
                                                  1220703125,
                                                  6103515625,
                                                  30517578125,
                                                  152587890625,
                                                  762939453125,
                                                  3814697265625,
                                                  19073486328125,
                                                  95367431640625,
                                                  476837158203125,
                                                  2384185791015625,
                                                  11920928955078125,
                                                  59604644775390625,
                                                  298023223876953125,
                                                  1490116119384765625 };

/* The leading 128 bits of 5^(LEAST_POWER + i * POWER_STEP). */
static const struct power large_fives[] = {
    { 0xCF42894A5DCE35EA, 0x52064CAC828675B9, -880 }, { 0xA76C582338ED2621, 0xAF2AF2B80AF6F24E, -817 },
    { 0x873E4F75E2224E68, 0x5A7744A6E804A291, -754 }, { 0xDA7F5BF590966848, 0xAF39A475506A899E, -692 },
    { 0xB080392CC4349DEC, 0xBD8D794D96AACFB3, -629 }, { 0x8E938662882AF53E, 0x547EB47B7282EE9C, -566 },
    { 0xE65829B3046B0AFA, 0x0CB4A5A3112A5112, -504 }, { 0xBA121A4650E4DDEB, 0x92F34D62616CE413, -441 },
    { 0x964E858C91BA2655, 0x3A6A07F8D510F86F, -378 }, { 0xF2D56790AB41C2A2, 0xFAE27299423FB9C3, -316 },
    { 0xC428D05AA4751E4C, 0xAA97E14C3C26B886, -253 }, { 0x9E74D1B791E07E48, 0x775EA264CF55347D, -190 },
    { 0x8000000000000000, 0x0000000000000000, -127 }, { 0xCECB8F27F4200F3A, 0x0000000000000000, -65 },
    { 0xA70C3C40A64E6C51, 0x999090B65F67D924, -2 },   { 0x86F0AC99B4E8DAFD, 0x69A028BB3DED71A3, 61 },
    { 0xDA01EE641A708DE9, 0xE80E6F4820CC9495, 123 },  { 0xB01AE745B101E9E4, 0x5EC05DCFF72E7F8F, 186 },
    { 0x8E41ADE9FBEBC27D, 0x14588F13BE847307, 249 },  { 0xE5D3EF282A242E81, 0x8F1668C8A86DA5FA, 311 },
    { 0xB9A74A0637CE2EE1, 0x6D953E2BD7173692, 374 },  { 0x95F83D0A1FB69CD9, 0x4ABDAF101564F98E, 437 },
    { 0xF24A01A73CF2DCCF, 0xBC633B39673C8CEC, 499 },  { 0xC3B8358109E84F07, 0x0A862F80EC4700C8, 562 },
    { 0x9E19DB92B4E31BA9, 0x6C07A2C26A8346D1, 625 },
};

/* The leading 128 bits of factor * (high * 2^64 + low). */
static ALWAYS_INLINE struct wide multiply_leading(uint64_t factor, uint64_t high, uint64_t low)
{
    struct wide product = wide_product(factor, high);
    uint64_t carried = wide_product(factor, low).high;
    product.low += carried;
    product.high += product.low < carried;
    return product;
}

/* Too small by less than one part in 2^125. */
static ALWAYS_INLINE struct power power_of_ten(int tens)
{
    const struct power *large = &large_fives[(unsigned)(tens - LEAST_POWER) / POWER_STEP];
    uint64_t small = small_fives[(unsigned)(tens - LEAST_POWER) % POWER_STEP];
    int spare = __builtin_clzll(small);
    struct wide product = multiply_leading(small << spare, large->high, large->low);
    return (struct power){ product.high, product.low, large->twos + 64 - spare + tens };
}

struct scale {
    struct power power;
    int twos, tens;
    bool in_doubt; /* A product was too close to a whole number to tell on which side it lies. */
};

static ALWAYS_INLINE bool product_is_whole(const struct scale *scale, uint64_t value)
{
    if (__builtin_ctzll(value) + scale->twos + scale->tens < 0)
        return false;
    return scale->tens >= 0 || (-scale->tens < POWER_STEP && value % small_fives[-scale->tens] == 0);
}

/* value * 2^twos * 10^tens, for a factor from 1 to 16 and a value from 1 to 2^56. A result that is not whole
 * becomes its odd neighbour, and so compares with every even number as the true result does. */
static ALWAYS_INLINE uint64_t scale_to_odd(struct scale *scale, uint64_t value)
{
    int shift = 128 + scale->twos + scale->power.twos;
    struct wide product = multiply_leading(value << shift, scale->power.high, scale->power.low);
    const uint64_t error = 2;
    if (LIKELY(product.low + error > error))
        return product.high | 1;
    if (product_is_whole(scale, value))
        return product.high + (product.low != 0);
    scale->in_doubt |= product.low != 0;
    return product.high | 1;
}

#endif
