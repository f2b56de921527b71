/* What a barectf configuration means, and how a wrong one is reported. */
#include "ctf/metadata/barectf/barectf.h"
#include "support/allocation.h"

#define TAG "--- !<tag:barectf.org,2020/3/config>\n"
#define TYPE_3(keys, stream)                                                                                 \
    TAG "trace:\n type: {$include: [stdint.yaml], native-byte-order: le, " keys "\n"                         \
        "  data-stream-types: {s: {" stream "}}}\n"
#define EVENTS "event-record-types: {e: {}}"
#define PAYLOAD(members)                                                                                     \
    "event-record-types: {e: {payload-field-type: {class: struct, members: [" members "]}}}"
#define MEMBERS(members) TYPE_3("", PAYLOAD(members))
#define FIELD(type) MEMBERS("x: {field-type: " type "}")
#define ALIASED(aliases, name) TYPE_3("$field-type-aliases: {" aliases "},", PAYLOAD("x: " name))
#define FIELD_2(type)                                                                                        \
    "version: '2.2'\nmetadata:\n $include: [stdint.yaml]\n trace: {byte-order: le}\n streams:\n  s:\n"       \
    "   packet-context-type: {class: struct, fields: {packet_size: uint32, content_size: uint32}}\n"         \
    "   events: {e: {payload-type: {class: struct, fields: {x: " type "}}}}\n"

/* The first "^" in `text` is left out, and marks where a report must point. */
struct row {
    const char *why, *text, *want;
};

static struct barectf_input input_of(const char *text, struct buffer *storage)
{
    size_t lead = strcspn(text, "^");
    buffer_add(storage, text, lead);
    buffer_add_text(storage, text + lead + (text[lead] == '^'));
    return (struct barectf_input){ .source = { "c.yaml", storage->data, storage->size }, .is_alone = true };
}

