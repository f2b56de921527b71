#include "base/float.h"

#include "base/float_exact.h"
#include "base/float_scale.h"
#include "base/word_pair.h"

enum style { GENERAL, SHORTEST };

enum { GENERAL_DIGITS = 6, SHORTEST_PLAIN_DIGITS = 16, DOUBLE_FRACTION_BITS = 52 };

enum { MOST_EXACT_TENS = 25 }; /* Its power of five is below 2^60. */

#define E8 UINT64_C(100000000)
#define E16 (E8 * E8)

static char *put_exponent(char *to, int32_t exponent)
{
    uint32_t size = (uint32_t)(exponent < 0 ? -exponent : exponent);
    to[0] = 'e';
    to[1] = exponent < 0 ? '-' : '+';
    to[2] = '0';
    return put_up_to_8_digits(to + 2 + (size < 10), size);
}

static ALWAYS_INLINE bool needs_exponent(int32_t exponent, enum style style)
{
    return exponent < -4 || exponent >= (style == GENERAL ? GENERAL_DIGITS : SHORTEST_PLAIN_DIGITS);
}

/* How many zeros come before the first other digit, in a number below 1 that is shown with no exponent; 0 for
 * any other number. Whether it is below 1 could not be predicted, so there is no branch on it. */
static ALWAYS_INLINE int32_t leading_zeros(int32_t exponent)
{
    return -exponent & -(int32_t)((uint32_t)(exponent + 4) < 4);
}

/* Where the digits of d.ddd * 10^exponent go, with zeros after them, before place_point() is called. */
static ALWAYS_INLINE char *start_digits(char *to, int32_t exponent)
{
    store_le64(to, ASCII_ZEROS);
    return to + 1 + leading_zeros(exponent);
}

/* Moves the first `whole` digits one place down, and puts the point in the gap. */
static ALWAYS_INLINE void insert_point(char *to, int32_t whole)
{
    for (; UNLIKELY(whole >= 8); whole -= 8, to += 8)
        store_le64(to, load_le64(to + 1));
    uint64_t digits = load_le64(to + 1), moved = (UINT64_C(1) << whole * 8) - 1;
    store_le64(to, (digits & moved) | (digits & ~moved) << 8 | (uint64_t)'.' << whole * 8);
}

static ALWAYS_INLINE char *place_point(char *to, int32_t count, int32_t exponent, enum style style)
{
    if (UNLIKELY(needs_exponent(exponent, style))) {
        insert_point(to, 1);
        return put_exponent(to + count + (count > 1), exponent);
    }
    const int32_t zeros = leading_zeros(exponent), whole = exponent + zeros + 1;
    insert_point(to, whole);
    count += zeros;
    return to + (style == SHORTEST ? MAX(count, whole + 1) + 1 : count > whole ? count + 1 : whole);
}

static char *put_word(char *to, enum float_category category, enum style style)
{
    static const char words[][4] = { [FLOAT_ZERO] = "0.0", [FLOAT_INFINITE] = "inf", [FLOAT_NAN] = "nan" };
    memcpy(to, words[category], sizeof words[0]);
    return to + (category == FLOAT_ZERO && style == GENERAL ? 1 : 3);
}

static NEVER_INLINE char *put_exactly(char *to, const struct binary_number *number, enum style style)
{
    struct decimal_number decimal;
    exact_digits(number, style == GENERAL ? GENERAL_DIGITS : 0, &decimal);
    memcpy(start_digits(to, decimal.exponent), decimal.digits, (size_t)MAX(decimal.count, 24));
    return place_point(to, decimal.count, decimal.exponent, style);
}

static COLD char *put_doubtful(char *to, uint64_t significand, int twos, bool gap_below_is_half,
                               enum style style)
{
    struct binary_number number = { { significand }, twos, gap_below_is_half };
    return put_exactly(to, &number, style);
}

