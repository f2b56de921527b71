/* Bits, and integers of 64 bits and more. */
#include "base/integer.h"
#include "base/number.h"
#include "base/wide.h"
#include "support/test.h"

#include <inttypes.h>

static void check_number(uint64_t value)
{
    char got[NUMBER_ROOM], want[NUMBER_ROOM];
    *put_u64(got, value) = '\0';
    snprintf(want, sizeof want, "%" PRIu64, value);
    CHECK_TEXT("unsigned", got, want);
    *put_i64(got, (int64_t)value) = '\0';
    snprintf(want, sizeof want, "%" PRId64, (int64_t)value);
    CHECK_TEXT("signed", got, want);
    *put_hex(got, value) = '\0';
    snprintf(want, sizeof want, "%" PRIX64, value);
    CHECK_TEXT("hexadecimal", got, want);
}

static void test_numbers_equal_printf(void **state)
{
    (void)state;
    uint64_t seed = 1, power = 1;
    for (int i = 0; i < 64; i++, power *= 10) {
        check_number(power);
        check_number(power - 1);
        check_number(UINT64_C(1) << i);
    }
    for (int i = 0; i < 50000; i++)
        check_number(random_next(&seed) >> i % 64);
}

static void test_bits_read_agrees_with_one_bit_at_a_time(void **state)
{
    (void)state;
    uint64_t seed = 2;
    uint8_t bytes[16 + READ_SLACK];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)random_next(&seed);
    for (unsigned start = 0; start < 24; start++) {
        uint64_t little = 0, big = 0, reversed = 0;
        for (unsigned bits = 1, at = start; bits <= 64; bits++, at++) {
            little |= (uint64_t)(bytes[at / 8] >> at % 8 & 1) << (bits - 1);
            reversed = reversed << 1 | little >> (bits - 1);
            big = big << 1 | (bytes[at / 8] >> (7 - at % 8) & 1);
            CHECK_U64("little-endian", bits_read(bytes, start, bits, false), little);
            CHECK_U64("big-endian", bits_read(bytes, start, bits, true), big);
            CHECK_U64("reversed", bits_reverse(little, bits), reversed);
        }
    }
}

static void test_arithmetic_at_its_edges(void **state)
{
    (void)state;
    CHECK_U64("negative", sign_extend(4, 3), -4);
    CHECK_U64("positive", sign_extend(3, 3), 3);
    CHECK_U64("aligned already", align_up(64, 32), 64);
    CHECK_U64("aligned", align_up(65, 32), 96);
    CHECK_U64("sum", add_saturating(UINT64_MAX, 2), UINT64_MAX);
    CHECK_U64("product", multiply_saturating(UINT64_C(1) << 32, UINT64_C(1) << 32), UINT64_MAX);
    CHECK_U64("high half", wide_product(UINT64_MAX, UINT64_MAX).high, UINT64_MAX - 1);
    CHECK_U64("low half", wide_product(UINT64_MAX, UINT64_MAX).low, 1);
}

static void test_wide_integers_parse_print_compare_and_fit(void **state)
{
    (void)state;
    static const struct {
        const char *text; /* In rising order. */
        uint64_t signed_bits;
    } rows[] = {
        { "-170141183460469231731687303715884105729", 129 },
        { "-170141183460469231731687303715884105728", 128 },
        { "-9223372036854775809", 65 },
        { "-9223372036854775808", 64 },
        { "-2", 2 },
        { "1", 2 },
        { "9223372036854775807", 64 },
        { "18446744073709551616", 66 },
        { "1000000000000000000000000000000000000", 121 },
    };
    runnel_error err = { 0 };
    struct arena arena = { 0 };
    struct integer value, previous = { 0 };
    for (size_t i = 0; i < COUNT_OF(rows); i++, previous = value) {
        const char *text = rows[i].text;
        bool negative = *text == '-';
        struct buffer out = { 0 };
        int64_t narrow;
        CHECK(text,
              integer_parse(text + negative, strlen(text + negative), 10, negative, &arena, &value, &err));
        integer_print(&out, &value);
        CHECK_TEXT("printed", buffer_text(&out), text);
        CHECK(text, integer_fits(&value, rows[i].signed_bits, true) &&
                        !integer_fits(&value, rows[i].signed_bits - 1, true));
        CHECK_U64(text, integer_fits(&value, rows[i].signed_bits - 1, false), !negative);
        CHECK_U64(text, integer_to_i64(&value, &narrow), rows[i].signed_bits <= 64);
        CHECK(text, !i || (integer_compare(&previous, &value) < 0 && integer_compare(&value, &previous) > 0));
        buffer_free(&out);
    }
    CHECK("no negative zero", integer_parse("0", 1, 16, true, &arena, &value, &err) && !value.negative);
    CHECK("a digit of another base", !integer_parse("18", 2, 8, false, &arena, &value, &err));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_equal_printf),
        cmocka_unit_test(test_bits_read_agrees_with_one_bit_at_a_time),
        cmocka_unit_test(test_arithmetic_at_its_edges),
        cmocka_unit_test(test_wide_integers_parse_print_compare_and_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
