/* Taking a number of one binary format apart, and putting it together in another. */
#include "base/bits.h"
#include "base/float_exact.h"

static bool bit_at(const uint64_t *words, uint32_t index)
{
    return words[index / 64] >> index % 64 & 1;
}

static void set_bit(uint64_t *words, uint32_t index, bool on)
{
    words[index / 64] |= (uint64_t)on << index % 64;
}

static uint32_t fraction_bits_of(const struct float_bits *value)
{
    return value->bits - 1 - value->exponent_bits;
}

static int32_t bias_of(uint32_t exponent_bits)
{
    return (int32_t)(low_mask(exponent_bits) >> 1);
}

static uint32_t biased_exponent(const struct float_bits *value)
{
    uint32_t first = fraction_bits_of(value);
    uint64_t word = value->words[first / 64] >> first % 64;
    if (first % 64 + value->exponent_bits > 64)
        word |= value->words[first / 64 + 1] << (64 - first % 64);
    return (uint32_t)(word & low_mask(value->exponent_bits));
}

bool float_is_negative(const struct float_bits *value)
{
    return bit_at(value->words, value->bits - 1);
}

bool float_is_finite(const struct float_bits *value)
{
    return biased_exponent(value) != low_mask(value->exponent_bits);
}

enum float_category float_split(const struct float_bits *value, struct binary_number *out)
{
    uint32_t fraction_bits = fraction_bits_of(value);
    int32_t biased = (int32_t)biased_exponent(value);
    *out = (struct binary_number){ .exponent = MAX(biased, 1) - bias_of(value->exponent_bits) -
                                               (int32_t)fraction_bits };
    uint64_t any = 0;
    for (uint32_t done = 0; done < fraction_bits; done += 64) {
        out->significand[done / 64] = value->words[done / 64] & low_mask(MIN(fraction_bits - done, 64));
        any |= out->significand[done / 64];
    }
    if (!float_is_finite(value))
        return any ? FLOAT_NAN : FLOAT_INFINITE;
    set_bit(out->significand, fraction_bits, biased != 0);
    out->gap_below_is_half = !any && biased > 1;
    return any || biased ? FLOAT_NUMBER : FLOAT_ZERO;
}

/* Copies the significand's first `width` bits, `shift` places up. Returns what fell off the low end: 2 for
 * the bit just below the lowest kept, plus 1 if any further bit was set. */
static unsigned move_bits(const struct binary_number *number, int32_t width, int32_t shift, uint64_t *words)
{
    unsigned lost = 0;
    for (int32_t i = 0; i < width; i++) {
        if (!bit_at(number->significand, (uint32_t)i))
            continue;
        if (i + shift >= 0)
            set_bit(words, (uint32_t)(i + shift), true);
        else
            lost |= i + shift == -1 ? 2 : 1;
    }
    return lost;
}

static void set_exponent(uint64_t *words, uint32_t fraction_bits, uint64_t biased)
{
    for (uint32_t i = 0; biased >> i; i++)
        set_bit(words, fraction_bits + i, biased >> i & 1);
}

static bool join(const struct binary_number *number, uint32_t fraction_bits, uint32_t exponent_bits,
                 uint64_t *words)
{
    int32_t width = significand_width(number);
    int32_t biased = MAX(number->exponent + width - 1 + bias_of(exponent_bits), 0);
    if ((uint64_t)biased >= low_mask(exponent_bits)) {
        set_exponent(words, fraction_bits, low_mask(exponent_bits));
        return false;
    }
    int32_t lowest = MAX(biased, 1) - bias_of(exponent_bits) - (int32_t)fraction_bits;
    unsigned lost = move_bits(number, width - (biased != 0), number->exponent - lowest, words);
    set_exponent(words, fraction_bits, (uint64_t)biased);
    /* A carry out of the fraction raises the exponent, up to infinity. */
    if (lost == 3 || (lost == 2 && words[0] & 1))
        while (++*words == 0)
            words++;
    return !lost;
}

bool float_convert(const struct float_bits *value, uint32_t bits, uint32_t exponent_bits, uint64_t *words)
{
    struct binary_number number;
    enum float_category category = float_split(value, &number);
    uint32_t fraction_bits = bits - 1 - exponent_bits;
    bool is_exact = true;
    memset(words, 0, (bits + 63) / 64 * sizeof *words);
    if (category == FLOAT_NUMBER)
        is_exact = join(&number, fraction_bits, exponent_bits, words);
    else if (category != FLOAT_ZERO)
        set_exponent(words, fraction_bits, low_mask(exponent_bits));
    if (category == FLOAT_NAN && fraction_bits) {
        int32_t width = (int32_t)fraction_bits_of(value);
        if (move_bits(&number, width, (int32_t)fraction_bits - width, words))
            set_bit(words, fraction_bits - 1, true);
    }
    set_bit(words, bits - 1, float_is_negative(value));
    return is_exact;
}

double float_to_double(const struct float_bits *value)
{
    uint64_t word = value->words[0];
    if (value->bits == 32 && value->exponent_bits == 8) {
        uint32_t narrow = (uint32_t)word;
        float single;
        memcpy(&single, &narrow, sizeof single);
        return single;
    }
    if (value->bits != 64 || value->exponent_bits != 11)
        float_convert(value, 64, 11, &word);
    double result;
    memcpy(&result, &word, sizeof result);
    return result;
}
