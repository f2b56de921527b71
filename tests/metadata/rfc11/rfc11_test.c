/* The metadata of RFC 1.1. */
#include "support/outline.h"

static void frame(struct buffer *file, const char *text)
{
    add_metadata_packet(file, FORM_RFC_1_1, false, text, 3);
}

/* Each row declares the type t. */
static const struct outline_table field = { .before = "",
                                            .after = "section { name = s; } event { fields = { { t, x } }; }",
                                            .frame = frame };
static const struct outline_table document = {
    .before = "", .after = "", .frame = frame, .whole_model = true
};

static void test_inheritance(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "a chain, where the child wins",
          "abstract_type a { parent = integer; size = 8; signed = true; } type b { parent = a; align = 16; } "
          "type t { size = 32; parent = b; };",
          "{x:s32@16}@16" },
        { "from a predefined type", "type t { .parent = uint12_t; .byte_order = network; }", "{x:u12be}" },
        { "a declaration replaces a predefined type",
          "type uint32_t { parent = integer; size = 8; } type t { parent = uint32_t; }", "{x:u8}" },
        { "a class may be declared",
          "abstract_type integer { signed = true; } type t { parent = integer; size = 3; }", "{x:s3}" },
        { "an unknown attribute", "type t { parent = uint; colours = { { 1, 2 }, 3 }; }", "{x:u32}" },
        { "incomplete", "^abstract_type t { parent = integer; }", "error: has no \"size\"" },
        { "no parent", "^type t { size = 8; }", "error: has no \"parent\"" },
        { "a misspelt parent", "type t { parent = ^intger; }", "error: did you mean \"integer\"?" },
        { "its own parent", "type t { parent = ^t; }", "error: no type named \"t\"" },
        { "twice", "type t { parent = uint; } ^type t { parent = uint; }", "error: already declared" },
    };
    CHECK_OUTLINES(&field, rows);
}

static void test_classes(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "a bitfield",
          "type t { parent = gcc_bitfield; unit_size = 16; size = 12; signed = true; align = 1; }",
          "{x:s12/16}@16" },
        { "with no unit", "^type t { parent = gcc_bitfield; size = 12; }", "error: has no \"unit_size\"" },
        { "wider than it", "type t { parent = gcc_bitfield; unit_size = 8; size = ^12; }",
          "error: at most 8" },
        { "an enumeration",
          "type t { parent = enum; size = 8; map = { { 0, \"a b\" }, { 2, c } [ 3 c, }, }; }",
          "{x:u8(a b=0 c=2|3)}" },
        { "an inherited map",
          "type e { parent = uint8_t; map = { { 1, a } } } type t { parent = e; size = 16; }",
          "{x:u16(a=1)}" },
        { "a value that does not fit", "type t { parent = uint1_t; map = { { ^2, a } }; }",
          "lenient: does not fit" },
        { "a float", "type t { parent = floating_point; exp_dig = 8; mant_dig = 24; }", "{x:f8.24}" },
        { "a string", "type t { parent = string; encoding = ASCII; }", "{x:text}" },
        { "a structure",
          "type t { parent = struct; fields = { { type { parent = uint; }, _a, }, { string, type } }; }",
          "{x:{a:u32 type:text}}" },
        { "a field twice", "type t { parent = struct; fields = { { uint, a }, { uint, ^a } }; }",
          "error: already declared" },
        { "an array is never text",
          "type c { parent = uint8_t; encoding = UTF8; } type t { parent = array; length = 2; elem_type = c; "
          "}",
          "{x:u8[2]}" },
        { "a sequence", "type t { parent = sequence; length_type = uint8_t; elem_type = string; }",
          "{x:text[<u8>]}" },
        { "with no length", "^type t { parent = sequence; elem_type = string; }",
          "error: has no \"length_type\"" },
    };
    CHECK_OUTLINES(&field, rows);
}

static void test_sections(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "events name them, in any order",
          "event { name = \"e\"; id = 3; section = b; } section { name = a; } section { name = b; }; trace { "
          "major = 1; }",
          "CTF RFC 1.1; clock default 1000000000Hz implicit; stream 0~default; stream 1~default; event 3 e" },
        { "the last structure is the context",
          "section { name = a; type c { parent = struct; fields = { { uint, x } }; } event { context { type "
          "d { parent = struct; fields = { { uint, pid } }; } event_size = true; } } }",
          "CTF RFC 1.1; clock default 1000000000Hz implicit; stream 0~default context={pid:u32 "
          "payload_size:u16}" },
        { "a size alone", "section { name = a; event { context { event_size = true; } } }",
          "CTF RFC 1.1; clock default 1000000000Hz implicit; stream 0~default context={payload_size:u16}" },
        { "two sections reuse a name",
          "section { name = a; type t { parent = uint; } } section { name = b; type t { parent = uint; } }",
          "CTF RFC 1.1; clock default 1000000000Hz implicit; stream 0~default; stream 1~default" },
        { "an unknown section", "section { name = kernel; } event { section = ^kernal; }",
          "error: did you mean \"kernel\"?" },
        { "none named among several", "section { name = a; } section { name = b; } ^event { }",
          "error: which section" },
        { "one name twice", "section { name = a; } ^section { name = a; }", "error: already a section" },
        { "no section", "trace { }", "error: declares no section" },
        { "a payload that is no structure", "section { name = a; } event { fields = ^uint; }",
          "error: must be a structure" },
        { "cut short", "section { name = a; x = { 1,^", "error: the metadata ends here" },
    };
    CHECK_OUTLINES(&document, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_inheritance),
        cmocka_unit_test(test_classes),
        cmocka_unit_test(test_sections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
