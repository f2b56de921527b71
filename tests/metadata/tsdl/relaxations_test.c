/* What the pre-1.8 draft allows, and that CTF 1.8 allows none of it. */
#include "support/outline.h"

#define START "typealias integer { size = 8; } := u8; trace { major = 1; minor = 8; byte_order = le; };\n"

static const struct outline_table unmarked = { .before = START, .after = "", .whole_model = true };
static const struct outline_table marked = { .before = "/* CTF 1.8 */" START,
                                             .after = "",
                                             .whole_model = true };

static void test_draft(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "none is needed", "event { };", "CTF 1.8; stream 0; event 0 -" },
        { "keywords name members", "event { fields := struct { u8 event, clock; }; };",
          "CTF pre-1.8; stream 0; event 0 - fields={event:u8 clock:u8}" },
        { "a leading dot", "event { fields := struct { u8 n; struct { u8 a[.n]; } s; }; };",
          "CTF pre-1.8; stream 0; event 0 - fields={n:u8 s:{a:u8[n]}}" },
        { "which stays in its scope",
          "event { context := struct { u8 n; }; fields := struct { u8 a[^.n]; }; };",
          "error: no member named \"n\"" },
        { "a bare name goes on to earlier scopes",
          "stream { event.context := struct { u8 n; }; }; event { context := struct { u8 n; }; fields := "
          "struct { u8 a[n]; }; };",
          "CTF pre-1.8; stream 0 context={n:u8}; event 0 - context={n:u8} fields={a:u8[specific context "
          "n]}" },
        { "a relative path is preferred",
          "event { context := struct { u8 n; }; fields := struct { struct { struct { u8 n; } context; } "
          "event; u8 a[event.context.n]; }; };",
          "CTF pre-1.8; stream 0; event 0 - context={n:u8} fields={event:{context:{n:u8}} "
          "a:u8[event.context.n]}" },
        { "if it leads somewhere",
          "event { context := struct { u8 n; }; fields := struct { u8 event; u8 a[event.context.n]; }; };",
          "CTF pre-1.8; stream 0; event 0 - context={n:u8} fields={event:u8 a:u8[specific context n]}" },
        { "the type of a length",
          "typealias u8 := unsigned int; event { fields := struct { u8 a[u8], b[unsigned int]; u8 u8, c[u8]; "
          "}; };",
          "CTF pre-1.8; stream 0; event 0 - fields={a:u8[<u8>] b:u8[<u8>] u8:u8 c:u8[u8]}" },
        { "which is an integer", "typedef string s; typedef u8 t[^s];", "error: must be an integer" },
        { "a plain equals sign", "event { name = u8; context = struct { }; };",
          "CTF pre-1.8; stream 0; event 0 u8 context={}" },
        { "a tag with no keyword", "struct h { u8 id; }; stream { event.header := h; };",
          "CTF pre-1.8; stream 0 header={id:u8!id}" },
        { "no last semicolon", "typedef integer { size = 8 } t;", "CTF pre-1.8; stream 0" },
        { "a second checksum", "stream { packet.context := struct { u8 checksum[4], checksum; }; };",
          "CTF pre-1.8; stream 0 packet={checksum:u8[4]!checksum checksum_scheme:u8!checksum-scheme}" },
        { "an alignment is still a power of two", "typedef integer { size = 5; align = ^5 } t;",
          "error: a power of two" },
    };
    CHECK_OUTLINES(&unmarked, rows);
}

static void test_release(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "keywords name members", "struct s { u8 ^event; };", "error: cannot name a member" },
        { "a leading dot", "struct s { u8 n; u8 a[^.n]; };", "error: cannot start with a dot" },
        { "earlier scopes", "event { context := struct { u8 n; }; fields := struct { u8 a[^n]; }; };",
          "error: no member named \"n\"" },
        { "the type of a length", "event { fields := struct { u8 a[^u8]; }; };",
          "error: no member named \"u8\"" },
        { "a plain equals sign", "event { context = ^struct { }; };", "error: is written with \":=\"" },
        { "a tag with no keyword", "struct h { }; stream { event.header := ^h; };",
          "error: no type named \"h\"" },
        { "no last semicolon", "typedef integer { size = 8 ^} t;", "error: expected \";\"" },
        { "a second checksum", "struct s { u8 checksum, ^checksum; };", "error: already declared" },
    };
    CHECK_OUTLINES(&marked, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_draft),
        cmocka_unit_test(test_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
