/* Floating point numbers of any format, taken apart and turned into digits. For the float*.c files only. */
#ifndef BASE_FLOAT_EXACT_H
#define BASE_FLOAT_EXACT_H

#include "base/float.h"

enum {
    SIGNIFICAND_WORDS = FLOAT_MAX_FRACTION_BITS / 64 + 1,
    MOST_DIGITS = FLOAT_MAX_FRACTION_BITS / 3 + 4,
};

/* significand * 2^exponent, above zero. */
struct binary_number {
    uint64_t significand[SIGNIFICAND_WORDS];
    int32_t exponent;
    bool gap_below_is_half; /* The next smaller number of the format is nearer than the next larger. */
};

enum float_category { FLOAT_ZERO, FLOAT_NUMBER, FLOAT_INFINITE, FLOAT_NAN };

/* For a NaN, the significand is its payload. */
enum float_category float_split(const struct float_bits *value, struct binary_number *out);
bool float_is_negative(const struct float_bits *value);

/* d.ddd * 10^exponent. The last of `count` digits is not a zero; only zeros follow it. */
struct decimal_number {
    char digits[MOST_DIGITS];
    int32_t count, exponent;
};

/* `precision` significant digits, ties to even; with 0, the fewest that identify the number. */
void exact_digits(const struct binary_number *number, int32_t precision, struct decimal_number *out);

/* The position of the significand's highest bit, plus one. */
int32_t significand_width(const struct binary_number *number);

#endif
