/* Writing binary floating point numbers exactly, without printf and whatever the locale.
 *
 * "General" is printf's %g. "Shortest" is the fewest digits that read back to the same value at its own
 * width, always with a point or an exponent; like %g it spells the rest nan, -nan, inf and -inf. */
#ifndef BASE_FLOAT_H
#define BASE_FLOAT_H

#include "base/buffer.h"

/* The put calls return the end of what they wrote. They may overwrite this many bytes, so the caller must
 * have that much room. */
enum { FLOAT_ROOM = 48 };

char *put_double_general(char *to, double value);
char *put_double_shortest(char *to, double value);
char *put_float_shortest(char *to, float value);

/* A number of any format: a sign, `exponent_bits`, and a fraction with a hidden bit, `bits` in all. */
struct float_bits {
    const uint64_t *words; /* Least significant first. */
    uint32_t bits, exponent_bits;
};

/* The calls below need 1 to this many bits of exponent, and at most this many of fraction. */
enum { FLOAT_MAX_EXPONENT_BITS = 24, FLOAT_MAX_FRACTION_BITS = 1024 };

bool float_is_finite(const struct float_bits *value);
double float_to_double(const struct float_bits *value); /* Rounds to nearest. */

/* Writes the value in another format, rounding to nearest, into (bits + 63) / 64 words. Returns whether it is
 * unchanged. A NaN keeps its sign and the leading bits of its payload, and counts as unchanged. */
bool float_convert(const struct float_bits *value, uint32_t bits, uint32_t exponent_bits, uint64_t *words);

void float_print_general(struct buffer *out, const struct float_bits *value);
void float_print_shortest(struct buffer *out, const struct float_bits *value);

#endif
