/* The public reader, as a program sees it. */
#include "support/sample.h"

static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8;\n"
    "trace { major = 1; minor = 8; byte_order = be; };\n"
    "env { hostname = \"board\"; boots = -3; };\n"
    "clock { name = tsc; freq = 3; offset_s = 10; offset = 1; };\n"
    "stream { packet.context := struct { u8 cpu_id; u8 packet_seq_num; };\n"
    "    event.header := struct { u8 id; integer { size = 8; map = clock.tsc.value; } timestamp; }; };\n"
    "event { name = \"app:all\"; id = 0; loglevel = 4; fields := struct {\n"
    "    string text; struct { integer { size = 16; signed = true; base = 16; } x; } point;\n"
    "    enum : u8 { a, b, small = 0 ... 9 } tag; variant <tag> { u8 a; string b; u8 small; } choice;\n"
    "    floating_point { exp_dig = 8; mant_dig = 24; } ratio; integer { size = 72; signed = true; } wide;\n"
    "    u8 pair[2]; }; };\n"
    "event { name = \"app:other\"; id = 1; fields := struct { u8 text; }; };\n";

static const char data[] = "\7\0"
                           "\0\1hi\0\xFF\xFE\0\x2A\x3F\xC0\0\0\xFF\0\0\0\0\0\0\0\1\5\6"
                           "\1\3\x09";

static runnel_reader *open_trace(runnel_error *err)
{
    scratch_write("t/metadata", metadata);
    sample_write_file("t/s", data, sizeof data - 1);
    return runnel_reader_open("t", NULL, err);
}

static void test_like_traces_have_classes_of_their_own(void **state)
{
    enum { TRACES = 4 };
    char path[32], text[sizeof metadata];
    runnel_error err = { 0 };
    (void)state;
    for (int i = 0; i < TRACES; i++) {
        memcpy(text, metadata, sizeof text);
        *strstr(text, "10; offset") = (char)('1' + i);
        snprintf(path, sizeof path, "t/%d/metadata", i);
        scratch_write(path, text);
        snprintf(path, sizeof path, "t/%d/s", i);
        sample_write_file(path, data, sizeof data - 1);
    }
    runnel_reader *reader = runnel_reader_open("t", NULL, &err);
    for (size_t i = 0; i < 2 * (size_t)TRACES; i++) {
        const runnel_event *event = runnel_reader_next(reader, &err);
        int64_t seconds;
        uint64_t cycles;
        CHECK(err.message, event);
        const runnel_event_class *cls = runnel_event_class_of(event);
        CHECK("its trace's class", cls == runnel_metadata_event_class(runnel_event_metadata(event), i % 2));
        runnel_clock_offset(runnel_event_class_clock(cls), &seconds, &cycles);
        CHECK_U64("its trace's clock", seconds, 10 * (i / 2 + 1));
    }
    runnel_reader_close(reader);
}

