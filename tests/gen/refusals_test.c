/* Metadata for which no tracer could write valid packets, and running out of memory while generating. */
#include "ctf/metadata/metadata.h"
#include "gen/gen.h"
#include "support/allocation.h"

#define START                                                                                                \
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8; typealias integer { size = 3; } := u3;"            \
    "typealias integer { size = 3; byte_order = be; } := b3;"                                                \
    "trace { major = 1; minor = 8; byte_order = le; };"
#define SIZES "integer { size = 32; } packet_size; integer { size = 32; } content_size;"
#define TRACE(context, header, fields)                                                                       \
    START "stream { packet.context := struct { " context " }; event.header := struct { " header " }; };"     \
          "event { name = e; id = 9; fields := struct { " fields " }; };"
#define FIELDS(fields) TRACE(SIZES, "u8 id;", fields)

static void generate(const void *text, runnel_error *err)
{
    struct tracer tracer = { 0 };
    struct model *model = metadata_parse("metadata", text, strlen(text), NULL, err);
    if (model)
        tracer_generate(model, &(struct tracer_options){ 0 }, &tracer, err);
    tracer_free(&tracer);
    model_free(model);
}

static void test_refusals(void **state)
{
    static const struct {
        const char *why, *text, *want; /* "" if there is a tracer. */
    } rows[] = {
        { "no C type holds it", FIELDS("integer { size = 65; } x;"),
          "payload field \"x\" of the event \"e\": it is wider than 64 bits" },
        { "two byte orders in a byte", FIELDS("u3 a; b3 b;"), "other byte order" },
        { "the same, between elements",
          FIELDS("struct { enum : b3 { x } t; variant <t> { u8 x; } v; u3 d; } e[2];"), "other byte order" },
        { "the same, after one option",
          FIELDS("enum : u8 { x, y } t; variant <t> { u3 x; b3 y; } v; b3 after;"), "field \"after\"" },
        { "orders that meet at a byte", FIELDS("u8 n; struct { u3 a; u8 b; b3 c; u8 d; u3 e; } s[n]; u3 f;"),
          "" },
        { "a length in the packet", TRACE(SIZES "u8 n;", "u8 id;", "u8 x[stream.packet.context.n];"),
          "one field of the same event" },
        { "a length in one option",
          FIELDS("enum : u8 { x, y } t; variant <t> { struct { u8 n; } x; string y; } v; u8 a[v.x.n];"),
          "always there" },
        { "an id that does not fit", TRACE(SIZES, "u3 id;", "u8 x;"), "too narrow for the value 9" },
        { "an event of no bits", TRACE(SIZES, "", ""), "takes no bits" },
        { "a size after a string", TRACE("string s;" SIZES, "u8 id;", ""), "place and size must be fixed" },
        { "an end that a reader cannot find", TRACE("u8 packet_size;", "u8 id;", "u3 x;"), "inside a byte" },
        { "more than a packet can hold", FIELDS("u8 x[1000000000];"), "more than 64 MiB" },
        { "nothing to trace", START, "no event" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        generate(rows[i].text, &err);
        if (*rows[i].want)
            CHECK_HOLDS(rows[i].why, err.message, rows[i].want);
        else
            CHECK_OK(rows[i].why, &err);
    }
}

static void test_failed_allocations(void **state)
{
    (void)state;
    check_every_allocation("a tracer", generate,
                           FIELDS("string s; enum : u8 { a, b } t;"
                                  "variant <t> { u3 a[2]; struct { u8 n; string c[n]; } b; } v;"));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_refusals),
                                        cmocka_unit_test(test_failed_allocations) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
