/* Metadata that is huge, deep or explosive, and memory that runs out, in every dialect. */
#include "base/limits.h"
#include "ctf2/spelling.h"
#include "support/allocation.h"
#include "support/outline.h"

#define START                                                                                                \
    "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; typealias integer { size = 8; } := u8;"

static void repeat(struct buffer *text, const char *part, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_add_text(text, part);
}

/* Frees the text. */
static struct model *parse(struct buffer *text, runnel_error *err)
{
    struct model *model = metadata_parse("metadata", text->data, text->size, NULL, err);
    buffer_free(text);
    return model;
}

static void check_past_limit(const char *why, struct buffer *text, const char *part)
{
    runnel_error err = { 0 };
    CHECK(why, !parse(text, &err));
    CHECK_HOLDS(why, err.message, part);
    CHECK_U64(why, err.code, RUNNEL_LIMIT);
}

static void test_deep_syntax(void **state)
{
    (void)state;
    static const struct {
        enum packet_form form;
        const char *start, *opening;
    } rows[] = {
        { FORM_1_8, START, "struct { " },
        { FORM_1_8, START, "enum : " },
        { FORM_1_8, START, "integer { a := " },
        { FORM_1_8, START "env { a = ", "(" },
        { FORM_PRE_1_8, "typedef ", "string { typedef " },
        { FORM_PROPOSAL_1_6, "", "struct { " },
        { FORM_PROPOSAL_1_6, "", "enum <" },
        { FORM_PROPOSAL_1_6, "", "array { elem_type = " },
        { FORM_PROPOSAL_1_6, "typedef int a", "[1]" },
        { FORM_2, "\x1E", "{\"a\":" },
        { FORM_2, "", "[" },
        { FORM_RFC_1_1, "section {", "event {" },
        { FORM_RFC_1_1, "type t {", "parent = type {" },
        { FORM_RFC_1_1, "type t {", "fields = { { type {" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer text = { 0 };
        struct buffer file = { 0 };
        buffer_add_text(&text, rows[i].start);
        repeat(&text, rows[i].opening, 100000);
        add_metadata_packet(&file, rows[i].form, false, buffer_text(&text), 0);
        buffer_free(&text);
        check_past_limit(rows[i].opening, &file, "nested deeper");
    }
}

static void test_aliases(void **state)
{
    (void)state;
    struct buffer text = { 0 };
    buffer_add_text(&text, START "typedef struct { u8 id; } t0;");
    for (int i = 0; i < 100; i++)
        buffer_printf(&text, "typedef struct { t%d a, b; } t%d;", i, i + 1);
    buffer_add_text(&text, "stream { event.header := t100; };");
    check_past_limit("doubling at each level", &text, "once its aliases are expanded");

    buffer_add_text(&text, START "typedef struct { u8 id; } t0;");
    for (int i = 0; i < 50000; i++)
        buffer_printf(&text, "typedef struct { t%d a; } t%d;", i, i + 1);
    buffer_add_text(&text, "stream { event.header := t50000; };");
    check_past_limit("a long chain", &text, "nested deeper");

    buffer_add_text(&text, START "struct s { u8 a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, ");
    repeat(&text, "long_name_", 100000);
    buffer_add_text(&text, "; };");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "event { id = %d; fields := struct s; };", i);
    check_past_limit("a long name, often used", &text, "steps to resolve");
}

/* Each "$" becomes a long name, each "#" many members, and each "@" the number of the repetition. */
static void expand(struct buffer *text, const char *pattern, int number)
{
    for (; *pattern; pattern++) {
        if (*pattern == '$')
            repeat(text, "long_name_", 50000);
        else if (*pattern == '@')
            buffer_printf(text, "%d", number);
        else if (*pattern != '#')
            buffer_add_char(text, *pattern);
        for (int i = 0; *pattern == '#' && i < 50000; i++)
            buffer_printf(text, "%sm%d", i ? "," : "", i);
    }
}