static void test_the_classes_and_the_environment(void **state)
{
    runnel_error err = { 0 };
    runnel_reader *reader = open_trace(&err);
    const runnel_metadata *found = runnel_reader_metadata(reader, 0);
    const runnel_event_class *cls = runnel_metadata_event_class(found, 0);
    const runnel_field_class *payload = runnel_event_class_scope(cls, RUNNEL_PAYLOAD);
    const runnel_field_class *x = runnel_field_class_child(runnel_field_class_child(payload, 1), 0);
    int64_t number;
    uint64_t cycles;
    (void)state;
    CHECK("one trace, two classes",
          !runnel_reader_metadata(reader, 1) && !runnel_metadata_event_class(found, 2));
    CHECK_TEXT("dialect", runnel_metadata_dialect(found), "CTF 1.8");
    CHECK_TEXT("a name", runnel_metadata_env_name(found, 1), "boots");
    CHECK_TEXT("a string", runnel_metadata_env_string(found, "hostname"), "board");
    CHECK("a number", runnel_metadata_env_i64(found, "boots", &number) && number == -3);
    CHECK("another type", !runnel_metadata_env_i64(found, "hostname", &number));
    CHECK_TEXT("the clock", runnel_clock_name(runnel_event_class_clock(cls)), "tsc");
    CHECK_U64("its frequency", runnel_clock_frequency(runnel_metadata_clock(found, 0)), 3);
    runnel_clock_offset(runnel_metadata_clock(found, 0), &number, &cycles);
    CHECK("its offset", number == 10 && cycles == 1);
    CHECK("the log level", runnel_event_class_log_level(cls, &number) && number == 4);
    CHECK_TEXT("a member", runnel_field_class_name(x), "x");
    CHECK("its class", runnel_field_class_kind(x) == RUNNEL_KIND_SIGNED && runnel_field_class_bits(x) == 16 &&
                           runnel_field_class_base(x) == 16);
    CHECK_TEXT("a label", runnel_field_class_label(runnel_field_class_child(payload, 2), 2), "small");
    const runnel_field_class *packet = runnel_event_class_scope(cls, RUNNEL_PACKET_CONTEXT);
    CHECK("a counter", runnel_field_class_is_bookkeeping(runnel_field_class_child(packet, 1)));
    CHECK("the user's own", !runnel_field_class_is_bookkeeping(runnel_field_class_child(packet, 0)) &&
                                !runnel_field_class_is_bookkeeping(packet) &&
                                !runnel_field_class_is_bookkeeping(NULL));
    CHECK_U64("no scope", runnel_field_class_kind(runnel_event_class_scope(cls, RUNNEL_COMMON_CONTEXT)),
              RUNNEL_KIND_NULL);
    runnel_reader_close(reader);
}

static runnel_reader *open_metadata(const char *text, runnel_error *err)
{
    scratch_write("t/metadata", text);
    runnel_reader *reader = runnel_reader_open("t", NULL, err);
    CHECK_OK("opening", err);
    return reader;
}

static void test_ranges_lengths_and_uuids(void **state)
{
    static const char text[] =
        "/* CTF 1.8 */ typealias integer { size = 8; } := u8;\n"
        "trace { major = 1; minor = 8; byte_order = be; uuid = \"00112233-4455-6677-8899-aabbccddeeff\"; };\n"
        "clock { name = tsc; uuid = \"ffeeddcc-bbaa-9988-7766-554433221100\"; };\n"
        "event { name = e; model.emf.uri = \"urn:e\"; fields := struct {\n"
        "    enum : integer { size = 8; signed = true; } { odd = -3 ... -1, zero = 0, odd = 7 } sign;\n"
        "    enum : integer { size = 64; } { all = 1 ... 0xFFFFFFFFFFFFFFFF } big;\n"
        "    u8 n; u8 pair[2]; integer { size = 8; encoding = UTF8; } name[16]; u8 list[n]; string text; }; "
        "};\n";
    static const struct {
        const char *why;
        bool is_static;
        uint64_t length;
    } rows[] = {
        { "a number", false, 0 },   { "an array", true, 2 },  { "an array of characters", true, 16 },
        { "a sequence", false, 0 }, { "a string", false, 0 }, { "no class", false, 0 },
    };
    runnel_error err = { 0 };
    runnel_reader *reader = open_metadata(text, &err);
    const runnel_metadata *found = runnel_reader_metadata(reader, 0);
    const runnel_event_class *cls = runnel_metadata_event_class(found, 0);
    const runnel_field_class *payload = runnel_event_class_scope(cls, RUNNEL_PAYLOAD);
    const runnel_field_class *sign = runnel_field_class_child(payload, 0),
                             *big = runnel_field_class_child(payload, 1);
    int64_t low, high;
    uint64_t first, last;
    (void)state;
    CHECK("the UUID", runnel_metadata_uuid(found)[1] == 0x11 && runnel_metadata_uuid(found)[15] == 0xFF);
    CHECK_TEXT("as text", runnel_metadata_uid(found), "00112233-4455-6677-8899-aabbccddeeff");
    CHECK_TEXT("the clock's", runnel_clock_uid(runnel_metadata_clock(found, 0)),
               "ffeeddcc-bbaa-9988-7766-554433221100");
    CHECK_TEXT("the URI", runnel_event_class_emf_uri(cls), "urn:e");
    CHECK_U64("a label given twice", runnel_field_class_range_count(sign, 0), 2);
    CHECK_U64("no such label", runnel_field_class_range_count(sign, 2), 0);
    CHECK("a negative range",
          runnel_field_class_range_i64(sign, 0, 0, &low, &high) && low == -3 && high == -1);
    CHECK("which is no u64", !runnel_field_class_range_u64(sign, 0, 0, &first, &last));
    CHECK("one value", runnel_field_class_range_u64(sign, 0, 1, &first, &last) && first == 7 && last == 7);
    CHECK("past the last", !runnel_field_class_range_i64(sign, 0, 2, &low, &high));
    CHECK("a large range", runnel_field_class_range_u64(big, 0, 0, &first, &last) && last == UINT64_MAX);
    CHECK("which is no i64", !runnel_field_class_range_i64(big, 0, 0, &low, &high));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        bool is_static = runnel_field_class_length(runnel_field_class_child(payload, 2 + i), &first);
        CHECK(rows[i].why, is_static == rows[i].is_static && (!is_static || first == rows[i].length));
    }
    runnel_reader_close(reader);
}

