/* The metadata of CTF2-PROP-1.0. */
#include "spelling.h"
#include "support/outline.h"

static const struct outline_table one = { BEFORE_FIELDS "{'name':'x','field-type':", "}" AFTER_FIELDS,
                                          frame_json, false };
static const struct outline_table several = { BEFORE_FIELDS, AFTER_FIELDS, frame_json, false };
static const struct outline_table document = { OPENING, "]", frame_json, true };

static void test_types(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "an integer is bit-packed", TYPE("int", ",'size':32,'signed':true,'byte-order':'be'"),
          "{x:s32be@1}" },
        { "the examples' spellings", TYPE("integer", ",'size':8,'align':16,'byte-order':'default'"),
          "{x:u8@16}@16" },
        { "a base", TYPE("int", ",'size':3,'user-attrs':{'diamon.org/ctf/ns/std':{'base':2},'':7}"),
          "{x:u3#2}" },
        { "an enumeration has 32 bits", TYPE("enum", ",'members':{'':[0]}"), "{x:u32@1(=0)}" },
        { "a varint with members", TYPE("varint", ",'members':{'A':[1]}"), "{x:uv(A=1)}" },
        { "a varenum without", "^" TYPE("varenum", ""), "error: missing \"members\"" },
        { "a variable-length field keeps its alignment", TYPE("varbool", ",'alignment':32"),
          "{x:boolv@32}@32" },
        { "which is a byte or more", "^" TYPE("string", ",'alignment':4"), "lenient: 8 or more" },
        { "text is on a byte", TYPE("textarray", ",'length':2,'alignment':1"), "{x:text[2]}" },
        { "null only aligns", TYPE("null", ",'alignment':16"), "{x:null{}@16}@16" },
        { "256 bits have 19 of exponent", TYPE("float", ",'size':256"), "{x:f19.237@1}" },
        { "the second field-type is the element's", TYPE("array", ",'length':2,'field-type':'u8'"),
          "{x:u8[2]}" },
        { "of other keys the last wins", TYPE("bool", ",'size':2,'size':3"), "{x:bool3}" },
        { "an array needs a length", "^" TYPE("array", ",'element-field-type':'u8'"),
          "error: missing \"length\"" },
        { "unknown properties are ignored", TYPE("bitarray", ",'size':1,'colour':[]"), "{x:bits1}" },
        { "an unknown type", "{'field-type':^'strng'}", "error: did you mean \"string\"?" },
        { "is left out of a union",
          VIEWS(FIELD("a", TYPE("new", "")) FIELD("b", "'u8'") FIELD("c", TYPE("newer", ""))),
          "{x:union{b:u8}}" },
        { "unless it is all there is", VIEWS(FIELD("a", TYPE("new", ""))), "error: unknown field type" },
        { "names keep their underscores", FIELDS(FIELD("_a", "'u8'")), "{x:{_a:u8}}" },
    };
    CHECK_OUTLINES(&one, rows);
}

static void test_constant_integers(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "a size", TYPE("int", ",'size':{'base':2,'value':'101'}"), "{x:u5}" },
        { "members and bounds",
          TYPE("varenum", ",'signed':true,'members':{'A':[{'base':8,'value':'-17'},{'lower':{'value':'3'},'"
                          "upper':{'base':16,'value':'1ffffffffffffFFFF'}}]}"),
          "{x:sv(A=-15|3..36893488147419103231)}" },
        { "a digit of another base", TYPE("int", ",'size':{'base':8,'value':^'9'}"), "error: digit" },
        { "no digits", TYPE("int", ",'size':{'value':^'-'}"), "error: digit" },
        { "an odd base", TYPE("int", ",'size':{'base':^3,'value':'1'}"), "error: 2, 8, 10 or 16" },
    };
    CHECK_OUTLINES(&one, rows);
}

#define LABELS(members) TYPE("enum", ",'members':{" members "}")
#define TAG_IN_CHOICES(a, b)                                                                                 \
    FIELD("t", A_OR_B) FIELD("v", CHOICES("['t']", FIELD("a", LABELS(a)) FIELD("b", LABELS(b))))

