/* JSON, read into a tree and written again. */
#include "ctf/metadata/json/writer.h"
#include "support/test.h"

static struct json *parse(const char *text, enum json_syntax syntax, struct arena *arena, runnel_error *err)
{
    struct source_text source = { "text", text, strlen(text) };
    return json_parse(&source, 0, source.size, syntax, arena, err);
}

static void test_round_trip(void **state)
{
    (void)state;
    static const struct {
        const char *why, *text, *want;
    } rows[] = {
        { "numbers keep every digit", "[123456789012345678901234567890,-0.10e+3]",
          "[123456789012345678901234567890, -0.10e+3]" },
        { "a number that ends the text", "7", "7" },
        { "keys keep their order, repeated or not", "{\"b\":null,\"a\":{},\"b\":true}",
          "{\"b\": null, \"a\": {}, \"b\": true}" },
        { "a surrogate pair", "\"\\ud83d\\ude00\"", "\"\xF0\x9F\x98\x80\"" },
        { "what would end a string or a record", "\"\\\"\\\\\\u001e\\u0000\"", "\"\\\"\\\\\\u001e\\u0000\"" },
        { "trailing commas, but not in strings", "[{\"a\":\",]\\\",}\",\n},]", "[{\"a\": \",]\\\",}\"}]" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        struct arena arena = { 0 };
        struct buffer text = { 0 };
        const struct json *tree = parse(rows[i].text, JSON_TRAILING_COMMAS, &arena, &err);
        CHECK_OK(rows[i].why, &err);
        json_put_tree(&(struct json_writer){ .out = &text }, tree, false);
        CHECK_TEXT(rows[i].why, buffer_text(&text), rows[i].want);
        buffer_free(&text);
        arena_free(&arena);
    }
}

static void test_errors(void **state)
{
    (void)state;
    static const struct {
        const char *why, *text;
        enum json_syntax syntax;
        uint32_t line, column;
        const char *want;
    } rows[] = {
        { "a trailing comma", "[1,\n ]", JSON_STRICT, 2, 2, "invalid JSON" },
        { "a comma after nothing", "[,]", JSON_TRAILING_COMMAS, 1, 3, "invalid JSON" },
        { "a missing comma", "{\"a\": 1\r\n  \"b\": 2}", JSON_STRICT, 2, 3, "invalid JSON" },
        { "the innermost open bracket", "{\"a\": [1, 2", JSON_STRICT, 1, 7, "this array is never closed" },
        { "a second value", "{} {}", JSON_STRICT, 1, 4, "trailing garbage" },
        { "one that never ends", "{} \"a", JSON_STRICT, 1, 4, "trailing garbage" },
        { "half a surrogate pair", "[\"\\ud83d\"]", JSON_STRICT, 1, 3, "surrogate" },
        { "an overlong form", "[\"\xC0\x80\"]", JSON_STRICT, 1, 2, "not valid UTF-8" },
        { "nothing", "  ", JSON_STRICT, 1, 3, "expected a JSON value" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        struct arena arena = { 0 };
        CHECK(rows[i].why, !parse(rows[i].text, rows[i].syntax, &arena, &err));
        CHECK_HOLDS(rows[i].why, err.message, rows[i].want);
        CHECK_U64(rows[i].why, err.line, rows[i].line);
        CHECK_U64(rows[i].why, err.column, rows[i].column);
        arena_free(&arena);
    }
}

static void test_invalid_text_is_taken_as_latin_1(void **state)
{
    (void)state;
    struct buffer text = { 0 };
    json_put_text(&(struct json_writer){ .out = &text }, NULL, "caf\xE9");
    CHECK_TEXT("Latin-1", buffer_text(&text), "\"caf\xC3\xA9\"");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_round_trip),
        cmocka_unit_test(test_errors),
        cmocka_unit_test(test_invalid_text_is_taken_as_latin_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
