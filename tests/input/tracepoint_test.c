#include "input/formats/tracepoint.h"
#include "support/test.h"

#include <stdio.h>

static void test_the_size_of_an_arrays_elements(void **state)
{
    (void)state;
    static const struct {
        const char *why, *declaration;
        uint32_t element_size;
    } rows[] = {
        { "the count divides the size", "word_t values[2]", 4 },
        { "a count that is a name leaves it to the type", "u16 values[MOST]", 2 },
        { "so do several dimensions", "u8 values[2][4]", 1 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct arena arena = { 0 };
        runnel_error err = { 0 };
        char text[128];
        int size = snprintf(text, sizeof text,
                            "name: made\nID: 1\nformat:\n\tfield:%s;\toffset:8;\tsize:8;\tsigned:0;\n",
                            rows[i].declaration);
        const struct tracepoint *tracepoint =
            tracepoint_parse(&arena, text, (size_t)size, (struct kernel_abi){ .long_size = 8 }, &err);
        CHECK_OK(rows[i].why, &err);
        CHECK_TEXT(rows[i].why, tracepoint->fields->name, "values");
        CHECK_U64(rows[i].why, tracepoint->fields->element_size, rows[i].element_size);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_the_size_of_an_arrays_elements) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
