/* Writing metadata: each row is translated, read back, and outlined. */
#include "ctf2/spelling.h"
#include "ctf2prop/spelling.h"
#include "support/allocation.h"
#include "support/outline.h"

#define TSDL                                                                                                 \
    "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; typealias integer { size = 8; } := u8;" \
    "typealias integer { size = 16; align = 16; } := u16;"
#define IN_TSDL(members) TSDL "event { fields := struct { " members " }; };"
#define IN_DRAFT(members) "typealias integer { size = 32; align = 32; } := u32;" IN_TSDL(members)
#define IN_CTF2(members) BEFORE_MEMBERS members AFTER_MEMBERS
#define IN_PROP(fields) BEFORE_FIELDS fields AFTER_FIELDS

struct translation {
    const char *why;
    enum metadata_language language;
    const char *text;
    const char *want; /* After "refused: ", part of the message. */
};

static struct model *parse_source(const char *why, const char *text)
{
    runnel_error err = { 0 };
    struct buffer file = { 0 };
    frame_json(&file, text);
    struct model *model = metadata_parse("metadata", file.data, file.size, NULL, &err);
    CHECK_OK(why, &err);
    buffer_free(&file);
    return model;
}

/* Frees the text, which must also satisfy `check`. */
static struct model *read_back(const char *why, struct buffer *text)
{
    runnel_error err = { 0 };
    struct model *twin = metadata_parse("twin", text->data, text->size, NULL, &err);
    CHECK_OK(why, &err);
    for (size_t i = 0; i < twin->leniency_count; i++)
        CHECK(twin->leniencies[i].report.message, twin->leniencies[i].is_valid);
    buffer_free(text);
    return twin;
}

static void check_translation(const struct translation *row, bool whole_model)
{
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    struct model *model = parse_source(row->why, row->text);
    metadata_write(model, row->language, &text, &err);
    model_free(model);
    if (strncmp(row->want, "refused: ", strlen("refused: ")) == 0) {
        CHECK_HOLDS(row->why, err.message, row->want + strlen("refused: "));
        CHECK_HOLDS(row->why, err.message, "\"runnel convert\"");
        CHECK_U64(row->why, err.code, RUNNEL_UNSUPPORTED);
        CHECK_U64(row->why, text.size, 0);
    } else {
        CHECK_OK(row->why, &err);
        struct model *twin = read_back(row->why, &text);
        if (whole_model)
            outline_model(&text, twin);
        else
            outline_field(&text, twin->events[0]->payload);
        CHECK_TEXT(row->why, buffer_text(&text), row->want);
        model_free(twin);
    }
    buffer_free(&text);
}

