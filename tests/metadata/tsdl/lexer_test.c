/* The tokens and constant expressions of TSDL. */
#include "payload.h"

static void test_numbers(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "three bases", "u8 a[10], b[010], c[0x1f], d[0XA], e[0];",
          "{a:u8[10] b:u8[8] c:u8[31] d:u8[10] e:u8[0]}" },
        { "suffixes", "u8 a[1u], b[2L], c[3ull], d[4LLU];", "{a:u8[1] b:u8[2] c:u8[3] d:u8[4]}" },
        { "signs and parentheses", "u8 a[+1], b[(2)], c[-(-3)], d[-0];",
          "{a:u8[1] b:u8[2] c:u8[3] d:u8[0]}" },
        { "characters", "u8 a['A'], b['\\n'], c[L'\\u00e9'];", "{a:u8[65] b:u8[10] c:u8[233]}" },
        { "the largest", "enum : integer { size = 64; } { A = 18446744073709551615 } e;",
          "{e:u64(A=18446744073709551615)}" },
        { "a range needs no spaces", "enum : u8 { A = 0...252 } e;", "{e:u8(A=0..252)}" },
        { "past 64 bits", "u8 a[^18446744073709551616];", "error: does not fit in 64 bits" },
        { "a letter after digits", "u8 a[^1x];", "error: not a well-formed integer" },
        { "no hexadecimal digit", "u8 a[^0x];", "error: not a well-formed integer" },
        { "eight is not octal", "u8 a[^08];", "error: not a well-formed integer" },
        { "a fraction", "u8 a[^1.5];", "error: not a well-formed integer" },
        { "binary", "u8 a[^0b11];", "lenient: no binary numbers" },
        { "a signed name", "u8 n; u8 a[^-n];", "error: only a number can have a sign" },
        { "two characters", "u8 a[^'ab'];", "error: must hold one character" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_strings(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "simple escapes", "enum : u8 { \"a\\\"b\\\\c\\?\" } e;", "{e:u8(a\"b\\c?=0)}" },
        { "numeric escapes stop at one byte", "enum : u8 { \"\\101\\x42\\x0431\\u00e9\" } e;",
          "{e:u8(ABC1é=0)}" },
        { "a null ends the text", "enum : u8 { \"a\\0b\", L\"wide\" } e;", "{e:u8(a=0 wide=1)}" },
        { "comment marks in a string", "enum : u8 { \"/* }\" } e;", "{e:u8(/* }=0)}" },
        { "a lone backslash is kept", "enum : u8 { \"C:^\\Windows\" } e;",
          "lenient: not an escape sequence" },
        { "no closing quote", "enum : u8 { ^\"a } e;", "error: no closing quote" },
        { "no concatenation", "enum : u8 { \"a\" ^\"b\" } e;", "error: expected \"}\", but found a string" },
    };
    CHECK_OUTLINES(&payload, rows);
}

static void test_names_and_comments(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "both kinds of comment", "u8 /* } */ a; // u8 b;\n u8/**/c;", "{a:u8 c:u8}" },
        { "a universal character is its UTF-8", "u8 caf\\u00e9; u8 a[café];", "{café:u8 a:u8[café]}" },
        { "a universal character that is punctuation", "u8 a^\\u002e;",
          "error: not a character that a name can hold" },
        { "an arrow is a dot", "struct { u8 n; } s; u8 a[s -> n], b[s . n];",
          "{s:{n:u8} a:u8[s.n] b:u8[s.n]}" },
        { "an open comment", "u8 a; ^/* u8 b;", "error: this comment has no end" },
        { "no-break spaces", "u8^\xC2\xA0x[1\xC2\xA0];", "lenient: no-break space" },
        { "typographic quotes", "enum : u8 { ^“a” } e;", "error: typographic quote" },
        { "a stray character", "u8 ^$a;", "error: \"$\" has no meaning here" },
    };
    CHECK_OUTLINES(&payload, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers),
        cmocka_unit_test(test_strings),
        cmocka_unit_test(test_names_and_comments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
