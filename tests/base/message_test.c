/* Errors and suggestions. */
#include "base/suggest.h"
#include "support/test.h"

#include <errno.h>
#include <string.h>

static void check_report(const runnel_error *err, const char *want, int status)
{
    char text[2048] = "";
    FILE *to = fmemopen(text, sizeof text, "w");
    CHECK_U64(want, runnel_error_report(err, to), status);
    fclose(to);
    CHECK_TEXT("report", text, want);
}

static void test_the_first_failure_and_place_stay(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    check_report(&err, "", 0);
    error_set(&err, RUNNEL_INVALID, "bad %s", "\x1B[2J\xC2\x9B");
    error_set(&err, RUNNEL_IO, "later");
    error_locate(&err, "t/s", 12);
    error_locate(&err, "other", 1);
    check_report(&err, "t/s: byte 12: error: bad ?[2J??\n", 1);
}

static void test_columns_count_characters(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct source_text source = { "m", "one\n\t\xC3\xA9 x\nthree", 15 };
    CHECK("fails", !fail_in_text(&err, &source, 8, "no"));
    check_report(&err, "m:2:4: error: no\n     \xC3\xA9 x\n       ^\n", 1);
}

static void test_a_long_path_keeps_its_end(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    char path[1000];
    snprintf(path, sizeof path, "%900s", "/end");
    errno = ENOENT;
    fail_errno(&err, "open", path);
    CHECK_U64("code", err.code, RUNNEL_NOT_FOUND);
    CHECK_TEXT("end", err.file + sizeof err.file - 5, "/end");
}

static void test_suggestions(void **state)
{
    (void)state;
    static const char *const names[] = { "sched_switch", "size", "side", "frequency" };
    static const struct {
        const char *why, *typed, *want;
    } rows[] = {
        { "a swap", "frequnecy", "frequency" },
        { "case and dashes", "Sched-Switch", "sched_switch" },
        { "a tie goes by spelling", "sixe", "side" },
        { "nothing close", "clock", "" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct suggestion suggestion = { .typed = rows[i].typed };
        for (size_t j = 0; j < COUNT_OF(names); j++)
            suggest(&suggestion, names[j]);
        CHECK_TEXT(rows[i].why, suggestion.best ? suggestion.best : "", rows[i].want);
        CHECK_HOLDS(rows[i].why, suggestion_hint(&suggestion), rows[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_first_failure_and_place_stay),
        cmocka_unit_test(test_columns_count_characters),
        cmocka_unit_test(test_a_long_path_keeps_its_end),
        cmocka_unit_test(test_suggestions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
