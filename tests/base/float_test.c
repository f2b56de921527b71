#include "base/bits.h"
#include "base/float_exact.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

#ifndef ROUNDS
#define ROUNDS 40000
#endif

static double double_of(uint64_t word)
{
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* Random bits, short decimals (which make ties), whole numbers and powers of two. */
static double random_double(uint64_t *seed)
{
    char text[40];
    uint64_t word = random_next(seed);
    switch (random_below(seed, 6)) {
    case 0:
        snprintf(text, sizeof text, "%de%d", (int)(word % 20000000), (int)random_below(seed, 50) - 20);
        return strtod(text, NULL);
    case 1:
        return ldexp((double)(word >> random_below(seed, 64)), (int)random_below(seed, 40) - 20);
    case 2:
        return double_of((word << 52) + random_below(seed, 3) - 1);
    case 3:
        return double_of(word >> random_below(seed, 64));
    default:
        return double_of(word);
    }
}

static void test_general_equals_printf(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < ROUNDS * 4; i++) {
        double value = random_double(&seed);
        char got[FLOAT_ROOM], want[FLOAT_ROOM];
        *put_double_general(got, value) = '\0';
        snprintf(want, sizeof want, "%g", value);
        CHECK_TEXT("%g", got, want);
    }
}

static void significant_digits(const char *text, char *digits)
{
    size_t count = 0;
    for (; *text && *text != 'e'; text++)
        if (*text >= (count ? '0' : '1') && *text <= '9')
            digits[count++] = *text;
    while (count && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
}

static bool reads_back(const char *text, double value, bool is_single)
{
    return is_single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value;
}

static void check_shortest(const char *text, double value, bool is_single)
{
    char got[FLOAT_ROOM], nearest[FLOAT_ROOM], want[FLOAT_ROOM];
    CHECK(text, reads_back(text, value, is_single) && strpbrk(text, ".e"));
    significant_digits(text, got);
    int count = (int)strlen(got);
    if (count > 1) {
        snprintf(nearest, sizeof nearest, "%.*e", count - 2, value);
        CHECK(text, !reads_back(nearest, value, is_single));
    }
    snprintf(nearest, sizeof nearest, "%.*e", MAX(count, 1) - 1, value);
    significant_digits(nearest, want);
    if (reads_back(nearest, value, is_single))
        CHECK_TEXT("the nearest of that length", got, want);
}

static void test_shortest_reads_back(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < ROUNDS; i++) {
        double value = random_double(&seed);
        char text[FLOAT_ROOM];
        *put_double_shortest(text, value) = '\0';
        if (isfinite(value))
            check_shortest(text, value, false);
        *put_float_shortest(text, (float)value) = '\0';
        if (isfinite((float)value))
            check_shortest(text, (float)value, true);
    }
}

static void test_long_division_agrees_with_the_fast_path(void **state)
{
    (void)state;
    uint64_t seed = 3;
    struct buffer out = { 0 };
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t exponent_bits = i % 2 ? 11 : 1 + (uint32_t)random_below(&seed, 11);
        uint32_t bits = 1 + exponent_bits + (i % 2 ? 52 : (uint32_t)random_below(&seed, 53));
        uint64_t word = random_next(&seed) & low_mask(bits) & UINT64_MAX << random_below(&seed, bits);
        struct float_bits value = { &word, bits, exponent_bits };
        struct binary_number number;
        if (float_split(&value, &number) != FLOAT_NUMBER)
            continue;
        for (int precision = 0; precision <= 6; precision += 6) {
            struct decimal_number decimal;
            char digits[FLOAT_ROOM];
            out.size = 0;
            (precision ? float_print_general : float_print_shortest)(&out, &value);
            significant_digits(buffer_text(&out), digits);
            exact_digits(&number, precision, &decimal);
            decimal.digits[decimal.count] = '\0';
            CHECK_TEXT(buffer_text(&out), decimal.digits, digits);
        }
    }
    buffer_free(&out);
}

