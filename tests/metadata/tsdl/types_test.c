/* The types and declarations of CTF 1.8. */
#include "payload.h"

static void test_integers(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "defaults", "integer { size = 24; } a; integer { size = 3; } b;", "{a:u24 b:u3}" },
        { "every attribute",
          "integer { size = 16; align = 32; signed = TRUE; byte_order = network; base = p; } a;",
          "{a:s16be@32#16}@32" },
        { "bases", "integer { size = 8; base = 2; } a; integer { size = 8; base = oct; } b;",
          "{a:u8#2 b:u8#8}" },
        { "any width", "integer { size = 1000; } a;", "{a:u1000}" },
        { "the same text twice", "integer { size = 8; } a; integer { size = 8; } b[a];", "{a:u8 b:u8[a]}" },
        { "a brace in a comment", "integer { /*}*/ size = 8; } a; integer { /*}*/ size = 9; } b;",
          "{a:u8 b:u9}" },
        { "an unknown attribute", "integer { size = 8; colour = red; x := struct { u8 y; }; } a;", "{a:u8}" },
        { "no size", "^integer { align = 8; } a;", "error: has no \"size\"" },
        { "a misspelt size", "^integer { sise = 8; } a;", "error: did you mean \"size\"?" },
        { "no bits", "integer { size = ^0; } a;", "error: \"size\" must be at least 1" },
        { "a quoted size", "integer { size = ^\"8\"; } a;", "error: \"size\" must be a number" },
        { "twice", "integer { size = 8; ^size = 8; } a;", "error: has \"size\" twice" },
        { "an odd alignment", "integer { size = 8; align = ^24; } a;", "error: a power of two" },
        { "no boolean", "integer { size = 8; signed = ^2; } a;", "error: true, false, 1 or 0" },
        { "a quoted base", "integer { size = 8; base = ^\"hex\"; } a;", "lenient: without quotes" },
        { "a misspelt order", "integer { size = 8; byte_order = ^nativ; } a;",
          "error: did you mean \"native\"?" },
        { "a malformed map", "integer { size = 8; map = ^clock.value; } a;", "error: clock.NAME.value" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_floats_and_strings(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "floats",
          "floating_point { exp_dig = 8; mant_dig = 24; } a; floating_point { exp_dig = 3; mant_dig = 4; "
          "byte_order = be; } b;",
          "{a:f8.24 b:f3.4be}" },
        { "no mantissa", "^floating_point { exp_dig = 8; } a;", "error: has no \"mant_dig\"" },
        { "strings", "string a; string { encoding = ASCII; } b; string { encoding = none; } c;",
          "{a:text b:text c:text}" },
        { "an unknown encoding", "string { encoding = ^EBCDIC; } a;", "error: none, UTF8 or ASCII" },
        { "characters in a row are text",
          "u8 n; integer { size = 8; encoding = UTF8; } a[4], b[n], c[2][3], d;",
          "{n:u8 a:text[4] b:text[n] c:text[3][2] d:c8}" },
        { "unless they may start inside a byte", "integer { size = 8; align = 1; encoding = ascii; } a[4];",
          "{a:c8@1[4]}" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_enumerations(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "values count on", "enum : s16 { A = -2, B, C, \"d e\" = 5 ... 9, F, } e;",
          "{e:s16(A=-2 B=-1 C=0 d e=5..9 F=10)}" },
        { "labels repeat and overlap", "enum : u8 { A, B = 0 ... 3, A = 7 } e;", "{e:u8(A=0|7 B=0..3)}" },
        { "the default container", "typealias s16 := int; enum { A } e;", "{e:s16(A=0)}" },
        { "a tag", "enum t : u8 { A }; enum t e;", "{e:u8(A=0)}" },
        { "counting past 64 bits", "enum : integer { size = 65; } { A = 0xFFFFFFFFFFFFFFFF, B } e;",
          "{e:u65(A=18446744073709551615 B=18446744073709551616)}" },
        { "no int", "^enum { A } e;", "error: needs a type \"int\"" },
        { "too large", "enum : u8 { A = 255, ^B } e;",
          "lenient: does not fit in an unsigned integer of 8 bits" },
        { "negative", "enum : u8 { A = ^-1 } e;", "lenient: does not fit" },
        { "backward", "enum : u8 { A = ^2 ... 1 } e;", "error: ends before it starts" },
        { "a name for a value", "enum : u8 { A = ^B } e;", "error: must be a number" },
        { "no label", "enum : u8 { ^} e;", "error: expected a label" },
        { "a string container", "^enum : string { } { A } e;", "error: must be an integer" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_structures(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "empty and aligned", "struct { } a; struct { u8 x; } align(64) b;", "{a:{} b:{x:u8}@64}@64" },
        { "one use is realigned", "struct t { u8 x; } a; struct t align(16) b; struct t c;",
          "{a:{x:u8} b:{x:u8}@16 c:{x:u8}}@16" },
        { "one underscore goes", "u8 _a, __b, _, _event; u8 c[_a];", "{a:u8 _b:u8 _:u8 event:u8 c:u8[a]}" },
        { "unless names would clash", "u8 __a, _a, a, _b, __b;", "{__a:u8 _a:u8 a:u8 b:u8 _b:u8}" },
        { "named like a type", "u8 u8; s16 s16[u8];", "{u8:u8 s16:s16[u8]}" },
        { "several specifiers", "struct a { u8 x; } struct b { struct a y; }; struct b z;",
          "{z:{y:{x:u8}}}" },
        { "bitfields", "s16 a:12, b:5; u8 :0; u8 :3;", "{a:s12/16 b:s5/16 :u0/8 :u3/8}" },
        { "wider than its unit", "u8 a:^9;", "error: at most 8" },
        { "a named bitfield of nothing", "u8 a:^0;", "error: at least 1" },
        { "a string bitfield", "string a:^1;", "error: must be an integer" },
        { "a repeated member", "u8 a; s16 ^a;", "error: the member \"a\" is already declared" },
        { "even if never used", "typedef struct { u8 a, ^a; } t;", "error: already declared" },
        { "a keyword", "u8 ^stream;", "error: did you mean \"_stream\"?" },
        { "a keyword of C", "u8 ^int;", "lenient: the keyword \"int\"" },
        { "recursion", "struct t { ^struct t x; } a;", "error: no structure named \"t\"" },
        { "a missing semicolon", "u8 a\n^u8 b;", "error: expected \";\"" },
        { "an extra one", "u8 a;^;", "lenient: ends nothing" },
        { "no name", "u8^;", "error: expected a member's name" },
        { "a type with no semicolon", "struct a { } ^struct b { } x;", "error: is a \";\" missing" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_aliases(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "typedef", "typedef u8 a, b[2], (c[3])[4]; a x; b y[5]; c z;", "{x:u8 y:u8[2][5] z:u8[4][3]}" },
        { "typedef after the type", "s16 typedef t; t x;", "{x:s16}" },
        { "several words", "typealias u8 := unsigned long; typealias s16 := long; unsigned long a; long b;",
          "{a:u8 b:s16}" },
        { "pointers",
          "typealias s16 := struct page *; typealias u8 := void * const *; struct page *p; void **q;",
          "{p:s16 q:u8}" },
        { "const changes nothing", "const u8 a; u8 const b; const struct { } c;", "{a:u8 b:u8 c:{}}" },
        { "unless it is part of the name", "typealias s16 := const u8; const u8 a;", "{a:s16}" },
        { "an alias of an array", "typealias u8 [3] := t; t a;", "{a:u8[3]}" },
        { "an inner scope hides", "struct { typedef s16 u8; u8 a; } s; u8 b;", "{s:{a:s16} b:u8}" },
        { "and then ends", "struct { typedef u8 inner; } s; ^inner b;", "error: no type named \"inner\"" },
        { "a misspelling", "typedef u8 uint8_t; ^unit8_t a;", "error: did you mean \"uint8_t\"?" },
        { "twice in a scope", "typedef u8 t; typealias s16 := ^t;",
          "error: the type \"t\" is already declared" },
        { "typedef of a keyword", "typedef u8 ^int;", "error: cannot define the keyword" },
        { "typealias of a keyword", "typealias u8 := ^trace;", "error: cannot name a type" },
        { "typealias of a body", "typealias u8 := ^struct { };", "error: must be a name" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_sequences(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "the nearest earlier member", "u8 n; struct { u8 a[n]; u8 n; u8 b[n]; } s;",
          "{n:u8 s:{a:u8[n] n:u8 b:u8[s.n]}}" },
        { "an alias binds where it is written", "u8 n; typedef u8 t[n]; struct { u8 n; t a; } s;",
          "{n:u8 s:{n:u8 a:u8[n]}}" },
        { "through a structure that is still open", "struct { u8 n; u8 a[s.n]; } s;",
          "{s:{n:u8 a:u8[s.n]}}" },
        { "absolute", "u8 n; struct { u8 n; u8 a[event.fields.n]; } s;", "{n:u8 s:{n:u8 a:u8[n]}}" },
        { "an enumeration", "enum : u8 { A } n; u8 a[n];", "{n:u8(A=0) a:u8[n]}" },
        { "later", "u8 a[^n]; u8 n;", "error: no member named \"n\"" },
        { "misspelt", "u8 length; u8 a[^lenght];", "error: did you mean \"length\"?" },
        { "signed, even if never used", "s16 n; typedef u8 t[^n];", "error: not an unsigned integer" },
        { "negative", "u8 a[^-1];", "error: at least 0" },
        { "empty", "u8 a[^];", "error: expected a value" },
        { "known only where the alias is used", "typedef u8 t[^n]; u8 n; t a;",
          "lenient: no member named \"n\"" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_variants(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "labels choose", "enum : u8 { A, B = 2 ... 3, C } t; variant <t> { s16 B; u8 A; string D; } v;",
          "{t:u8(A=0 B=2..3 C=4) v:<t>{B=2..3:s16 A=0:u8 D:text}}" },
        { "a tag for each use",
          "variant n { u8 A; }; enum : u8 { A } s, t; variant n <s> v; variant n <t> w[2];",
          "{s:u8(A=0) t:u8(A=0) v:<s>{A=0:u8} w:<t>{A=0:u8}[2]}" },
        { "underscores", "enum : u8 { _A } _t; variant <_t> { u8 _A; } v;", "{t:u8(_A=0) v:<t>{A=0:u8}}" },
        { "options do not see each other", "enum : u8 { n, a } n; variant <n> { s16 n; u8 a[n]; } v;",
          "{n:u8(n=0 a=1) v:<n>{n=0:s16 a=1:u8[n]}}" },
        { "no tag", "^variant { u8 A; } v;", "error: has no tag" },
        { "an empty tag", "variant <^> { u8 A; } v;", "error: expected a value" },
        { "a quoted tag", "variant <^\"t\"> { u8 A; } v;", "error: must be the name of a field" },
        { "no enumeration", "u8 t; variant <^t> { u8 A; } v;", "error: not an enumeration" },
        { "no option", "enum : u8 { A } t; ^variant <t> { } v;", "error: at least one option" },
        { "an option twice", "enum : u8 { A } t; variant <t> { u8 A, ^A; } v;", "error: already declared" },
    };
    CHECK_OUTLINES(&payload, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_integers),     cmocka_unit_test(test_floats_and_strings),
        cmocka_unit_test(test_enumerations), cmocka_unit_test(test_structures),
        cmocka_unit_test(test_aliases),      cmocka_unit_test(test_sequences),
        cmocka_unit_test(test_variants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
