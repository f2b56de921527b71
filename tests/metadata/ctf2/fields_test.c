/* The field classes and the locations of CTF 2. */
#include "spelling.h"
#include "support/outline.h"

static const struct outline_table one = { BEFORE_MEMBERS "{'name':'x','field-class':", "}" AFTER_MEMBERS,
                                          frame_json, false };
static const struct outline_table several = { BEFORE_MEMBERS, AFTER_MEMBERS, frame_json, false };

static void test_fixed_length(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "any length is bit-packed by default", FIXED("unsigned-integer", 32, ""), "{x:u32@1}" },
        { "wider than a word", FIXED("signed-integer", 129, ",'preferred-display-base':16"), "{x:s129#16}" },
        { "the other bit order", FIXED("bit-array", 3, ",'bit-order':'last-to-first'"),
          "{x:bits3-reversed}" },
        { "which is big-endian's own",
          "{'type':'fixed-length-boolean','length':1,'bit-order':'last-to-first','byte-order':'big-endian'}",
          "{x:bool1be}" },
        { "flags may overlap", FIXED("bit-map", 4, ",'flags':{'A':[[0,1]],'B':[[1,1],[3,3]]}"),
          "{x:bits4(A=0..1 B=1|3)}" },
        { "a bit map needs a flag", FIXED("bit-map", 4, ",'flags':^{}"), "error: one or more flags" },
        { "bounds past 64 bits", FIXED("signed-integer", 70, ",'mappings':{'A':[[-36893488147419103232,0]]}"),
          "{x:s70(A=-36893488147419103232..0)}" },
        { "a range backward", UNSIGNED(8, ",'mappings':{'A':[^[2,1]]}"), "error: lower bound is above" },
        { "a negative label", UNSIGNED(8, ",'mappings':{'A':^[[-1,1]]}"), "error: its field is unsigned" },
        { "LTTng's empty mappings", UNSIGNED(8, ",'mappings':^null"), "lenient: not null" },
        { "LTTng's lack of alignment", FIXED("bit-array", 8, ",'alignment':^0"), "lenient: not 0" },
        { "half precision", FIXED("floating-point-number", 16, ""), "{x:f5.11@1}" },
        { "octuple precision", FIXED("floating-point-number", 256, ""), "{x:f19.237@1}" },
        { "no such precision", FIXED("floating-point-number", ^80, ""), "error: 16, 32, 64, 128" },
        { "no bits", FIXED("bit-array", ^0, ""), "error: must be 1 or more" },
        { "a fraction", FIXED("bit-array", ^8.0, ""), "error: must be an integer, not 8.0" },
        { "too many bits", FIXED("bit-array", ^65537, ""), "error: past the limit" },
        { "an odd alignment", FIXED("bit-array", 8, ",'alignment':^12"), "error: a power of two" },
        { "an odd base", UNSIGNED(8, ",'preferred-display-base':^3"), "error: 2, 8, 10 or 16" },
        { "there is no native order", "^{'type':'fixed-length-boolean','length':1}",
          "error: missing \"byte-order\"" },
    };
    CHECK_OUTLINES(&one, rows);
}

static void test_other_classes(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "LEB128", "{'type':'variable-length-signed-integer','mappings':{'A':[[-1,1]]}}",
          "{x:sv(A=-1..1)}" },
        { "UTF-8 by default", "{'type':'null-terminated-string'}", "{x:text}" },
        { "wide text", "{'type':'static-length-string','length':6,'encoding':'utf-16be'}", "{x:utf16be[6]}" },
        { "no bytes", "{'type':'static-length-blob','length':0,'media-type':'image/png'}", "{x:blob[0]}" },
        { "an empty structure aligns", "{'type':'structure','minimum-alignment':64}", "{x:{}@64}@64" },
        { "so does an empty array",
          "{'type':'static-length-array','length':0,'minimum-alignment':16,'element-field-class':'u8'}",
          "{x:u8[0]}@16" },
        { "an underscore means nothing", STRUCT(MEMBER("_a", "'u8'") "," MEMBER("", "'u8'")),
          "{x:{_a:u8 :u8}}" },
        { "a name twice", STRUCT(MEMBER("a", "'u8'") ",^" MEMBER("a", "'u8'")),
          "error: already has a member" },
    };
    CHECK_OUTLINES(&one, rows);
}

static void test_suggestions(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "a type", "{'type':^'structur'}", "error: did you mean \"structure\"?" },
        { "an alias", "^'u88'", "error: did you mean \"u8\"?" },
        { "a word", "{'type':'null-terminated-string','encoding':^'utf8'}",
          "error: did you mean \"utf-8\"?" },
        { "a required property", "{'type':'static-length-blob',^'lenght':1}",
          "error: missing \"length\"; did you mean" },
        { "an optional property", FIXED("boolean", 8, ",^'alignement':8"),
          "warning: did you mean \"alignment\"?" },
        { "a member", STRUCT(MEMBER("count", "'u8'") "," MEMBER("a", SEQUENCE("^{'path':['cont']}"))),
          "error: did you mean \"count\"?" },
    };
    CHECK_OUTLINES(&one, rows);
}

