/* The metadata of proposal 1.6. */
#include "support/outline.h"

static void frame(struct buffer *file, const char *text)
{
    add_metadata_packet(file, FORM_PROPOSAL_1_6, false, text, 3);
}

#define SIZES "struct sizes { uint16_t content_size, packet_size; };\n"
#define PACKET "packet { context_type = struct sizes; };"

static const struct outline_table payload = { .before = "trace { word_size = 32; };" SIZES "stream {" PACKET
                                                        "}; event { fields = struct {\n",
                                              .after = "}; };",
                                              .frame = frame };
static const struct outline_table document = {
    .before = SIZES, .after = "", .frame = frame, .whole_model = true
};

static void test_basic_types(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "predefined names", "char a; unsigned long b; long long c; uint d; uint3_t e; double f; string g;",
          "{a:s8 b:u32 c:s64 d:u32 e:u3 f:f11.53 g:text}" },
        { "a typedef replaces one", "typedef integer { size = 8; align = 16; } int; int a;", "{a:u8@16}@16" },
        { "names with spaces",
          "typedef unsigned long long my wide word; typedef my wide word pair[2]; pair a; my wide word b;",
          "{a:u64[2] b:u64}" },
        { "no keywords", "int event, array, string; string integer;",
          "{event:s32 array:s32 string:s32 integer:text}" },
        { "spelled out",
          "integer { size = 4; signed = true; byte_order = be; } a; floating_point { exp_dig = 5; mant_dig = "
          "11; } b; string { encoding = ASCII; } c;",
          "{a:s4be b:f5.11 c:text}" },
        { "bitfields both ways",
          "short a:12; unsigned int :3; unsigned b:1; gcc_bitfield { unit_type = short; size = 5; } c;",
          "{a:s12/16 :u3/32 b:u1/32 c:s5/16}" },
        { "enumerations", "enum <uint8_t> t { A = 1 ... 2, \"b c\" } a; enum t b; enum { Z } c;",
          "{a:u8(A=1..2 b c=3) b:u8(A=1..2 b c=3) c:s32(Z=0)}" },
        { "an unknown name", "typedef int counter; ^countre a;", "error: did you mean \"counter\"?" },
        { "an unknown kind", "^variant { } a;", "error: expected a kind of type" },
        { "wider than its unit", "gcc_bitfield { unit_type = char; size = ^9; } a;", "error: at most 8" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_compound_types(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "structures", "struct t { char x; } a; struct t b; struct { } c;", "{a:{x:s8} b:{x:s8} c:{}}" },
        { "arrays both ways", "char a[2][3]; array { length = 5; elem_type = uint8_t; } b;",
          "{a:s8[3][2] b:u8[5]}" },
        { "sequences both ways",
          "long a[unsigned char]; sequence { length_type = int; elem_type = string; } b;",
          "{a:s32[<u8>] b:text[<s32>]}" },
        { "no field is a length", "int n; char a[^n];", "error: no type named \"n\"" },
        { "a length is an integer", "char a[^float];", "error: must be an integer" },
        { "no element", "^array { length = 1; } a;", "error: has no \"elem_type\"" },
        { "the number of fields is only for headers", "uint1_t a^[NR_FIELDS];",
          "error: names no field as its length" },
        { "a name of two words", "struct { } a ^b;", "error: one word" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_blocks(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "omitted ids", "stream { id = 4; packet { context_type = struct sizes; }; }; event { name = e; };",
          "CTF proposal 1.6; stream 4 packet={content_size:u16!content packet_size:u16!total}; event 0 e" },
        { "two streams",
          "stream { packet { context_type = struct sizes; }; }; stream { id = 1; packet { context_type = "
          "struct sizes; }; event { context_type = struct { uint pid; }; }; }; event { id = 9; stream = 1; "
          "};",
          "CTF proposal 1.6; stream 0 packet={content_size:u16!content packet_size:u16!total}; stream 1 "
          "packet={content_size:u16!content packet_size:u16!total} context={pid:u32}; event 9 -" },
        { "a declared header changes nothing",
          "struct event_header_2_ext { uint1_t m[NR_FIELDS]; }; stream { packet { context_type = struct "
          "sizes; }; event { header_type = struct event_header_2; }; };",
          "CTF proposal 1.6; clock default 1000000000Hz implicit; stream 0~default "
          "packet={content_size:u16!content packet_size:u16!total} header={timestamp:u32~default!time "
          "id:u16(compact=0..65534 extended=65535)!id v:<id>{compact=0..65534:{} "
          "extended=65535:{timestamp:u64~default!time id:u32!id missing_fields:u1[]!missing}}}" },
        { "an unknown header", "stream { event { header_type = ^event_header_3; }; };",
          "error: must be event_header_1 or event_header_2" },
        { "no packet size", "^stream { packet { context_type = struct { uint content_size; }; }; };",
          "error: needs a packet context" },
        { "no word size yet", "typedef ^long t;", "error: until the trace block sets \"word_size\"" },
        { "two trace blocks", "trace { }; ^trace { };", "error: already a trace block" },
    };
    CHECK_OUTLINES(&document, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_basic_types),
        cmocka_unit_test(test_compound_types),
        cmocka_unit_test(test_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