#define ATTRIBUTES(name) "\"attributes\":{\"app\":\"" name "\"}"

static void test_attributes(void **state)
{
    static const char text[] =
        "\x1e{\"type\":\"preamble\",\"version\":2}\n"
        "\x1e{\"type\":\"trace-class\"," ATTRIBUTES(
            "trace") "}\n"
                     "\x1e{\"type\":\"clock-class\",\"id\":\"c\",\"frequency\":1," ATTRIBUTES(
                         "clock") "}\n"
                                  "\x1e{\"type\":\"data-stream-class\"," ATTRIBUTES(
                                      "stream") "}\n"
                                                "\x1e{\"type\":\"event-record-class\"," ATTRIBUTES(
                                                    "event") ",\"payload-field-class\":"
                                                             "{\"type\":\"structure\",\"member-classes\":[{"
                                                             "\"name\":\"x\"," ATTRIBUTES(
                                                                 "member") ",\"field-class\":"
                                                                           "{\"type\":\"null-terminated-"
                                                                           "string\"," ATTRIBUTES(
                                                                               "field") "}}]}}\n";
    runnel_error err = { 0 };
    runnel_reader *reader = open_metadata(text, &err);
    const runnel_metadata *found = runnel_reader_metadata(reader, 0);
    const runnel_event_class *cls = runnel_metadata_event_class(found, 0);
    const runnel_field_class *payload = runnel_event_class_scope(cls, RUNNEL_PAYLOAD);
    const runnel_field_class *x = runnel_field_class_child(payload, 0);
    (void)state;
    CHECK_TEXT("trace", runnel_metadata_attributes(found), "{\"app\": \"trace\"}");
    CHECK_TEXT("clock", runnel_clock_attributes(runnel_metadata_clock(found, 0)), "{\"app\": \"clock\"}");
    CHECK_TEXT("stream", runnel_event_class_stream_attributes(cls), "{\"app\": \"stream\"}");
    CHECK_TEXT("event", runnel_event_class_attributes(cls), "{\"app\": \"event\"}");
    CHECK_TEXT("member", runnel_field_class_member_attributes(x), "{\"app\": \"member\"}");
    CHECK_TEXT("field", runnel_field_class_attributes(x), "{\"app\": \"field\"}");
    CHECK("none", !runnel_field_class_attributes(payload) && !runnel_field_class_member_attributes(payload) &&
                      !runnel_metadata_uuid(found) && !runnel_metadata_uid(found));
    runnel_reader_close(reader);
}