static void test_paths(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "outward", FIELD("n", "'u8'") FIELD("s", FIELDS(FIELD("a", BYTES_BY("['n']")))),
          "{n:u8 s:{a:u8[n]}}" },
        { "a string is one name",
          FIELD("n", "'u8'") FIELD("a", BYTES_BY("{'scope':'event-record-payload','path':'n'}")),
          "{n:u8 a:u8[n]}" },
        { "a view is named",
          FIELD("u", VIEWS(FIELD("p", "'u8'") FIELD("q", "'u8'"))) FIELD("a", BYTES_BY("['u','q']")),
          "{u:union{p:u8 q:u8} a:u8[u.q]}" },
        { "a choice is not, and need not hold the length",
          FIELD("t", A_OR_B) FIELD(
              "v", CHOICES("['t']", FIELD("a", TYPE("string", "")) FIELD("b", FIELDS(FIELD("n", "'u8'")))))
              FIELD("s", BYTES_BY("['v','n']")),
          "{t:u8(a=0 b=1) v:<t>{a=0:text b=1:{n:u8}} s:u8[v.b.n]}" },
        { "a tag in several choices has the labels of all",
          TAG_IN_CHOICES("'x':[0]", "'y':[1]")
              FIELD("w", CHOICES("['v']", FIELD("x", "'u8'") FIELD("y", "'u8'"))),
          "{t:u8(a=0 b=1) v:<t>{a=0:u32@1(x=0) b=1:u32@1(y=1)} w:<v.a>{x=0:u8 y=1:u8}}" },
        { "which must not contradict each other",
          TAG_IN_CHOICES("'x':[0],'y':[1]", "'x':[1],'y':[0]")
              FIELD("w", CHOICES("['v']", FIELD("x", "'u8'") "^" FIELD("y", "'u8'"))),
          "error: chosen by the same value" },
        { "a note does not change what a label chooses",
          FIELD("t", A_OR_B) FIELD("v", CHOICES("['t']", HIDDEN_FIELD("b", "'u8'"))),
          "{t:u8(a=0 b=1) v:<t>{=1:u8}}" },
        { "a choice that is no label",
          FIELD("t", A_OR_B) FIELD("v", CHOICES("['t']", "^" FIELD("c", "'u8'"))), "lenient: no label" },
        { "a tag with no labels", FIELD("t", "'u8'") FIELD("v", CHOICES("^['t']", FIELD("a", "'u8'"))),
          "error: must be an enumeration" },
        { "an unknown scope", FIELD("a", BYTES_BY("{'path':[],'scope':^'event-record-paylod'}")),
          "error: did you mean" },
    };
    CHECK_OUTLINES(&several, rows);
}

static void test_fragments(void **state)
{
    (void)state;
    static const struct outline_row rows[] = {
        { "a name is an attribute",
          TRACE_CLASS("") STREAM_CLASS(",'id':2") FRAGMENT(
              "event-record-class",
              ",'id':4,'parent-data-stream-class-id':2,'user-attrs':{'diamon.org/ctf/ns/std':{'name':'e'}}"),
          "CTF2-PROP-1.0; stream 2; event 4 e" },
        { "scopes that are no structures",
          TRACE_CLASS("") STREAM_CLASS(
              ",'event-record-context-field-type':'u8','packet-context-field-type':" TYPE("null", ""))
              FRAGMENT("event-record-class",
                       ",'payload-field-type':" BYTES_BY(PATH("data-stream-event-record-context", ""))),
          "CTF2-PROP-1.0; stream 0 context={value:u8}; event 0 - fields={value:u8[common context value]}" },
        { "a clock",
          FRAGMENT("data-stream-clock-class",
                   ",'name':'c','freq':10,'offset-seconds':5,'offset-cycles':-11,'is-absolute':true")
              TRACE_CLASS(""),
          "CTF2-PROP-1.0; clock c 10Hz 3s+9 epoch" },
        { "an unknown fragment", TRACE_CLASS("") "{'fragment':^'future'}", "warning: is ignored" },
        { "no trace class", "", "error: needs a \"byte-order\"" },
        { "two", TRACE_CLASS("") "^" TRACE_CLASS(""), "error: already a trace class" },
        { "a late one", "^" STREAM_CLASS("") TRACE_CLASS(""), "error: must come before" },
        { "a wrong UUID", TRACE_CLASS(",'uuid':^'12'"), "error: 32 hex digits" },
    };
    CHECK_OUTLINES(&document, rows);
    static const struct outline_row others[] = {
        { "another version", "^['CTF 3']", "error: starts with \"CTF 2\"" },
        { "only the version", " ^['CTF 2']", "error: no trace class" },
    };
    CHECK_OUTLINES((&(struct outline_table){ "", "", frame_json, true }), others);
}