static void test_layouts(void **state)
{
    (void)state;
    static const struct translation rows[] = {
        { "a bitfield that starts the next unit", METADATA_CTF2, IN_TSDL("u16 a:12, b:5;"),
          "{a:u12 b:u5@8}@16" },
        { "nameless bits stay hidden", METADATA_CTF2, IN_TSDL("u16 a:1, :2, b:3;"), "{a:u1 :u2 b:u3}@16" },
        { "except in TSDL", METADATA_CTF1, IN_TSDL("u16 a:1, :2, b:3;"), "{a:u1 padding:u2 b:u3}@16" },
        { "a unit counted from before a string", METADATA_CTF2, IN_TSDL("string s; u16 a:9;"),
          "refused: field \"a\" in the payload" },
        { "an inline length becomes a member", METADATA_CTF1, IN_DRAFT("u8 a[u32];"),
          "{a_length:u32@32 a:u8[a_length]}@32" },
        { "an aligned string", METADATA_CTF2,
          IN_PROP(FIELD("a", "'u8'") FIELD("s", TYPE("string", ",'alignment':32"))),
          "{a:u8 :{}@32 s:text}@32" },
        { "which an element cannot be", METADATA_CTF2,
          IN_PROP(FIELD(
              "a", TYPE("array", ",'length':2,'element-field-type':" TYPE("string", ",'alignment':32")))),
          "refused: cannot ask for an alignment" },
        { "a union of one view", METADATA_CTF1, IN_PROP(FIELD("u", VIEWS(FIELD("a", "'u8'")))),
          "{u:{a:u8}}" },
        { "a hidden view keeps its name", METADATA_CTF2_PROP,
          IN_PROP(FIELD("u", VIEWS(HIDDEN_FIELD("a", "'u8'") FIELD("b", "'u8'")))
                      FIELD("s", BYTES_BY("['u','a']"))),
          "{u:union{:u8 b:u8} s:u8[u]}" },
        { "a union of two views", METADATA_CTF2,
          IN_PROP(FIELD("u", VIEWS(FIELD("a", "'u8'") FIELD("b", "'u8'")))), "refused: it is a union" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_translation(&rows[i], false);
}

static void test_kinds(void **state)
{
    (void)state;
    static const struct translation rows[] = {
        { "TSDL has only integers", METADATA_CTF1,
          IN_CTF2(MEMBER("b", FIXED("boolean", 8, "")) "," MEMBER(
              "m", FIXED("bit-map", 4,
                         ",'flags':{'A':[[0,0]]}")) "," MEMBER("x",
                                                               "{'type':'static-length-blob','length':2}")),
          "{b:u8@1 m:u4#16 x:u8#16[2]}" },
        { "attributes bring the others back", METADATA_CTF2_PROP,
          IN_CTF2(MEMBER("m", FIXED("bit-map", 4, ",'flags':{'A':[[0,0]]}")) "," MEMBER(
              "x", "{'type':'static-length-blob','length':2}")),
          "{m:bits4(A=0) x:blob[2]}" },
        { "and the draft's", METADATA_CTF2,
          IN_PROP(FIELD("n", TYPE("null", "")) FIELD("b", TYPE("varbool", ""))), "{n:null{} b:boolv}" },
        { "LEB128", METADATA_CTF1, IN_PROP(FIELD("v", TYPE("varint", ""))), "refused: field \"v\"" },
        { "UTF-16", METADATA_CTF2_PROP,
          IN_CTF2(MEMBER("s", "{'type':'null-terminated-string','encoding':'utf-16le'}")),
          "refused: UTF-16" },
        { "reversed bits", METADATA_CTF1, IN_CTF2(MEMBER("a", UNSIGNED(8, ",'bit-order':'last-to-first'"))),
          "refused: reverse order" },
        { "a label past TSDL's constants", METADATA_CTF1,
          IN_TSDL("enum : integer { size = 65; } { a = 0xffffffffffffffff, b } e;"),
          "refused: more than 64 bits" },
        { "an odd float", METADATA_CTF2, IN_TSDL("floating_point { exp_dig = 4; mant_dig = 4; } f;"),
          "refused: IEEE 754" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_translation(&rows[i], false);
}

static void test_choices(void **state)
{
    (void)state;
    static const struct translation rows[] = {
        { "of overlapping labels the first wins", METADATA_CTF2,
          IN_TSDL("enum : u8 { a = 2 ... 3, b = 0 ... 5 } t; variant <t> { u8 a; string b; } v;"),
          "{t:u8(a=2..3 b=0..5) v:<t>{a=2..3:u8 b=0..1|4..5:text}}" },
        { "ranges get labels", METADATA_CTF1,
          IN_CTF2(MEMBER("n", "'u8'") "," MEMBER(
              "v", VARIANT("['n']", OPTION("[[0,1]]", "'u8'") "," OPTION("[[2,999]]", "'u8'")))),
          "{n:u8(option=0..1 option_2=2..255) v:<n>{option=0..1:u8 option_2=2..255:u8}}" },
        { "an optional becomes a variant", METADATA_CTF1,
          IN_CTF2(MEMBER("b", FIXED("boolean", 2, "")) "," MEMBER("o", OPTIONAL("['b']", ""))),
          "{b:u2(present=1..3 absent=0) o:<b>{present=1..3:u8 absent=0:{}}}" },
        { "a length that a nearer name would hide", METADATA_CTF1,
          IN_CTF2(MEMBER("n", "'u8'") "," MEMBER(
              "s", STRUCT(MEMBER("n", "'u8'") "," MEMBER("a", SEQUENCE("{'path':[null,'n']}"))))),
          "{n:u8 s:{n:u8 a:u8[n]}}" },
        { "a length in each option", METADATA_CTF1,
          IN_CTF2(MEMBER("n", "'u8'") "," MEMBER(
              "v", VARIANT("['n']", OPTION("[[0,0]]", "'u8'") "," OPTION(
                                        "[[1,1]]", "'u8'"))) "," MEMBER("a", SEQUENCE("{'path':['v']}"))),
          "refused: in several options" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_translation(&rows[i], false);
}

#define BYTE(name) MEMBER(name, "'u8'")

static void test_roles(void **state)
{
    (void)state;
    static const struct translation rows[] = {
        { "a role gets its name, and another field loses it", METADATA_CTF1,
          PREAMBLE STREAM(PACKET_CONTEXT(
              BYTE("packet_size") "," MEMBER("s", STRUCT(MEMBER("n", ROLE(8, "packet-total-length")))))),
          "CTF 1.8; stream 0 packet={packet_size_2:u8 packet_size:u8!total}" },
        { "a timestamp with no clock stays so", METADATA_CTF2,
          TSDL "stream { event.header := struct { u8 timestamp; }; };",
          "CTF 2; clock default 1000000000Hz implicit; stream 0~default header={timestamp:u8~default!time}" },
        { "log levels of any number", METADATA_CTF2,
          TSDL "event { id = 1; loglevel = 6; model.emf.uri = u; }; event { loglevel = 99; };",
          "CTF 2; stream 0; event 1 - level=6 uri=u; event 0 - level=99" },
        { "an environment in the draft", METADATA_CTF2_PROP, TSDL "env { a = -1; b = c; };",
          "CTF2-PROP-1.0; a=-1; b=c; stream 0" },
        { "protection is declared", METADATA_CTF2,
          TSDL "stream { packet.context := struct { u8 compression_scheme; }; };",
          "CTF 2; stream 0 packet={compression_scheme:u8!compression}" },
        { "the draft has none", METADATA_CTF2_PROP,
          TSDL "stream { packet.context := struct { u8 compression_scheme; }; };",
          "refused: protection scheme" },
        { "a tag passes a hidden view", METADATA_CTF2_PROP,
          OPENING TRACE_CLASS("") STREAM_CLASS(",'event-record-header-field-type':" FIELDS(
              FIELD("u", VIEWS(HIDDEN_FIELD("a", "'u8'")
                                   FIELD("b", "'u8'")))) ",'tags':[" TAG("event-record-class-id",
                                                                         IN_HEADER("'u','b'")) "]") "]",
          "CTF2-PROP-1.0; stream 0 header={u:union{:u8 b:u8!id}}" },
        { "missing fields", METADATA_CTF2,
          TSDL "event { context := struct { integer { size = 1; } missing_fields[1]; }; };",
          "refused: missing-field bitmap" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_translation(&rows[i], true);
}

static void test_member_names_become_identifiers(void **state)
{
    (void)state;
    static const struct translation row = { "keywords, digits, underscores and code", METADATA_CTF1,
                                            IN_CTF2(BYTE("struct") "," BYTE("1st") "," BYTE("_a") "," BYTE(
                                                "a b") "," BYTE("a_b") "," BYTE("") "," BYTE("x; } \\u00e9")),
                                            "{struct:u8 1st:u8 _a:u8 a_b_2:u8 a_b:u8 _:u8 x_____:u8}" };
    check_translation(&row, false);
}

#define HOSTILE "\\\"; }; */ \\\\\\n\\u001e{\\u007f\\u00e9%n\\u00017"

static void test_strings_stay_text(void **state)
{
    (void)state;
    const char *want = "\"; }; */ \\\n\x1E{\x7F\xC3\xA9%n\0017";
    struct model *model = parse_source(
        "the source", PREAMBLE TRACE(",'environment':{'key':'" HOSTILE "'}") STREAM("")
                          EVENT(",'name':'" HOSTILE "','attributes':{'lttng.org,2009':{'emf-uri':'" HOSTILE
                                "'}},'payload-field-class':" STRUCT(
                                    MEMBER("e", UNSIGNED(8, ",'mappings':{'" HOSTILE "':[[0,0]]}")))));
    for (enum metadata_language language = 0; language <= METADATA_CTF2_PROP; language++) {
        runnel_error err = { 0 };
        struct buffer text = { 0 };
        metadata_write(model, language, &text, &err);
        CHECK_OK("writing", &err);
        struct model *twin = read_back("reading", &text);
        CHECK_TEXT("the environment", model_env_text(twin, "key"), want);
        CHECK_TEXT("a name", twin->events[0]->identity.name, want);
        CHECK_TEXT("a URI", twin->events[0]->emf_uri, want);
        CHECK_TEXT("a label", twin->events[0]->payload->members[0].cls->mappings[0].label, want);
        model_free(twin);
    }
    model_free(model);
}

static void test_tags_are_one_name_where_that_is_enough(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    struct model *model =
        parse_source("the source",
                     IN_TSDL("enum : u8 { a } t; struct { variant <t> { variant <t> { u8 a; } a; } v; } s;"));
    metadata_write(model, METADATA_CTF1, &text, &err);
    CHECK_HOLDS("a tag further out", buffer_text(&text), "variant <t> {");
    CHECK("Babeltrace refuses a path", !strstr(buffer_text(&text), "event.fields"));
    buffer_free(&text);
    model_free(model);
}

#define GROWING                                                                                              \
    TSDL "stream { event.header := struct { u8 id; enum : u8 { a } t; }; }; event { name = first; };"
#define LATER                                                                                                \
    "event { name = later; id = 1; fields := struct { variant <stream.event.header.t> { u16 a; } v; }; };"

static void test_appending_gives_the_whole(void **state)
{
    (void)state;
    struct model *before = parse_source("one event", GROWING);
    struct model *after = parse_source("two", GROWING LATER);
    for (enum metadata_language language = 0; language <= METADATA_CTF2; language++) {
        runnel_error err = { 0 };
        struct buffer parts = { 0 };
        struct buffer whole = { 0 };
        metadata_write(before, language, &parts, &err);
        metadata_write_event(after->events[1], language, &parts, &err);
        metadata_write(after, language, &whole, &err);
        CHECK_OK("writing", &err);
        CHECK_TEXT("the same text", buffer_text(&parts), buffer_text(&whole));
        buffer_free(&parts);
        buffer_free(&whole);
    }
    runnel_error err = { 0 };
    metadata_write_event(after->events[1], METADATA_CTF2_PROP, &(struct buffer){ 0 }, &err);
    CHECK_U64("an array cannot grow", err.code, RUNNEL_USAGE);
    model_free(before);
    model_free(after);
}

static void translate_and_read(const void *context, runnel_error *err)
{
    static const char source[] =
        "typealias integer { size = 8; } := len;" TSDL "env { a = 1; }; clock { name = c; };"
        "stream { packet.context := struct { u8 packet_size; }; event.header := struct { u8 id, timestamp; "
        "}; };"
        "event { name = e; loglevel = 99; fields := struct { enum : u8 { a = 1, b = 0 ... 2 } t; u16 p:3, "
        ":2, q:1;"
        "variant <t> { u8 a; string b; } v; u8 _x[len]; integer { size = 8; base = 2; } event; }; };";
    struct buffer text = { 0 };
    struct model *model = metadata_parse("metadata", source, strlen(source), NULL, err);
    if (model && metadata_write(model, *(const enum metadata_language *)context, &text, err))
        model_free(metadata_parse("twin", text.data, text.size, NULL, err));
    model_free(model);
    buffer_free(&text);
}

static void test_failed_allocations(void **state)
{
    (void)state;
    for (enum metadata_language language = 0; language <= METADATA_CTF2_PROP; language++)
        check_every_allocation("translating", translate_and_read, &language);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_layouts),
        cmocka_unit_test(test_kinds),
        cmocka_unit_test(test_choices),
        cmocka_unit_test(test_roles),
        cmocka_unit_test(test_member_names_become_identifiers),
        cmocka_unit_test(test_strings_stay_text),
        cmocka_unit_test(test_tags_are_one_name_where_that_is_enough),
        cmocka_unit_test(test_appending_gives_the_whole),
        cmocka_unit_test(test_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
