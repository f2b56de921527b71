#include "support/test.h"

#include "ctf/decode/clock.h"

static void test_narrow_stamps_wrap_once(void **state)
{
    static const struct {
        const char *why;
        uint64_t now, stamp, mask, want;
    } rows[] = {
        { "high bits are kept", 0x3410, 0x80, 0xFF, 0x3480 },
        { "an equal stamp is no wrap", 0x34F0, 0xF0, 0xFF, 0x34F0 },
        { "a smaller stamp wraps", 0x34F0, 0x05, 0xFF, 0x3505 },
        { "full width replaces", 0x34F0, 0x05, UINT64_MAX, 0x05 },
        { "no stamp changes nothing", 0x34F0, 0, 0, 0x34F0 },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK_U64(rows[i].why, clock_advance(rows[i].now, rows[i].stamp, rows[i].mask), rows[i].want);
}

static void test_times_are_rounded_down_once(void **state)
{
    static const struct {
        const char *why;
        struct clock_class clock;
        uint64_t cycles;
        int64_t want;
    } rows[] = {
        { "thirds add up", { .frequency = 3, .offset_cycles = 1 }, 2, 1000000000 },
        { "before the origin", { .frequency = 3, .offset_seconds = -1 }, 1, -666666667 },
        { "past 2^53", { .frequency = 168000000 }, UINT64_C(168000000000000021), 1000000000000000125 },
        { "too late for 64 bits", { .frequency = 1 }, UINT64_C(1) << 40, TIME_WIDE },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK_U64(rows[i].why, time_narrow(clock_time(&rows[i].clock, wide_from_u64(0), rows[i].cycles)),
                  rows[i].want);
}

static uint64_t any_magnitude(uint64_t *seed)
{
    uint64_t number = random_next(seed);
    return number >> random_below(seed, 64);
}

static void test_the_multiplication_equals_the_division(void **state)
{
    uint64_t seed = 1;
    (void)state;
    for (int round = 0; round < 4000; round++) {
        struct clock_class clock = { .frequency = any_magnitude(&seed) | (uint64_t)(round % 2) };
        clock.frequency = round % 7 && clock.frequency ? clock.frequency : NS_PER_SECOND;
        clock.offset_cycles = random_next(&seed) % clock.frequency;
        clock.offset_seconds = (int64_t)random_below(&seed, UINT64_C(1) << 34) - (INT64_C(1) << 33);
        struct wide shift = wide_from_i64((int64_t)random_below(&seed, 2000) - 1000);
        struct timescale scale;
        timescale_init(&scale, &clock, shift);
        for (int i = 0; i < 30; i++) {
            uint64_t cycles = scale.origin + (i % 3 ? any_magnitude(&seed) : scale.reach + (uint64_t)(i % 2));
            CHECK_U64("a time", timescale_time(&scale, cycles),
                      time_narrow(clock_time(&clock, shift, cycles)));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_narrow_stamps_wrap_once),
        cmocka_unit_test(test_times_are_rounded_down_once),
        cmocka_unit_test(test_the_multiplication_equals_the_division),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