/* The power of ten that makes the distance between a number's two midpoints at least 1 and less than 10. */
static ALWAYS_INLINE int tens_for(int twos, bool gap_below_is_half)
{
    const int log10_of_2 = 315653, log10_of_three_quarters = -131008; /* In units of 2^-20. */
    return -((twos * log10_of_2 + (gap_below_is_half ? log10_of_three_quarters : 0)) >> 20);
}

static ALWAYS_INLINE struct scale scale_for(int twos, bool gap_below_is_half)
{
    const int tens = tens_for(twos, gap_below_is_half);
    return (struct scale){ power_of_ten(tens), twos, tens, false };
}

/* How many of the digits that spread_digits() gave come before the trailing zeros. */
static ALWAYS_INLINE int32_t significant(uint64_t spread)
{
    return spread ? 8 - __builtin_clzll(spread) / 8 : 0;
}

static ALWAYS_INLINE char *put_general(char *to, uint64_t significand, int twos)
{
    int spare = __builtin_clzll(significand) - (63 - DOUBLE_FRACTION_BITS);
    struct scale scale = scale_for(twos - spare, false);
    uint64_t quarters = scale_to_odd(&scale, significand << spare << 2);
    if (UNLIKELY(scale.in_doubt))
        return put_doubtful(to, significand, twos, false, GENERAL);

    /* The scaled number has 16 or 17 digits. */
    bool is_short = quarters < 4 * E16;
    int32_t exponent = 16 - is_short - scale.tens;
    quarters *= 1 + 9 * (uint64_t)is_short;
    const uint64_t last_place = 4 * E8 * 1000;
    uint64_t kept = quarters / last_place;
    kept += quarters % last_place + (kept & 1) > last_place / 2;
    if (UNLIKELY(kept == 1000000)) {
        kept = 100000;
        exponent++;
    }
    uint64_t spread = spread_digits((uint32_t)kept * 100);
    store_le64(start_digits(to, exponent), spread | ASCII_ZEROS);
    return place_point(to, significant(spread), exponent, GENERAL);
}

/* All three are in quarters. The bounds are less than ten apart, so a multiple of ten between them is the
 * only one, and the shortest choice. Failing that, one of the two whole neighbours is between them. */
static ALWAYS_INLINE uint64_t choose_between(uint64_t least, uint64_t exact, uint64_t most)
{
    uint64_t below = exact / 4;
    uint64_t round = most / 40 * 10;
    bool above_is_nearer = (exact & 3) + (below & 1) > 2;
    uint64_t neighbour = below + ((below * 4 < least) | (above_is_nearer & (below * 4 + 4 <= most)));
    uint64_t use_round =
        /* Arithmetic instead of a branch, which could not be predicted. */
        0 - (uint64_t)((round * 4 >= least) & (below >= 10));
    return (round & use_round) | (neighbour & ~use_round);
}

/* 1233 / 4096 is log10(2). */
static ALWAYS_INLINE int32_t digit_count(uint64_t number)
{
    const int32_t least = (64 - __builtin_clzll(number)) * 1233 >> 12;
    return least + (number >= small_fives[least] << least);
}

/* Writes `chosen`, which has at most 17 digits, over 10^tens. */
static ALWAYS_INLINE char *put_chosen(char *to, uint64_t chosen, int tens)
{
    const int32_t length = digit_count(chosen);
    chosen *= small_fives[17 - length] << (17 - length);
    uint64_t head = chosen / (E8 * 10), tail = chosen % (E8 * 10), last = tail % 10;
    const word_pair words = eight_digits_of((uint32_t)head, (uint32_t)(tail / 10));
    int32_t exponent = length - 1 - tens;
    /* Where a digit that is not 0 comes last could not be predicted, so there is no branch on it. */
    uint64_t first = words[0] ^ ASCII_ZEROS, second = words[1] ^ ASCII_ZEROS, has_second = second != 0;
    int32_t count = (int32_t)(8 + 8 * has_second) -
                    (int32_t)((unsigned)__builtin_clzll(second | (first & (has_second - 1))) / 8);
    count = MAX(count, (last != 0) * 17);
    char *digits = start_digits(to, exponent);
    store_le64(digits, words[0]);
    store_le64(digits + 8, words[1]);
    store_le64(digits + 16, last | ASCII_ZEROS);
    return place_point(to, count, exponent, SHORTEST);
}

