/* The quick ways of making text, against printf() and against their portable twins. */
#include "support/sample.h"

#include "output/text/formatter.h"

#include <inttypes.h>
#include <stdio.h>

#define CHECK_PUT(put, value, format)                                                                        \
    do {                                                                                                     \
        char got[FLOAT_ROOM], want[FLOAT_ROOM];                                                              \
        *put(got, value) = 0;                                                                                \
        snprintf(want, sizeof want, format, value);                                                          \
        CHECK_TEXT(#put, got, want);                                                                         \
    } while (0)

static void check_integer(uint64_t value)
{
    CHECK_PUT(put_u64_quickly, value, "%" PRIu64);
    CHECK_PUT(put_i64_quickly, (int64_t)value, "%" PRId64);
    CHECK_PUT(put_hex_quickly, value, "%" PRIX64);
    CHECK_PUT(put_up_to_3_digits, value % 1000, "%" PRIu64);
    const uint32_t first = (uint32_t)(value % 100000000), second = 99999999 - first;
    const word_pair got = eight_digits_of(first, second), want = eight_digits_of_portable(first, second);
    CHECK("eight digits", got[0] == want[0] && got[1] == want[1]);
}

static void test_integers(void **state)
{
    uint64_t seed = 1;
    (void)state;
    for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10)
        for (uint64_t near = 0; near < 3; near++)
            check_integer(power + near - 1), check_integer(near - 1 - power);
    for (uint64_t i = 0; i < 10000; i++)
        check_integer(i * 10000 + 9999), check_integer(i);
    for (unsigned i = 0; i < 50000; i++)
        check_integer(random_next(&seed) >> i % 64);
}

static void check_near(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    for (uint64_t near = 0; near < 3; near++)
        CHECK_PUT(put_double_general, double_from_bits(bits + near - 1), "%g");
}

static void test_floats_with_no_exponent(void **state)
{
    static const double scales[] = { 1, -10, 1e2, -1e3, 1e4, 1e5, -1e6, 1e7, 1e8, 1e9, 1e10 };
    uint64_t seed = 1;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        check_near(100000 / scales[i]);
        check_near(999999.5 / scales[i]);
        check_near(999999.9 / scales[i]);
        for (unsigned k = 0; k < 1000; k++) {
            check_near(((double)random_below(&seed, 1000000) + 0.5) / scales[i]);
            check_near((double)random_below(&seed, 1000) * 1000 / scales[i] + 1e-300);
            check_near((double)random_below(&seed, UINT64_C(1) << 40) / 1e6 / scales[i]);
        }
    }
}

/* `room` events at a time. */
static void format_trace(enum output_format format, bool has_newer_cpu, size_t room, struct buffer *text)
{
    runnel_error err = { 0 };
    struct style style = style_default();
    struct formatter formatter;
    const runnel_event *const *run;
    style.format = format;
    formatter_init(&formatter, &style);
    formatter.writer.has_newer_cpu = has_newer_cpu;
    runnel_reader *reader = runnel_reader_open("t", NULL, &err);
    for (size_t count; (count = runnel_reader_next_batch(reader, &run, &err)) != 0;)
        for (size_t done = 0; done < count; done += room)
            formatter_add(&formatter, text, run + done, MIN(room, count - done), &err);
    CHECK_OK("formatting", &err);
    formatter_free(&formatter);
    runnel_reader_close(reader);
}

static void test_lines_depend_on_neither_the_processor_nor_the_batch(void **state)
{
    uint64_t seed = 1;
    size_t events = 0;
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    for (uint32_t id = 0; id < 2; id++) {
        struct sample sample = { .id = id, .time = 99990000, .embeds_packets = true };
        for (unsigned i = 0; i < 8; i++)
            sample_add_packet(&sample, 16384, &seed);
        sample_write_file(id ? "t/b" : "t/a", sample.bytes.data, sample.bytes.size);
        events += sample_count(&sample);
        sample_free(&sample);
    }
    for (enum output_format format = FORMAT_TEXT; format <= FORMAT_JSONL; format++) {
        struct buffer got = { 0 }, want = { 0 };
        size_t lines = 0;
        format_trace(format, false, 1, &want);
        format_trace(format, CPU_IS_NEWER(), 1000, &got);
        CHECK("the same text", strcmp(buffer_text(&got), buffer_text(&want)) == 0);
        for (size_t i = 0; i < got.size; i++)
            lines += got.data[i] == '\n';
        CHECK_U64("a line for each event", lines, events);
        buffer_free(&got);
        buffer_free(&want);
    }
}

static void test_arrays_in_hexadecimal(void **state)
{
    static const uint8_t event[] = { 0xEF, 0xBE, 0, 0, 2, 0xFF, 0xFF, 0x0A, 0, 0xFE };
    struct buffer text = { 0 };
    (void)state;
    scratch_write("t/metadata",
                  "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
                  "typealias integer { size = 16; base = 16; } := hex;\n"
                  "event { name = e; fields := struct { hex a[2]; integer { size = 8; } n; hex b[n];"
                  " integer { size = 8; base = 16; signed = true; } c[1]; }; };\n");
    sample_write_file("t/s", event, sizeof event);
    format_trace(FORMAT_TEXT, CPU_IS_NEWER(), 1, &text);
    CHECK_TEXT("text", buffer_text(&text),
               "e: { a = [ [0] = 0xBEEF, [1] = 0x0 ], n = 2, b = [ [0] = 0xFFFF, [1] = 0xA ], "
               "c = [ [0] = 0xFE ] }\n");
    text.size = 0;
    format_trace(FORMAT_JSONL, CPU_IS_NEWER(), 1, &text);
    CHECK("JSON has no base",
          strstr(buffer_text(&text), "{\"a\":[48879,0],\"n\":2,\"b\":[65535,10],\"c\":[-2]}"));
    buffer_free(&text);
}

static void test_times_at_any_distance(void **state)
{
    struct style style = style_default();
    struct stamper stamper = { .style = &style };
    struct buffer text = { 0 };
    runnel_event event = { .time = 86399 * (int64_t)NS_PER_SECOND };
    uint64_t seed = 1;
    (void)state;
    style.time.in_utc = true;
    stamper_add(&stamper, &text, &event);
    for (unsigned i = 0; i < 20000; i++) {
        const uint64_t delta = random_below(&seed, UINT64_C(1) << (20 + i % 13));
        const uint64_t time = (uint64_t)(event.time += (int64_t)delta), second = time / NS_PER_SECOND;
        char want[64];
        snprintf(want, sizeof want, "[%02u:%02u:%02u.%09u] (+%u.%09u) ", (unsigned)(second / 3600 % 24),
                 (unsigned)(second / 60 % 60), (unsigned)(second % 60), (unsigned)(time % NS_PER_SECOND),
                 (unsigned)(delta / NS_PER_SECOND), (unsigned)(delta % NS_PER_SECOND));
        text.size = 0;
        stamper_add(&stamper, &text, &event);
        CHECK_TEXT("a time", buffer_text(&text), want);
    }
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_integers),
        cmocka_unit_test(test_floats_with_no_exponent),
        cmocka_unit_test(test_times_at_any_distance),
        SCRATCH_TEST(test_arrays_in_hexadecimal),
        SCRATCH_TEST(test_lines_depend_on_neither_the_processor_nor_the_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