static void test_known_numbers(void **state)
{
    (void)state;
    static const struct {
        const char *why;
        uint32_t bits, exponent_bits;
        uint64_t words[4];
        const char *shortest, *general;
    } rows[] = {
        { "one", 64, 11, { 0x3FF0000000000000 }, "1.0", "1" },
        { "negative zero", 64, 11, { 0x8000000000000000 }, "-0.0", "-0" },
        { "the least double", 64, 11, { 1 }, "5e-324", "4.94066e-324" },
        { "the last plain power", 64, 11, { 0x430C6BF526340000 }, "1000000000000000.0", "1e+15" },
        { "a midpoint", 64, 11, { 0x44B52D02C7E14AF6 }, "1e+23", "1e+23" },
        { "half", 16, 5, { 0x2E66 }, "0.1", "0.0999756" },
        { "the least half", 16, 5, { 1 }, "6e-08", "5.96046e-08" },
        { "half infinity", 16, 5, { 0xFC00 }, "-inf", "-inf" },
        { "quad pi",
          128,
          15,
          { 0x8469898CC51701B8, 0x4000921FB54442D1 },
          "3.1415926535897932384626433832795028",
          "3.14159" },
        { "the least quad", 128, 15, { 1 }, "6e-4966", "6.47518e-4966" },
        { "the greatest quad",
          128,
          15,
          { UINT64_MAX, 0x7FFEFFFFFFFFFFFF },
          "1.189731495357231765085759326628007e+4932",
          "1.18973e+4932" },
        { "quad NaN", 128, 15, { 1, 0xFFFF000000000000 }, "-nan", "-nan" },
        { "the least of 256 bits", 256, 19, { 1 }, "2e-78984", "2.24801e-78984" },
        { "an exponent across words", 72, 11, { 0xF800000000000000, 0x3F }, "1.5", "1.5" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct float_bits value = { rows[i].words, rows[i].bits, rows[i].exponent_bits };
        struct buffer out = { 0 };
        float_print_shortest(&out, &value);
        CHECK_TEXT(rows[i].why, buffer_text(&out), rows[i].shortest);
        out.size = 0;
        float_print_general(&out, &value);
        CHECK_TEXT(rows[i].why, buffer_text(&out), rows[i].general);
        buffer_free(&out);
    }
}

static void test_widest_format_rounds_like_its_shortest_digits(void **state)
{
    (void)state;
    uint64_t seed = 4, words[SIGNIFICAND_WORDS];
    struct float_bits value = { words, 1 + FLOAT_MAX_EXPONENT_BITS + FLOAT_MAX_FRACTION_BITS,
                                FLOAT_MAX_EXPONENT_BITS };
    for (int round = 0; round < 30; round++) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = random_next(&seed);
        struct binary_number number;
        struct decimal_number all, six;
        CHECK_U64("a number", float_split(&value, &number), FLOAT_NUMBER);
        exact_digits(&number, 0, &all);
        exact_digits(&number, 6, &six);
        double logarithm = (number.exponent + 1024 + log2(1 + ldexp((double)words[15], -64))) * log10(2);
        CHECK_U64("exponent", all.exponent, (int64_t)floor(logarithm));
        CHECK("about 309 digits", all.count > 300 && all.count < 312);
        all.digits[9] = six.digits[9] = '\0';
        CHECK("six digits", fabs(strtod(all.digits, NULL) - strtod(six.digits, NULL)) <= 500);
        CHECK("nine digits", fabs(log10(strtod(all.digits, NULL)) - 8 + all.exponent - logarithm) < 1e-7);
    }
}

static void test_conversion_rounds_like_the_processor(void **state)
{
    (void)state;
    uint64_t seed = 5;
    for (int i = 0; i < ROUNDS; i++) {
        double value = random_double(&seed);
        uint64_t word, narrow, wide[2];
        memcpy(&word, &value, sizeof word);
        struct float_bits from = { &word, 64, 11 }, single = { &narrow, 32, 8 }, quad = { wide, 128, 15 };
        bool is_exact = float_convert(&from, 32, 8, &narrow);
        CHECK("widening is exact", float_convert(&from, 128, 15, wide));
        CHECK_U64("finite", float_is_finite(&quad), isfinite(value) != 0);
        if (isnan(value)) {
            CHECK("NaN stays", isnan(float_to_double(&single)) && isnan(float_to_double(&quad)));
            continue;
        }
        volatile float rounded = (float)value;
        CHECK("narrowing", float_to_double(&single) == rounded);
        CHECK_U64("exactness", is_exact, rounded == value);
        CHECK("there and back", float_to_double(&quad) == value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_general_equals_printf),
        cmocka_unit_test(test_shortest_reads_back),
        cmocka_unit_test(test_long_division_agrees_with_the_fast_path),
        cmocka_unit_test(test_known_numbers),
        cmocka_unit_test(test_widest_format_rounds_like_its_shortest_digits),
        cmocka_unit_test(test_conversion_rounds_like_the_processor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