/* The same for at most 9 digits. */
static ALWAYS_INLINE char *put_short_chosen(char *to, uint64_t chosen, int tens)
{
    const int32_t length = digit_count(chosen), exponent = length - 1 - tens;
    const uint32_t padded = (uint32_t)(chosen * small_fives[9 - length] << (9 - length)), last = padded % 10;
    const uint64_t spread = spread_digits(padded / 10);
    char *digits = start_digits(to, exponent);
    store_le64(digits, spread | ASCII_ZEROS);
    store_le64(digits + 8, last | ASCII_ZEROS);
    const int32_t count = 8 - (int32_t)((unsigned)__builtin_clzll(spread) / 8);
    return place_point(to, MAX(count, (last != 0) * 9), exponent, SHORTEST);
}

/* What scale_to_odd() gives, for a scale that is exactly `factor` / 2^60. */
static ALWAYS_INLINE uint64_t multiply_to_odd(uint64_t value, uint64_t factor)
{
    const struct wide product = wide_product(value << 4, factor);
    return product.high | (product.low != 0);
}

static NEVER_INLINE char *put_any_shortest(char *to, uint64_t significand, int twos, bool gap_below_is_half)
{
    struct scale scale = scale_for(twos, gap_below_is_half);
    uint64_t excluded = significand & 1; /* A midpoint reads back as the even neighbour. */
    uint64_t least = scale_to_odd(&scale, significand * 4 - 2 + gap_below_is_half) + excluded;
    uint64_t exact = scale_to_odd(&scale, significand * 4);
    uint64_t most = scale_to_odd(&scale, significand * 4 + 2) - excluded;
    if (UNLIKELY(scale.in_doubt))
        return put_doubtful(to, significand, twos, gap_below_is_half, SHORTEST);
    return put_chosen(to, choose_between(least, exact, most), scale.tens);
}

/* For a number that is no power of two. The power of five that scales it mostly fits in a word. */
static ALWAYS_INLINE char *put_shortest(char *to, uint64_t significand, int twos, bool is_single)
{
    const int tens = tens_for(twos, false);
    if (UNLIKELY(tens < 0 || tens > MOST_EXACT_TENS))
        return put_any_shortest(to, significand, twos, false);
    const uint64_t factor = small_fives[tens] << (60 + twos + tens), excluded = significand & 1;
    uint64_t least = multiply_to_odd(significand * 4 - 2, factor) + excluded;
    uint64_t exact = multiply_to_odd(significand * 4, factor);
    uint64_t most = multiply_to_odd(significand * 4 + 2, factor) - excluded;
    const uint64_t chosen = choose_between(least, exact, most);
    return is_single ? put_short_chosen(to, chosen, tens) : put_chosen(to, chosen, tens);
}

/* For formats with no more bits of exponent or of fraction than a double has. */
static ALWAYS_INLINE char *put_narrow(char *to, uint64_t word, unsigned exponent_bits, unsigned fraction_bits,
                                      enum style style)
{
    uint64_t hidden_bit = UINT64_C(1) << fraction_bits;
    uint64_t fraction = word & (hidden_bit - 1);
    int highest = (int)low_mask(exponent_bits);
    int biased = (int)(word >> fraction_bits & (unsigned)highest);
    *to = '-';
    to += word >> (exponent_bits + fraction_bits) & 1;
    const int bias = highest / 2 + (int)fraction_bits;
    if (style == SHORTEST && LIKELY(biased && biased != highest && fraction))
        return put_shortest(to, fraction | hidden_bit, biased - bias, fraction_bits <= 23);
    if (UNLIKELY(biased == highest))
        return put_word(to, fraction ? FLOAT_NAN : FLOAT_INFINITE, style);
    if (!biased && !fraction)
        return put_word(to, FLOAT_ZERO, style);
    uint64_t significand = biased ? fraction | hidden_bit : fraction;
    int twos = MAX(biased, 1) - bias;
    if (style == GENERAL)
        return put_general(to, significand, twos);
    return put_any_shortest(to, significand, twos, !fraction && biased > 1);
}