static void test_handles_read_what_an_event_has(void **state)
{
    runnel_error err = { 0 };
    runnel_reader *reader = open_trace(&err);
    const runnel_field *text = runnel_reader_field(reader, "app:*", "text", RUNNEL_STRING, &err);
    const runnel_field *x = runnel_reader_field(reader, NULL, "point.x", RUNNEL_I64, &err);
    const runnel_field *chosen = runnel_reader_field(reader, NULL, "choice", RUNNEL_U64, &err);
    const runnel_field *other_option = runnel_reader_field(reader, NULL, "choice.b", RUNNEL_STRING, &err);
    const runnel_field *ratio = runnel_reader_field(reader, NULL, "ratio", RUNNEL_DOUBLE, &err);
    const runnel_field *cpu = runnel_reader_field(reader, NULL, "cpu_id", RUNNEL_U64, &err);
    const runnel_event *event = runnel_reader_next(reader, &err);
    const char *string;
    size_t size;
    int64_t number;
    uint64_t count;
    double real;
    (void)state;
    CHECK_OK("opening", &err);
    CHECK("the time is rounded down", runnel_event_time(event, &number) && number == 10666666666);
    CHECK("a string", runnel_event_string(event, text, &string, &size) && size == 2 && string[0] == 'h');
    CHECK("after a string", runnel_event_i64(event, x, &number) && number == -2);
    CHECK("a negative number is no u64", !runnel_event_u64(event, x, &count));
    CHECK("through a variant", runnel_event_u64(event, chosen, &count) && count == 42);
    CHECK("an option not chosen", !runnel_event_string(event, other_option, &string, &size));
    CHECK("a float", runnel_event_double(event, ratio, &real) && real == 1.5);
    event = runnel_reader_next(reader, &err);
    CHECK_TEXT("the next", runnel_event_name(event), "app:other");
    CHECK("the same name with another type", !runnel_event_string(event, text, &string, &size));
    CHECK("in the packet", runnel_event_u64(event, cpu, &count) && count == 7);
    CHECK("the end", !runnel_reader_next(reader, &err) && !failed(&err));
    runnel_reader_close(reader);
}

static void test_a_copy_outlasts_its_event(void **state)
{
    runnel_error err = { 0 };
    runnel_reader *reader = open_trace(&err);
    runnel_event *copy = runnel_event_copy(runnel_reader_next(reader, &err), &err);
    runnel_value payload = runnel_event_scope(copy, RUNNEL_PAYLOAD, &err);
    uint64_t number, words[2];
    double real;
    (void)state;
    CHECK_U64("the rest", runnel_reader_count(reader, &err), 1);
    CHECK_TEXT("its stream", runnel_event_stream(copy), "s");
    CHECK_U64("members", runnel_value_count(payload), 7);
    runnel_value tag = runnel_value_member(payload, "tag"), wide = runnel_value_member(payload, "wide");
    CHECK_TEXT("labels overlap", runnel_value_label(tag, 1), "small");
    CHECK("and end", !runnel_value_label(tag, 2));
    CHECK("an option", runnel_value_u64(runnel_value_member(runnel_value_child(payload, 3), "a"), &number) &&
                           number == 42);
    CHECK("an element",
          runnel_value_u64(runnel_value_child(runnel_value_child(payload, 6), 1), &number) && number == 6);
    CHECK("72 bits", runnel_value_words(wide, words, 2) == 2 && words[0] == 1 && words[1] == UINT64_MAX);
    CHECK("as a double", runnel_value_double(wide, &real) && real == -0x1p64);
    CHECK_U64("no such member", runnel_value_kind(runnel_value_member(wide, "x")), RUNNEL_KIND_NULL);
    runnel_event_free(copy);
    runnel_reader_close(reader);
}

/* Event `i` is of the thread `i`, and there are several batches. */
static runnel_reader *open_threads(size_t count, runnel_error *err)
{
    struct buffer events = { 0 };
    for (size_t i = 0; i < count; i++)
        buffer_add(&events, (uint8_t[]){ (uint8_t)(i >> 8), (uint8_t)i }, 2);
    scratch_write("t/metadata", "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = be; };\n"
                                "stream { event.context := struct { integer { size = 16; } vtid; }; };\n"
                                "event { name = \"tick\"; };\n");
    sample_write_file("t/s", events.data, events.size);
    buffer_free(&events);
    return runnel_reader_open("t", NULL, err);
}

