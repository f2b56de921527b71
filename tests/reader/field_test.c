/* Field handles at the ends of each integer's range, on the first event of a class and on later ones. */
#include "support/sample.h"

static const char metadata[] =
    "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
    "event { name = e; fields := struct { integer { size = 3; } low;\n"
    "    integer { size = 5; signed = true; } small; integer { size = 64; } large;\n"
    "    integer { size = 64; signed = true; } whole; }; };\n";

#define LEAST                                                                                                \
    "\x80"                                                                                                   \
    "\0\0\0\0\0\0\0\0"                                                                                       \
    "\0\0\0\0\0\0\0\x80"
#define MOST                                                                                                 \
    "\x7F"                                                                                                   \
    "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"                                                                       \
    "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F"

static const struct row {
    const char *path;
    bool is_most, fits_u64, fits_i64;
    int64_t number;
} rows[] = {
    { "low", false, true, true, 0 },
    { "low", true, true, true, 7 },
    { "small", false, false, true, -16 },
    { "small", true, true, true, 15 },
    { "large", false, true, true, 0 },
    { "large", true, true, false, -1 },
    { "whole", false, false, true, INT64_MIN },
    { "whole", true, true, true, INT64_MAX },
};

static void check_row(const struct row *row)
{
    runnel_error err = { 0 };
    runnel_reader *reader = runnel_reader_open("t", NULL, &err);
    const runnel_field *field = runnel_reader_field(reader, "e", row->path, RUNNEL_I64, &err);
    for (int i = 0; i < 4; i++) {
        const runnel_event *event = runnel_reader_next(reader, &err);
        uint64_t as_unsigned;
        int64_t as_signed;
        CHECK_OK(row->path, &err);
        if (i % 2 != row->is_most)
            continue;
        CHECK_U64(row->path, runnel_event_i64(event, field, &as_signed), row->fits_i64);
        CHECK(row->path, !row->fits_i64 || as_signed == row->number);
        CHECK_U64(row->path, runnel_event_u64(event, field, &as_unsigned), row->fits_u64);
        CHECK(row->path, !row->fits_u64 || as_unsigned == (uint64_t)row->number);
    }
    runnel_reader_close(reader);
}

static void test_a_number_is_given_only_if_it_fits(void **state)
{
    static const char data[] = LEAST MOST LEAST MOST;
    (void)state;
    scratch_write("t/metadata", metadata);
    sample_write_file("t/s", data, sizeof data - 1);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_row(&rows[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(test_a_number_is_given_only_if_it_fits) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