#define N MEMBER("n", "'u8'") ","
#define ROWS(members)                                                                                        \
    MEMBER("rows", "{'type':'static-length-array','length':2,'element-field-class':" STRUCT(members) "}")

static void test_locations(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "a sibling", N MEMBER("a", SEQUENCE("{'path':['n']}")), "{n:u8 a:u8[n]}" },
        { "null steps out, past an array", N ROWS(MEMBER("a", SEQUENCE("{'path':[null,'n']}"))),
          "{n:u8 rows:{a:u8[n]}[2]}" },
        { "there is no search outward", N ROWS(MEMBER("a", SEQUENCE("^{'path':['n']}"))),
          "error: no such member" },
        { "the current element",
          ROWS(N MEMBER("a", SEQUENCE("{'origin':'event-record-payload','path':['rows','n']}"))),
          "{rows:{n:u8 a:u8[rows[].n]}[2]}" },
        { "a finished array", ROWS(MEMBER("n", "'u8'")) "," MEMBER("a", SEQUENCE("^{'path':['rows','n']}")),
          "error: inside one that has ended" },
        { "above the root", N MEMBER("a", SEQUENCE("^{'path':[null,'n']}")), "error: leaves the payload" },
        { "ending in null", N MEMBER("a", SEQUENCE("{'path':['n',^null]}")), "error: to end the path" },
        { "forward", MEMBER("a", SEQUENCE("^{'path':['n']}")) "," MEMBER("n", "'u8'"),
          "error: must come before" },
        { "an absent origin", MEMBER("a", SEQUENCE("^{'origin':'packet-context','path':['n']}")),
          "error: there is none" },
        { "a signed length",
          MEMBER("n", FIXED("signed-integer", 8, "")) "," MEMBER("a", SEQUENCE("^{'path':['n']}")),
          "error: must be unsigned" },
    };
    CHECK_OUTLINES(&several, rows);
}

static void test_choices(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "options need no names, and do not align their structure",
          N MEMBER("v", VARIANT("['n']", OPTION("[[0,1],[5,5]]", "'u8'") "," OPTION(
                                             "[[2,2]]", "{'type':'structure','minimum-alignment':32}"))),
          "{n:u8 v:<n>{=0..1|5:u8 =2:{}@32}}" },
        { "ranges that meet",
          N MEMBER("v", VARIANT("['n']", OPTION("[[0,2]]", "'u8'") ",^" OPTION("[[2,3]]", "'u8'"))),
          "error: chosen by the same value" },
        { "no option", N MEMBER("v", VARIANT("['n']", "")), "error: one or more options" },
        { "a length that one option lacks",
          N MEMBER("v", VARIANT("['n']",
                                OPTION("[[0,0]]", STRUCT(MEMBER("k", "'u8'"))) "," OPTION(
                                    "[[1,1]]", STRUCT("")))) "," MEMBER("a", SEQUENCE("^{'path':['v','k']}")),
          "error: no such member" },
        { "a boolean selector", MEMBER("b", FIXED("boolean", 1, "")) "," MEMBER("o", OPTIONAL("['b']", "")),
          "{b:bool1 o:optional<b>{:u8}}" },
        { "an integer selector", N MEMBER("o", OPTIONAL("['n']", ",'selector-field-ranges':[[3,4]]")),
          "{n:u8 o:optional<n>{=3..4:u8}}" },
        { "which needs ranges", N MEMBER("o", "^" OPTIONAL("['n']", "")), "error: needs ranges" },
    };
    CHECK_OUTLINES(&several, rows);
}

static void test_release_candidates(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "an enumeration", MEMBER("e", FIXED("unsigned-enumeration", 8, ",'mappings':{'A':[[0,0]]}")),
          "lenient: CTF 2 has \"fixed-length-unsigned-integer\"" },
        { "a location", N MEMBER("a", SEQUENCE("^['event-record-payload','n']")),
          "lenient: \"origin\" and \"path\"" },
        { "attributes", MEMBER("a", UNSIGNED(8, ",^'user-attributes':{}")),
          "lenient: CTF 2 has \"attributes\"" },
        { "a removed class", MEMBER("a", "{'type':^'variable-length-bit-array'}"),
          "lenient: release candidate" },
    };
    CHECK_OUTLINES(&several, rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fixed_length), cmocka_unit_test(test_other_classes),
        cmocka_unit_test(test_suggestions),  cmocka_unit_test(test_locations),
        cmocka_unit_test(test_choices),      cmocka_unit_test(test_release_candidates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