static void check_report(const struct row *row, const runnel_error *report)
{
    uint32_t line = 1, column = 1;
    for (const char *at = row->text; *at != '^'; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    CHECK_HOLDS(row->why, report->message, row->want);
    CHECK_TEXT(row->why, report->file, "c.yaml");
    CHECK_U64(row->why, report->line, line);
    CHECK_U64(row->why, report->column, column);
}

static void test_errors(void **state)
{
    static const struct row rows[] = {
        { "a misspelt key", FIELD("{class: uint, size: 8, ^aligment: 8}"), "did you mean \"alignment\"" },
        { "a key of another class", FIELD("{class: string, ^size: 8}"), "unknown key \"size\"; expected" },
        { "barectf ignores this one", FIELD("{class: dynamic-array, element-field-type: uint8, ^length: 3}"),
          "unknown key \"length\"" },
        { "and this one", TAG "trace: {^enviroment: {}}", "did you mean \"environment\"" },
        { "and one in an unused alias", ALIASED("a: {^sise: 3}", "uint8"), "did you mean \"size\"" },
        { "a repeated key", FIELD("{class: uint, size: 8, ^size: 9}"), "is here twice" },
        { "a misspelt $inherit", FIELD("{^inherit: uint8}"), "did you mean \"$inherit\"" },
        { "a misspelt $include", TYPE_3("", "^include: a.yaml, " EVENTS), "did you mean \"$include\"" },
        { "a misspelt class", FIELD("{class: ^strng}"), "did you mean \"string\"" },
        { "a misspelt alias", MEMBERS("x: ^uint33"), "did you mean \"uint32\"" },
        { "a misspelt file", TYPE_3("", "$include: ^stdin.yaml"), "did you mean \"stdint.yaml\"" },
        { "a misspelt clock", TYPE_3("clock-types: {cpu0: {}},", "$default-clock-type-name: ^cpu1, " EVENTS),
          "did you mean \"cpu0\"" },
        { "a missing key", FIELD("^{class: uint}"), "missing \"size\"" },
        { "too wide", FIELD("{class: uint, size: ^65}"), "from 1 to 64" },
        { "a real's size", FIELD("{class: real, size: ^16}"), "32 or 64" },
        { "an alignment", FIELD("{class: uint, size: 8, alignment: ^3}"), "power of two" },
        { "a range upside down", FIELD("{class: uenum, size: 8, mappings: {A: [^[2, 1]]}}"), "lower end" },
        { "a repeated member", MEMBERS("x: uint8, ^x: uint8"), "already a member" },
        { "a circle of aliases", ALIASED("a: b, b: {$inherit: ^a}", "a"), "defined by itself" },
        { "C in a name", MEMBERS("^'x; y': uint8"), "not a C identifier" },
        { "C in a clock's type", TYPE_3("clock-types: {c: {$c-type: ^'int; f()'}},", EVENTS), "a C type" },
        { "a path in a file name",
          TYPE_3("", EVENTS) "options: {code-generation: {prefix: {identifier: a, file-name: ^../a}}}",
          "a file name cannot" },
        { "a timestamp with no clock",
          TYPE_3("", "$features: {event-record: {timestamp-field-type: ^true}}, " EVENTS),
          "needs \"$default" },
        { "the same, by a built-in alias",
          TYPE_3("", "$features: {event-record: {timestamp-field-type: ^uint64}}, " EVENTS),
          "needs \"$default" },
        { "ids that do not fit",
          TYPE_3("", "$features: {event-record: {type-id-field-type: ^{class: uint, size: 1}}},"
                     "event-record-types: {a: {}, b: {}, c: {}}"),
          "at least 2 bits" },
        { "a length with no place",
          FIELD("{class: static-array, length: 2, element-field-type: ^{class: dynamic-blob}}"),
          "put this in a structure" },
        { "a selector that is not there",
          MEMBERS("flags: uint8, x: {field-type: {class: optional, selector: ^flag, field-type: uint8}}"),
          "did you mean \"flags\"" },
        { "no tag", "^trace: {}", "starts with the line" },
        { "a tab", TAG "trace:\n^\ttype: {}", "this is a tab" },
        { "a no-break space", TAG "trace:\n a:^\xC2\xA0x\n b: 1", "no-break space" },
        { "a number in quotes", FIELD("{class: uint, size: ^'8'}"), "no quotes" },
        { "nothing like a class", FIELD("{class: ^qqqq}"), "one of unsigned-integer, signed-integer, " },
        { "two documents", TYPE_3("", EVENTS) "^---\n", "second YAML document" },
        { "version 2", FIELD_2("{class: int, size: 8, ^signd: true}"), "did you mean \"signed\"" },
        { "version 2, through its conversion", FIELD_2("{class: int, size: ^0}"), "from 1 to 64" },
    };
    (void)state;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        runnel_error err = { 0 };
        struct buffer text = { 0 };
        const struct barectf_input input = input_of(row->text, &text);
        CHECK(row->why, !barectf_parse(&input, &(struct tracer_options){ 0 }, &err));
        check_report(row, &err);
        buffer_free(&text);
    }
}

static void test_valid_keys_of_version_2_that_have_no_effect_are_warnings(void **state)
{
    static const struct row rows[] = {
        { "byte order", FIELD_2("{class: int, size: 16, byte-order: ^be}"), "has no effect" },
        { "encoding", FIELD_2("{class: int, size: 8, encoding: ^utf8}"), "has no effect" },
    };
    (void)state;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        runnel_error err = { 0 };
        struct buffer text = { 0 };
        const struct barectf_input input = input_of(row->text, &text);
        struct model *model = barectf_parse(&input, &(struct tracer_options){ 0 }, &err);
        CHECK_OK(row->why, &err);
        CHECK_U64(row->why, model->leniency_count, 1);
        check_report(row, &model->leniencies[0].report);
        model_free(model);
        buffer_free(&text);
    }
}

/* With each run of white space as one space. */
static void print_effective(const char *text, struct buffer *out, runnel_error *err)
{
    const struct barectf_input input = { .source = { "c.yaml", text, strlen(text) }, .is_alone = true };
    barectf_print_effective(&input, 2, out, err);
    size_t size = 0;
    for (size_t i = 0; i < out->size; i++) {
        char c = (char)(out->data[i] == '\n' ? ' ' : out->data[i]);
        if (c != ' ' || (size && out->data[size - 1] != ' '))
            out->data[size++] = c;
    }
    out->size = size;
}