static void test_an_event_tells_its_thread_in_a_batch_and_as_a_copy(void **state)
{
    enum { COUNT = 1300 };
    runnel_error err = { 0 };
    runnel_reader *reader = open_threads(COUNT, &err);
    const runnel_event *const *batch;
    (void)state;
    runnel_reader_track_threads(reader, &err);
    CHECK_U64("one by one", runnel_event_thread(runnel_reader_next(reader, &err))->tid, 0);
    runnel_event *copy = runnel_event_copy(runnel_reader_next(reader, &err), &err);
    size_t taken = 2;
    for (size_t count; (count = runnel_reader_next_batch(reader, &batch, &err)) != 0; taken += count)
        for (size_t i = 0; i < count; i++) {
            CHECK_U64("forward", runnel_event_thread(batch[i])->tid, taken + i);
            CHECK_U64("and back", runnel_event_thread(batch[i / 2])->tid, taken + i / 2);
        }
    CHECK_U64("all", taken, COUNT);
    runnel_event *second = runnel_event_copy(copy, &err);
    runnel_event_free(copy);
    CHECK_U64("a copy of a copy", runnel_event_thread(second)->tid, 1);
    runnel_event_free(second);
    runnel_reader_close(reader);

    reader = open_threads(1, &err);
    CHECK("with no tracking", runnel_event_thread(runnel_reader_next(reader, &err))->tid == -1);
    runnel_reader_close(reader);
}

static void test_mistakes_are_named(void **state)
{
    static const struct {
        const char *events, *path;
        runnel_type type;
        const char *message;
    } rows[] = {
        { "app:al", "text", RUNNEL_STRING, "did you mean \"app:all\"" },
        { "all", "text", RUNNEL_STRING, "did you mean \"app:all\"" },
        { "app:all", "ration", RUNNEL_DOUBLE, "did you mean \"ratio\"" },
        { "app:all", "ratio", RUNNEL_U64, "cannot be read as an integer" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        runnel_reader *reader = open_trace(&err);
        CHECK("no handle", !runnel_reader_field(reader, rows[i].events, rows[i].path, rows[i].type, &err));
        CHECK("later calls do nothing", !runnel_reader_next(reader, &err));
        CHECK_HOLDS(rows[i].path, err.message, rows[i].message);
        runnel_reader_close(reader);
    }
}

static void test_options_of_other_versions(void **state)
{
    runnel_error err = { 0 };
    struct {
        runnel_reader_opts known;
        uint64_t later;
    } opts = { { .size = sizeof opts }, 0 };
    (void)state;
    runnel_reader_close(open_trace(&err));
    runnel_reader_close(runnel_reader_open("t", &opts.known, &err));
    CHECK_OK("a later member that is zero", &err);
    opts.later = 1;
    CHECK("one that is set", !runnel_reader_open("t", &opts.known, &err) && failed(&err));
    err = (runnel_error){ 0 };
    opts.known = (runnel_reader_opts){ .size = sizeof(size_t), .flags = UINT32_MAX };
    runnel_reader_close(runnel_reader_open("t", &opts.known, &err));
    CHECK_OK("an earlier, shorter structure", &err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_the_classes_and_the_environment),
        SCRATCH_TEST(test_like_traces_have_classes_of_their_own),
        SCRATCH_TEST(test_ranges_lengths_and_uuids),
        SCRATCH_TEST(test_attributes),
        SCRATCH_TEST(test_handles_read_what_an_event_has),
        SCRATCH_TEST(test_a_copy_outlasts_its_event),
        SCRATCH_TEST(test_mistakes_are_named),
        SCRATCH_TEST(test_options_of_other_versions),
        SCRATCH_TEST(test_an_event_tells_its_thread_in_a_batch_and_as_a_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