#define TAGGED(key, type, tags) STREAM_CLASS(",'" key "-field-type':" type ",'tags':[" tags "]")
#define PACKET(type, tags) TAGGED("packet-context", type, tags)
#define HEADER(type, tags) TAGGED("event-record-header", type, tags)
#define TWO_BYTES FIELDS(FIELD("a", "'u8'") FIELD("b", "'u8'"))

static void test_tags(void **state)
{
    (void)state;
    static const struct outline_table tagged = { OPENING CLOCK_CLASS("c") CLOCK_CLASS("d") TRACE_CLASS(""),
                                                 "]", frame_json, true };
#define START "CTF2-PROP-1.0; clock c 10Hz; clock d 10Hz; stream 0"
    static const struct outline_row rows[] = {
        { "one use of an alias, twice",
          PACKET(TWO_BYTES,
                 TAG("packet-total-size", IN_PACKET("'b'")) TAG("packet-content-size", IN_PACKET("'b'"))),
          START " packet={a:u8 b:u8!total!content}" },
        { "every choice that has the path",
          HEADER(FIELDS(FIELD("t", A_OR_B)
                            FIELD("v", CHOICES("['t']", FIELD("a", FIELDS("")) FIELD("b", TWO_BYTES)))),
                 TAG("event-record-class-id", IN_HEADER("'v','a'"))),
          START " header={t:u8(a=0 b=1) v:<t>{a=0:{} b=1:{a:u8!id b:u8}}}" },
        { "an unknown tag or reason",
          PACKET(TWO_BYTES, "{'tag':'future'},{'tag':'discarded-event-record-count','reason':'new'}"),
          START " packet={a:u8 b:u8}" },
        { "the header's clock times events",
          STREAM_CLASS(
              ",'packet-context-field-type':'u8','event-record-header-field-type':'u8','tags':[" CLOCK_TAG(
                  "after-packet", "c", IN_PACKET("")) CLOCK_TAG("now", "d", IN_HEADER("")) "]"),
          START "~d packet={value:u8~c!late} header={value:u8~d!time}" },
        { "a delayed update is the packet's", HEADER("'u8'", CLOCK_TAG("after-packet", "c", IN_HEADER(""))),
          "error: not allowed in the event header" },
        { "an unknown clock", HEADER("'u8'", CLOCK_TAG("now", "e", IN_HEADER(""))),
          "error: no clock class \"e\"" },
        { "a misspelt field",
          PACKET(FIELDS(FIELD("size", "'u8'")), TAG("packet-total-size", "^" IN_PACKET("'sise'"))),
          "error: did you mean \"size\"?" },
        { "a field of another kind", PACKET(TYPE("string", ""), TAG("packet-total-size", IN_PACKET(""))),
          "error: for an unsigned integer" },
        { "an absent scope", PACKET("'u8'", TAG("event-record-class-id", "^" IN_HEADER(""))),
          "error: no event header to tag" },
    };
    CHECK_OUTLINES(&tagged, rows);
    static const struct outline_row headers[] = {
        { "a UUID needs no length",
          TRACE_CLASS(",'packet-header-field-type':" FIELDS(FIELD(
              "u", TYPE("array", ",'element-field-type':'u8'"))) ",'tags':[" TAG("uuid",
                                                                                 PATH("trace-packet-header",
                                                                                      "'u'")) "]"),
          "CTF2-PROP-1.0 header={u:u8[16]!uuid}" },
    };
    CHECK_OUTLINES(&document, headers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_types), cmocka_unit_test(test_constant_integers),
        cmocka_unit_test(test_paths), cmocka_unit_test(test_fragments),
        cmocka_unit_test(test_tags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