static const struct row meanings[] = {
    { "inheritance", FIELD("{$inherit: uint16, size: 9}"), "class: unsigned-integer size: 9 alignment: 16" },
    { "null resets", FIELD("{$inherit: uint16, alignment: null, size: 9}"), "size: 9 ..." },
    { "members merge by name",
      ALIASED("a: {class: struct, members: [p: uint8, q: uint8]}, b: {$inherit: a, members: [p: int16]}",
              "b"),
      "- p: field-type: class: signed-integer size: 16 alignment: 16 - q:" },
    { "an event with nothing after its name", TYPE_3("", "event-record-types: {e: }"), "e: {}" },
    { "lists join",
      ALIASED("a: {class: uenum, size: 8, mappings: {A: [1]}}, b: {$inherit: a, mappings: {A: [3]}}", "b"),
      "A: - 1 - 3" },
    { "anchors and merge keys",
      MEMBERS("a: {field-type: &t {class: sint, size: 3}}, b: {field-type: {<<: *t}}"),
      "b: field-type: class: signed-integer size: 3" },
    { "YAML 1.1's numbers", FIELD("{class: uint, size: 010, alignment: 0x1_0}"), "size: 8 alignment: 16" },
    { "a label that YAML would take for false", FIELD("{class: uenum, size: 1, mappings: {OFF: [0]}}"),
      "'OFF': - 0" },
    { "labels count on in version 2",
      FIELD_2("{class: enum, value-type: int8, members: [{label: A, value: [-3, -2]}, B, C, A]}"),
      "A: - - -3 - -2 - 1 B: - -1 C: - 0" },
};

static void test_meanings(void **state)
{
    (void)state;
    for (const struct row *row = meanings; row < meanings + COUNT_OF(meanings); row++) {
        runnel_error err = { 0 };
        struct buffer out = { 0 };
        print_effective(row->text, &out, &err);
        buffer_add_text(&out, "...");
        CHECK_OK(row->why, &err);
        CHECK_HOLDS(row->why, buffer_text(&out), row->want);
        buffer_free(&out);
    }
}

static void check_refused(const char *why, struct buffer *text, const char *part)
{
    runnel_error err = { 0 };
    struct buffer out = { 0 };
    print_effective(buffer_text(text), &out, &err);
    CHECK_HOLDS(why, err.message, part);
    buffer_free(&out);
    buffer_free(text);
}

static void test_a_small_file_cannot_ask_for_much(void **state)
{
    (void)state;
    struct buffer text = { 0 };
    buffer_add_text(&text, "a0: &a0 [x, x]\n");
    for (int i = 1; i < 40; i++)
        buffer_printf(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    check_refused("anchors that double", &text, "with its anchors copied out");

    for (int i = 0; i < 2000; i++)
        buffer_add_text(&text, "{a: ");
    check_refused("depth", &text, "levels deep");

    buffer_add_text(&text,
                    TAG "trace:\n type:\n  $features: {magic-field-type: a40}\n  $field-type-aliases:\n"
                        "   a0: {class: string}\n");
    for (int i = 1; i <= 40; i++)
        buffer_printf(&text, "   a%d: {class: struct, members: [x: a%d, y: a%d]}\n", i, i - 1, i - 1);
    check_refused("aliases that double", &text, "MiB");
}

static void print_and_forget(const void *text, runnel_error *err)
{
    struct buffer out = { 0 };
    print_effective(text, &out, err);
    buffer_free(&out);
}

static void test_failed_allocations(void **state)
{
    (void)state;
    check_every_allocation(
        "version 3", print_and_forget,
        TAG "trace: {type: {native-byte-order: le, uuid: auto, $include: stdmisc.yaml, clock-types: {c: {}},"
            "data-stream-types: {s: {$default-clock-type-name: c, $features: {event-record: {compact-header: "
            "true}}," PAYLOAD("x: {field-type: {class: dynamic-array, element-field-type: str}}") "}}}}");
    check_every_allocation(
        "version 2", print_and_forget,
        "version: '2.0'\nmetadata: {trace: {$include: trace-basic.yaml}, streams: {s: {"
        "packet-context-type: {class: struct, fields: {packet_size: &u {class: int, size: 16},"
        "content_size: *u, e: {class: enum, value-type: *u, members: [A]}}}, events: {e: {}}}}}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_errors),
        cmocka_unit_test(test_valid_keys_of_version_2_that_have_no_effect_are_warnings),
        cmocka_unit_test(test_meanings),
        cmocka_unit_test(test_a_small_file_cannot_ask_for_much),
        cmocka_unit_test(test_failed_allocations),
    };
    return RUNNEL_HAVE_YAML ? cmocka_run_group_tests(tests, NULL, NULL)
                            : puts("[  SKIPPED ] needs libyaml") < 0;
}