static void test_short_uses_of_long_things(void **state)
{
    (void)state;
    static const struct {
        const char *why;
        enum packet_form form;
        const char *start, *use, *end;
    } rows[] = {
        { "a pointer's type", FORM_1_8, START "typealias u8 := $ *; struct s { $ *a", ", *a@", "; };" },
        { "a clock", FORM_1_8,
          START "clock { name = $; }; struct s { integer { size = 8; map = clock.$.value; } :1", ", :1",
          "; };" },
        { "the first word of a path", FORM_PRE_1_8,
          "typedef integer { size = 8; } u8; struct s { struct { u8 #; } event;", "u8 a@[event.fields.n];",
          "};" },
        { "a structure that may hold roles", FORM_1_8,
          START "struct s { u8 #; }; stream { event.header := struct {", "struct s align(8) a@;", "}; };" },
        { "an inherited label", FORM_RFC_1_1,
          "type e { parent = uint8_t; map = { { 1, $ } } } event { fields = {", "{ type { parent = e; } a@ }",
          "} }" },
        { "a tag's path", FORM_2,
          "[\"CTF 2\", { \"fragment\": \"trace-class\", \"tags\": [{ \"tag\": \"magic\", \"path\": "
          "{ \"scope\": \"trace-packet-header\", \"path\": [\"$\"] } }], \"packet-header-field-type\": "
          "{ \"field-type\": \"variant\", \"tag\": \"t\", \"choices\": [",
          "{ \"name\": \"a@\", \"field-type\": { \"field-type\": \"struct\" } },", "] } }]" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer text = { 0 };
        struct buffer file = { 0 };
        expand(&text, rows[i].start, 0);
        for (int use = 0; use < 20000; use++)
            expand(&text, rows[i].use, use);
        buffer_add_text(&text, rows[i].end);
        add_metadata_packet(&file, rows[i].form, false, buffer_text(&text), 0);
        buffer_free(&text);
        check_past_limit(rows[i].why, &file, "steps to resolve");
    }
}

static void test_json_aliases(void **state)
{
    (void)state;
    struct buffer text = { 0 };
    struct buffer file = { 0 };
    buffer_add_text(&text, PREAMBLE STREAM("") ALIAS("t0", "'u8'"));
    for (int i = 0; i < 100; i++)
        buffer_printf(&text, ALIAS("t%d", STRUCT(MEMBER("a", "'t%d'") "," MEMBER("b", "'t%d'"))), i + 1, i,
                      i);
    buffer_add_text(&text, EVENT(",'payload-field-class':'t100'"));
    frame_json(&file, buffer_text(&text));
    buffer_free(&text);
    check_past_limit("doubling at each level", &file, "once its aliases are expanded");
}

static struct model *parse_classes(int count)
{
    struct buffer text = { 0 };
    buffer_add_text(&text, START);
    for (int i = 0; i < count; i++)
        buffer_printf(&text, "event { name = e%d; id = %d; fields := struct { u8 n%d, a[n%d]; }; };", i, i, i,
                      i);
    runnel_error err = { 0 };
    struct model *model = parse(&text, &err);
    CHECK_OK("events", &err);
    return model;
}

static void test_many_classes(void **state)
{
    (void)state;
    struct model *model = parse_classes(100000);
    CHECK_TEXT("the last one", stream_event(model->streams[0], 99999)->identity.name, "e99999");
    model_free(model);
}

static void test_long_translations_are_terse(void **state)
{
    (void)state;
    struct model *model = parse_classes(10000);
    for (enum metadata_language language = 0; language <= METADATA_CTF2_PROP; language++) {
        runnel_error err = { 0 };
        struct buffer text = { 0 };
        metadata_write(model, language, &text, &err);
        CHECK("100,000 classes would be within the limit", text.size < LIMIT_METADATA_BYTES / 10);
        struct model *twin = parse(&text, &err);
        CHECK_OK("translating", &err);
        outline_field(&text, twin->events[9999]->payload);
        CHECK_TEXT("the last payload", buffer_text(&text), "{n9999:u8 a:u8[n9999]}");
        buffer_free(&text);
        model_free(twin);
    }
    model_free(model);
}

static void test_too_much_text(void **state)
{
    (void)state;
    struct buffer text = { 0 };
    buffer_printf(&text, "%*s", LIMIT_METADATA_BYTES + 1, START);
    check_past_limit("one byte too many", &text, "larger than the limit");
}

static void parse_and_free(const void *context, runnel_error *err)
{
    const struct buffer *file = context;
    struct model *model = metadata_parse("metadata", file->data, file->size, NULL, err);
    CHECK("a model or an error", !model == failed(err));
    model_free(model);
}

static void test_failed_allocations(void **state)
{
    (void)state;
    static const struct {
        enum packet_form form;
        const char *text;
    } rows[] = {
        { FORM_1_8,
          START "env { n = 2; s = \"\\u00e9\"; }; clock { name = c; uuid = "
                "\"00000000-0000-0000-0000-000000000001\"; };"
                "typealias u8 := unsigned long *; stream { colour = 1; event.header := struct { enum : u8 { "
                "A, B = 1 ... 2 } id;"
                "variant <id> { struct { integer { size = 8; map = clock.c.value; } t; } A; } v; }; };"
                "event { fields := struct { unsigned long *_n; const u8 a[_n], b[env.n], "
                "c[stream.event.header.id], d:3; }; };" },
        { FORM_PROPOSAL_1_6,
          "typedef unsigned char my byte; stream { event { header_type = event_header_1; };"
          "packet { context_type = struct { uint content_size, packet_size; }; }; };"
          "event { fields = struct { my byte a[int]; enum { A } e; short b:3; }; };" },
        { FORM_RFC_1_1,
          "type e { parent = uint8_t; map = { { 1, a } }; } section { name = s; event { header_type = type2;"
          "context { event_size = true; } } } event { section = s; fields = { { e, x }, { string, y } }; }" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer file = { 0 };
        add_metadata_packet(&file, rows[i].form, false, rows[i].text, 0);
        check_every_allocation(rows[i].text, parse_and_free, &file);
        buffer_free(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_deep_syntax),        cmocka_unit_test(test_aliases),
        cmocka_unit_test(test_many_classes),       cmocka_unit_test(test_too_much_text),
        cmocka_unit_test(test_json_aliases),       cmocka_unit_test(test_long_translations_are_terse),
        cmocka_unit_test(test_failed_allocations), cmocka_unit_test(test_short_uses_of_long_things),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