static ALWAYS_INLINE char *put_double(char *to, double value, enum style style)
{
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return put_narrow(to, word, 11, DOUBLE_FRACTION_BITS, style);
}

static NEVER_INLINE char *put_any_general(char *to, double value)
{
    return put_double(to, value, GENERAL);
}

/* Most numbers are shown with no exponent. One multiplication by an exact power of ten scales such a number
 * to six digits, with an error far too small to matter, unless the result is nearly halfway between two whole
 * numbers. */
char *put_double_general(char *to, double value)
{
    static const double tens[] = { 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1,   1e1, 1e2,
                                   1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9 };
    const double *const ten_to = tens + 5, size = __builtin_fabs(value);
    if (UNLIKELY(!(size >= 1e-4 && size < 999999)))
        return put_any_general(to, value);
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    int32_t exponent = ((int32_t)(word >> DOUBLE_FRACTION_BITS & 0x7FF) - 1023) * 1233 >> 12;
    exponent += size >= ten_to[exponent + 1];
    /* In units of 2^-10, and with one half added. */
    uint32_t scaled = (uint32_t)(int32_t)(size * ten_to[5 - exponent] * 1024) + 512, kept = scaled / 1024;
    if (UNLIKELY((scaled + 1) % 1024 < 2 || kept - 100000 >= 900000))
        return put_any_general(to, value);
    *to = '-';
    to += word >> 63;
    uint32_t thousands = kept / 1000;
    uint64_t digits = load_u32(three_digits[thousands], false) |
                      (uint64_t)load_u32(three_digits[kept - thousands * 1000], false) << 24;
    int32_t count = significant(digits ^ (ASCII_ZEROS >> 16));
    const int32_t zeros = leading_zeros(exponent), whole = exponent + zeros + 1,
                  before_point = MAX(exponent + 1, 0);
    store_le64(to, (digits & -(uint64_t)!zeros) | ASCII_ZEROS);
    store_le64(to + 1 + zeros + before_point, digits >> before_point * 8);
    to[whole] = '.';
    count += zeros;
    return to + (count > whole ? count + 1 : whole);
}

char *put_double_shortest(char *to, double value)
{
    return put_double(to, value, SHORTEST);
}

char *put_float_shortest(char *to, float value)
{
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    return put_narrow(to, word, 8, 23, SHORTEST);
}

static char *put_any(char *to, const struct float_bits *value, enum style style)
{
    uint32_t fraction_bits = value->bits - 1 - value->exponent_bits;
    if (value->exponent_bits <= 11 && fraction_bits <= DOUBLE_FRACTION_BITS)
        return put_narrow(to, value->words[0], value->exponent_bits, fraction_bits, style);
    struct binary_number number;
    enum float_category category = float_split(value, &number);
    *to = '-';
    to += float_is_negative(value);
    return category == FLOAT_NUMBER ? put_exactly(to, &number, style) : put_word(to, category, style);
}

static void print(struct buffer *out, const struct float_bits *value, enum style style)
{
    char *to = buffer_reserve(out, MOST_DIGITS + FLOAT_ROOM);
    if (to)
        buffer_commit(out, put_any(to, value, style));
}

void float_print_general(struct buffer *out, const struct float_bits *value)
{
    print(out, value, GENERAL);
}

void float_print_shortest(struct buffer *out, const struct float_bits *value)
{
    print(out, value, SHORTEST);
}
