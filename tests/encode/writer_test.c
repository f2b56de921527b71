#include "support/allocation.h"
#include "support/random_fields.h"
#include "support/scratch.h"

#include "base/bits.h"
#include "base/file.h"
#include "base/tree.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define U64(value)                                                                                           \
    {                                                                                                        \
        .kind = RUNNEL_DATUM_U64, .as.u64 = (value)                                                          \
    }
#define I64(value)                                                                                           \
    {                                                                                                        \
        .kind = RUNNEL_DATUM_I64, .as.i64 = (value)                                                          \
    }
#define REAL(value)                                                                                          \
    {                                                                                                        \
        .kind = RUNNEL_DATUM_DOUBLE, .as.real = (value)                                                      \
    }
#define SPELT(what, value)                                                                                   \
    {                                                                                                        \
        .kind = RUNNEL_DATUM_##what, .as.text = (value), .size = sizeof(value) - 1                           \
    }
#define LIST(first, count)                                                                                   \
    {                                                                                                        \
        .kind = RUNNEL_DATUM_LIST, .as.items = (first), .size = (count)                                      \
    }

/* One stream, and one class whose payload is `f1`, a bit, and then `f2`. */
struct bench {
    runnel_writer *writer;
    runnel_stream *stream;
    const runnel_event_class *cls;
};

static struct bench open_bench(const runnel_writer_opts *opts, runnel_kind kind, runnel_layout_opts field,
                               runnel_error *err)
{
    struct bench bench = { runnel_writer_open("trace", opts, err), NULL, NULL };
    runnel_layout *payload = runnel_layout_new(bench.writer, err);
    runnel_layout_add(payload, "f1", RUNNEL_KIND_UNSIGNED,
                      &(runnel_layout_opts){ .size = sizeof field, .bits = 1 }, err);
    field.size = sizeof field;
    runnel_layout *added = runnel_layout_add(payload, "f2", kind, &field, err);
    if (kind == RUNNEL_KIND_ARRAY)
        runnel_layout_add(added, NULL, RUNNEL_KIND_UNSIGNED,
                          &(runnel_layout_opts){ .size = sizeof field, .bits = 8 }, err);
    bench.cls = runnel_writer_add_event_class(bench.writer, "event", payload, NULL, err);
    bench.stream = runnel_writer_add_stream(bench.writer, "data", 0, err);
    return bench;
}

static bool write_value(const struct bench *bench, uint64_t time, runnel_datum value, runnel_error *err)
{
    return runnel_stream_write(bench->stream, bench->cls, time, (runnel_datum[]){ U64(1), value }, 2, err);
}

/* Each event's time and leaves. The trace must be valid, and is then removed. */
static const char *read_back(const char *why, runnel_losses *losses)
{
    static char result[512];
    runnel_error err = { 0 };
    struct buffer text = { 0 };
    const runnel_reader_opts opts = { .size = sizeof opts,
                                      .flags = RUNNEL_VALIDATE | RUNNEL_STRICT,
                                      .threads = 1 };
    runnel_reader *reader = runnel_reader_open("trace", &opts, &err);
    for (const runnel_event *event; (event = runnel_reader_next(reader, &err)) != NULL;) {
        int64_t time = -1;
        runnel_event_time(event, &time);
        buffer_printf(&text, "@%" PRId64 " ", time);
        add_leaves(&text, runnel_event_scope(event, RUNNEL_PAYLOAD, &err));
    }
    CHECK_OK(why, &err);
    if (losses)
        *losses = *runnel_reader_losses(reader);
    runnel_reader_close(reader);
    snprintf(result, sizeof result, "%s", buffer_text(&text));
    buffer_free(&text);
    tree_remove("trace");
    return result;
}

static const runnel_datum two[] = { U64(7), U64(8) }, too_large[] = { U64(7), U64(256) };

static const struct {
    const char *why;
    runnel_kind kind;
    runnel_layout_opts opts;
    runnel_datum good, bad;
    const char *leaves, *message;
} misfits[] = {
    { "past the top", RUNNEL_KIND_UNSIGNED, { .bits = 5 }, U64(31), U64(32), "31", "\"f2\" cannot hold 32" },
    { "negative",
      RUNNEL_KIND_UNSIGNED,
      { .bits = 64 },
      U64(UINT64_MAX),
      I64(-1),
      "18446744073709551615",
      "cannot hold -1" },
    { "signed, below", RUNNEL_KIND_SIGNED, { .bits = 3 }, I64(-4), I64(-5), "-4", "signed, of 3 bits" },
    { "signed, above",
      RUNNEL_KIND_SIGNED,
      { .bits = 64 },
      U64(INT64_MAX),
      U64(UINT64_C(1) << 63),
      "9223372036854775807",
      "cannot hold" },
    { "wide",
      RUNNEL_KIND_SIGNED,
      { .bits = 65 },
      SPELT(DECIMAL, "-18446744073709551616"),
      SPELT(DECIMAL, "18446744073709551616"),
      "-18446744073709551616",
      "65 bits" },
    { "wide LEB128",
      RUNNEL_KIND_UNSIGNED,
      { .flags = RUNNEL_LAYOUT_LEB128 },
      SPELT(DECIMAL, "1180591620717411303424"),
      I64(-1),
      "1180591620717411303424",
      "unsigned" },
    { "a fraction", RUNNEL_KIND_SIGNED, { 0 }, I64(1), REAL(1.5), "1", "takes an integer" },
    { "a boolean", RUNNEL_KIND_BOOLEAN, { 0 }, U64(1), U64(2), "1", "0 or 1" },
    { "no value", RUNNEL_KIND_BITS, { 0 }, U64(1), { .size = 0 }, "1", "no value" },
    { "it would be infinite",
      RUNNEL_KIND_FLOAT,
      { .bits = 16 },
      REAL(65504),
      REAL(65520),
      "0x1.ffcp+15",
      "so large" },
    { "rounded once, not twice",
      RUNNEL_KIND_FLOAT,
      { .bits = 32 },
      SPELT(DECIMAL, "7.038531e-26"),
      SPELT(DECIMAL, "1e39"),
      "0x1.5c87fap-84",
      "so large" },
    { "named numbers",
      RUNNEL_KIND_FLOAT,
      { 0 },
      SPELT(TEXT, "-Infinity"),
      SPELT(TEXT, "inf"),
      "-inf",
      "a number" },
    { "text too long",
      RUNNEL_KIND_STRING,
      { .length = 3 },
      SPELT(TEXT, "abc"),
      SPELT(TEXT, "abcd"),
      "'abc'",
      "room for 3" },
    { "a null character",
      RUNNEL_KIND_STRING,
      { 0 },
      SPELT(TEXT, ""),
      SPELT(TEXT, "a\0b"),
      "''",
      "null character" },
    { "not UTF-8",
      RUNNEL_KIND_STRING,
      { .unit_bits = 16 },
      SPELT(TEXT, "a"),
      SPELT(TEXT, "\xE9"),
      "'a'",
      "UTF-8" },
    { "half a unit",
      RUNNEL_KIND_STRING,
      { .unit_bits = 16, .length = 3 },
      SPELT(TEXT, ""),
      SPELT(TEXT, "a"),
      "''",
      "code unit" },
    { "a short BLOB",
      RUNNEL_KIND_BLOB,
      { .length = 2 },
      SPELT(TEXT, "0aFf"),
      SPELT(BYTES, "x"),
      "10 255",
      "has 2 bytes" },
    { "odd digits", RUNNEL_KIND_BLOB, { 0 }, SPELT(BYTES, "A"), SPELT(TEXT, "abc"), "65", "hexadecimal" },
    { "a short array",
      RUNNEL_KIND_ARRAY,
      { .length = 2 },
      SPELT(BYTES, "AB"),
      LIST(two, 1),
      "65 66",
      "has 2 elements" },
    { "not its length",
      RUNNEL_KIND_ARRAY,
      { .source = "f1" },
      LIST(two, 1),
      LIST(two, 2),
      "7",
      "has 1 element," },
    { "a late element",
      RUNNEL_KIND_ARRAY,
      { 0 },
      LIST(two, 2),
      LIST(too_large, 2),
      "7 8",
      "\"f2[]\" cannot hold 256" },
};

static void test_a_value_that_does_not_fit_changes_nothing(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(misfits); i++) {
        runnel_error err = { 0 };
        struct bench bench = open_bench(NULL, misfits[i].kind, misfits[i].opts, &err);
        /* A refused event is first the packet's first, and then in its middle. It does not move the clock. */
        for (uint64_t time = 1; time <= 2; time++) {
            runnel_error refusal = { 0 };
            CHECK(misfits[i].why,
                  !write_value(&bench, 99, misfits[i].bad, &refusal) && refusal.code == RUNNEL_INVALID);
            CHECK_HOLDS(misfits[i].why, refusal.message, misfits[i].message);
            write_value(&bench, time, misfits[i].good, &err);
        }
        runnel_writer_close(bench.writer, &err);
        CHECK_OK(misfits[i].why, &err);
        char want[128];
        snprintf(want, sizeof want, "@1 1 %s @2 1 %s ", misfits[i].leaves, misfits[i].leaves);
        CHECK_TEXT(misfits[i].why, read_back(misfits[i].why, NULL), want);
    }
}

static const char loaded[] =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8;"
    "trace { major = 1; minor = 8; byte_order = be; };"
    "clock { name = c; freq = 1000; offset_s = 2; };"
    "stream { event.header := struct { integer { size = 8; map = clock.c.value; } timestamp; }; };"
    "event { name = e; fields := struct { enum : u8 { f2 = 4, f3 = 6 ... 9 } f1;"
    "  variant <f1> { u8 f2; string f3; } f4; integer { size = 2; } f5; u8 f6[f5]; }; };";

static void test_classes_from_metadata(void **state)
{
    (void)state;
#define NAMED(member, datum_kind, field, value, count)                                                       \
    {                                                                                                        \
        .kind = RUNNEL_DATUM_##datum_kind, .as.field = (value), .size = (count), .name = (member)            \
    }
    static const runnel_datum four[] = { U64(1), U64(2), U64(3), U64(4) };
    static const struct {
        const char *why;
        runnel_datum members[5];
        size_t count;
        const char *leaves, *message;
    } rows[] = {
        { "in order", { U64(7), SPELT(TEXT, "x"), U64(2), LIST(two, 2) }, 4, "7 'x' 2 7 8", NULL },
        { "by a label", { SPELT(TEXT, "f2"), U64(9), U64(0), LIST(two, 0) }, 4, "4 9 0", NULL },
        { "keys left out",
          { NAMED("f6", LIST, items, two, 1), NAMED("f4", TEXT, text, "y", 1) },
          2,
          "6 'y' 1 7",
          NULL },
        { "a length that cannot be filled in",
          { U64(4), U64(0), { .size = 0 }, LIST(four, 4) },
          4,
          NULL,
          "\"f5\" cannot hold 4" },
        { "no such option",
          { U64(5), U64(0), U64(0), LIST(two, 0) },
          4,
          NULL,
          "no option for the selector 5" },
        { "no option suits",
          { { .size = 0 }, U64(300), U64(0), LIST(two, 0) },
          4,
          NULL,
          "one of its options" },
        { "one too many", { U64(4), U64(0), U64(0), LIST(two, 0), U64(0) }, 5, NULL, "takes 4 of the 5" },
        { "a misspelt name",
          { NAMED("f4", U64, u64, 1, 0), NAMED("ff6", LIST, items, two, 0) },
          2,
          NULL,
          "did you mean \"f6\"" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        const runnel_writer_opts opts = { .size = sizeof opts,
                                          .metadata = loaded,
                                          .metadata_size = sizeof loaded - 1,
                                          .flags = i % 2 ? RUNNEL_WRITE_CTF1 : 0 };
        runnel_writer *writer = runnel_writer_open("trace", &opts, &err);
        runnel_stream *stream = runnel_writer_add_stream(writer, "data", 0, &err);
        CHECK_OK(rows[i].why, &err);
        runnel_stream_write(stream, runnel_metadata_event_class(runnel_writer_metadata(writer), 0), 500,
                            rows[i].members, rows[i].count, &err);
        CHECK_U64(rows[i].why, runnel_writer_close(writer, &err), !rows[i].message);
        CHECK_HOLDS(rows[i].why, err.message, rows[i].message ? rows[i].message : "");
        char want[64] = "";
        if (rows[i].leaves)
            snprintf(want, sizeof want, "@2500000000 %s ", rows[i].leaves);
        CHECK_TEXT(rows[i].why, read_back(rows[i].why, NULL), want);
    }
}

static void test_a_variant_takes_the_first_fit_or_the_option_named(void **state)
{
    (void)state;
    runnel_error err = { 0 }, refusal = { 0 };
    struct bench bench = open_bench(NULL, RUNNEL_KIND_UNSIGNED, (runnel_layout_opts){ 0 }, &err);
    runnel_layout *payload = runnel_layout_new(bench.writer, &err);
    runnel_layout_add(payload, "f1", RUNNEL_KIND_UNSIGNED, NULL, &err);
    runnel_layout *variant = runnel_layout_add(payload, "f2", RUNNEL_KIND_VARIANT, NULL, &err);
    runnel_layout_add(variant, "f3", RUNNEL_KIND_UNSIGNED, NULL, &err);
    runnel_layout_add(variant, "f4", RUNNEL_KIND_FLOAT, NULL, &err);
    bench.cls = runnel_writer_add_event_class(bench.writer, "choice", payload, NULL, &err);
    const runnel_datum named[] = { runnel_datum_named("f4", runnel_datum_u64(2)),
                                   runnel_datum_named("f3", runnel_datum_i64(-2)) };
    write_value(&bench, 1, runnel_datum_u64(2), &err);
    write_value(&bench, 2, runnel_datum_list(&named[0], 1), &err);
    write_value(&bench, 3, runnel_datum_list(&named[1], 1), &refusal);
    CHECK_HOLDS("no other option is tried", refusal.message, "\"f2.f3\" cannot hold -2");
    runnel_writer_close(bench.writer, &err);
    CHECK_OK("writing", &err);
    CHECK_TEXT("events", read_back("options", NULL), "@1 1 2 @2 1 0x1p+1 ");
}

static void test_discarded_counts_and_time(void **state)
{
    (void)state;
    runnel_error err = { 0 }, refusal = { 0 };
    struct bench bench = open_bench(NULL, RUNNEL_KIND_UNSIGNED, (runnel_layout_opts){ 0 }, &err);
    runnel_stream_discard(bench.stream, 2, &err);
    write_value(&bench, 10, runnel_datum_u64(5), &err);
    write_value(&bench, 9, runnel_datum_u64(6), &refusal);
    CHECK_HOLDS("time goes back", refusal.message, "step back from 10 to 9");
    runnel_stream_flush(bench.stream, &err);
    runnel_stream_discard(bench.stream, 40, &err);
    runnel_writer_close(bench.writer, &err);
    CHECK_OK("writing", &err);
    runnel_losses losses;
    CHECK_TEXT("events", read_back("losses", &losses), "@10 1 5 ");
    CHECK_U64("before the first event, and after the last", losses.discarded_events, 42);
}

static size_t size_of(const char *path)
{
    runnel_error err = { 0 };
    struct buffer bytes = { 0 };
    file_read(path, SIZE_MAX, &bytes, &err);
    CHECK_OK(path, &err);
    size_t size = bytes.size;
    buffer_free(&bytes);
    return size;
}

static void test_headers_are_compact_where_they_can_be(void **state)
{
    (void)state;
    static const struct {
        const char *why;
        uint64_t id, wait;
        size_t bytes;
    } rows[] = {
        { "the longest short wait", 0, (1 << 27) - 1, 4 },
        { "a longer wait", 0, 1 << 27, 13 },
        { "the last short id", 30, 0, 4 },
        { "a larger id", 31, 0, 13 },
    };
    enum { PACKET_HEAD = 68, FIRST_EVENT = 4, INDEX_HEAD = 16, INDEX_RECORD = 72 };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        runnel_error err = { 0 };
        runnel_writer *writer = runnel_writer_open("trace", NULL, &err);
        runnel_stream *stream = runnel_writer_add_stream(writer, "data", 0, &err);
        const runnel_event_class *cls = runnel_writer_add_event_class(writer, "first", NULL, NULL, &err);
        runnel_stream_write(stream, cls, 5, NULL, 0, &err);
        for (uint64_t id = 1; id <= rows[i].id; id++)
            cls = runnel_writer_add_event_class(writer, "later", NULL, NULL, &err);
        runnel_stream_write(stream, cls, 5 + rows[i].wait, NULL, 0, &err);
        runnel_writer_close(writer, &err);
        CHECK_OK(rows[i].why, &err);
        CHECK_U64(rows[i].why, size_of("trace/data"), align_up(PACKET_HEAD + FIRST_EVENT + rows[i].bytes, 8));
        CHECK_U64(rows[i].why, size_of("trace/index/data.idx"), INDEX_HEAD + INDEX_RECORD);
        char want[64];
        snprintf(want, sizeof want, "@5 @%" PRIu64 " ", 5 + rows[i].wait);
        CHECK_TEXT(rows[i].why, read_back(rows[i].why, NULL), want);
    }
}

static void expect_refusal(runnel_error *err, const char *message)
{
    CHECK_HOLDS("a misuse", err->message, message);
    *err = (runnel_error){ 0 };
}

static void test_misuse_is_refused_and_survived(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    runnel_writer_open("trace",
                       &(runnel_writer_opts){ .size = sizeof(runnel_writer_opts),
                                              .compression = "gzip",
                                              .flags = RUNNEL_WRITE_CTF1 },
                       &err);
    expect_refusal(&err, RUNNEL_HAVE_ZLIB ? "must be CTF 2" : "zlib");
    struct bench bench = open_bench(NULL, RUNNEL_KIND_UNSIGNED, (runnel_layout_opts){ 0 }, &err);
    runnel_writer_open("trace", NULL, &err);
    expect_refusal(&err, "empty folder");
    static const char *const names[] = { "../out", "a/b", "", ".hidden", "metadata", "index", "data", NULL };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        runnel_writer_add_stream(bench.writer, names[i], 0, &err);
        expect_refusal(&err, "stream");
    }
    runnel_layout *layout = runnel_layout_new(bench.writer, &err);
    runnel_layout_add(layout, "text", RUNNEL_KIND_STRING,
                      &(runnel_layout_opts){ .size = sizeof(runnel_layout_opts), .bits = 8 }, &err);
    expect_refusal(&err, "\"bits\"");
    runnel_layout *array = runnel_layout_add(
        layout, "list", RUNNEL_KIND_ARRAY,
        &(runnel_layout_opts){ .size = sizeof(runnel_layout_opts), .source = "nowhere" }, &err);
    runnel_writer_add_event_class(bench.writer, "bad", layout, NULL, &err);
    expect_refusal(&err, "nothing to hold");
    runnel_layout *element = runnel_layout_add(array, NULL, RUNNEL_KIND_UNSIGNED, NULL, &err);
    runnel_layout_add_label(element, "minus", runnel_datum_i64(-1), runnel_datum_i64(-1), &err);
    expect_refusal(&err, "can hold");
    runnel_writer_add_event_class(bench.writer, "bad", layout, NULL, &err);
    expect_refusal(&err, "\"nowhere\"");
    runnel_layout_add(layout, "late", RUNNEL_KIND_FLOAT, NULL, &err);
    expect_refusal(&err, "cannot change");
    runnel_writer_add_stream_class(
        bench.writer,
        &(runnel_stream_class_opts){ .size = sizeof(runnel_stream_class_opts), .clock_frequency = 5 }, NULL,
        &err);
    expect_refusal(&err, "another frequency");
    runnel_writer_add_stream_class(bench.writer, NULL, NULL, &err);
    runnel_stream_write(runnel_writer_add_stream(bench.writer, "other", 1, &err), bench.cls, 0, NULL, 0,
                        &err);
    expect_refusal(&err, "not one of its stream's");
    write_value(&bench, 1, runnel_datum_u64(2), &err);
    runnel_writer_close(bench.writer, &err);
    CHECK_OK("going on", &err);
    CHECK_TEXT(
        "nothing leaves the folder", scratch_list("."),
        "trace trace/data trace/index trace/index/data.idx trace/index/other.idx trace/metadata trace/other");
    CHECK_TEXT("going on", read_back("going on", NULL), "@1 1 2 ");
}

/* Adds a class every few events, so that the metadata changes all the time. */
static void write_until_stopped(int progress, runnel_error *err)
{
    const runnel_writer_opts opts = { .size = sizeof opts, .packet_bytes = 100 };
    runnel_writer *writer = runnel_writer_open("trace", &opts, err);
    runnel_stream *stream = runnel_writer_add_stream(writer, "data", 0, err);
    const runnel_event_class *cls = NULL;
    for (uint64_t time = 0; time < 100000 && !failed(err); time++) {
        if (time % 16 == 0 && time < 4000)
            cls = runnel_writer_add_event_class(writer, "tick", NULL, NULL, err);
        runnel_stream_write(stream, cls, time, NULL, 0, err);
        if (progress >= 0 && write(progress, "", 1) != 1)
            break;
    }
    runnel_writer_close(writer, err);
}

static uint64_t count_ticks(const char *why, uint64_t *errors)
{
    runnel_error err = { 0 };
    runnel_reader *reader = runnel_reader_open(
        "trace", &(runnel_reader_opts){ .size = sizeof(runnel_reader_opts), .threads = 1 }, &err);
    uint64_t count = 0, cycles;
    for (const runnel_event *event; (event = runnel_reader_next(reader, &err)) != NULL; count++)
        CHECK(why, runnel_event_cycles(event, &cycles) && cycles == count);
    CHECK_OK(why, &err);
    *errors = runnel_reader_losses(reader)->errors;
    runnel_reader_close(reader);
    tree_remove("trace");
    return count;
}

static void test_a_killed_writer_leaves_its_whole_packets(void **state)
{
    (void)state;
    enum { MOST_IN_A_PACKET = 8 };
    for (uint64_t written = 1; written < 1500; written = written * 3 / 2 + 1) {
        int ends[2];
        CHECK("a pipe", pipe(ends) == 0);
        pid_t child = fork();
        if (child == 0) {
            write_until_stopped(ends[1], &(runnel_error){ 0 });
            _exit(1);
        }
        CHECK("a child", child > 0 && close(ends[1]) == 0);
        char byte;
        for (uint64_t i = 0; i < written; i++)
            CHECK("progress", read(ends[0], &byte, 1) == 1);
        CHECK("killing",
              kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child && close(ends[0]) == 0);
        uint64_t errors, count = count_ticks("after a kill", &errors);
        CHECK("only the open packet is lost", count + MOST_IN_A_PACKET >= written && errors <= 1);
    }
}

static void test_a_full_disk_leaves_a_valid_trace(void **state)
{
    (void)state;
    struct rlimit old;
    runnel_error err = { 0 };
    CHECK("the limit", getrlimit(RLIMIT_FSIZE, &old) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    CHECK("the limit", setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 60001, old.rlim_max }) == 0);
    write_until_stopped(-1, &err);
    CHECK("the limit", setrlimit(RLIMIT_FSIZE, &old) == 0);
    CHECK_U64(err.message, err.code, RUNNEL_IO);
    uint64_t errors, count = count_ticks("a full disk", &errors);
    CHECK("no packet is cut", count > 1000 && !errors);
}

static void write_everything(const void *context, runnel_error *err)
{
    tree_remove("trace");
    struct bench bench = open_bench(context, RUNNEL_KIND_ARRAY, (runnel_layout_opts){ 0 }, err);
    runnel_writer_add_env(bench.writer, "host", runnel_datum_text("here"), err);
    runnel_layout *layout = runnel_layout_new(bench.writer, err);
    runnel_layout *state = runnel_layout_add(layout, "f1", RUNNEL_KIND_SIGNED, NULL, err);
    runnel_layout_add_label(state, "on", runnel_datum_u64(1), runnel_datum_u64(2), err);
    runnel_layout_add(runnel_layout_add(layout, "f2", RUNNEL_KIND_OPTIONAL, NULL, err), NULL,
                      RUNNEL_KIND_FLOAT, NULL, err);
    const runnel_event_class *cls = runnel_writer_add_event_class(bench.writer, "second", layout, NULL, err);
    write_value(&bench, 1, runnel_datum_list(two, 2), err);
    runnel_stream_write(bench.stream, cls, 2, (runnel_datum[]){ SPELT(TEXT, "on"), SPELT(DECIMAL, "0.5") }, 2,
                        err);
    runnel_writer_close(bench.writer, err);
}

static void test_failed_allocations(void **state)
{
    (void)state;
    for (uint32_t flags = 0; flags <= RUNNEL_WRITE_CTF1; flags++) {
        check_every_allocation("writing", write_everything,
                               &(runnel_writer_opts){ .size = sizeof(runnel_writer_opts), .flags = flags });
        CHECK_TEXT("the last run", read_back("the last run", NULL), "@1 1 7 8 @2 1 0x1p-1 ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_a_value_that_does_not_fit_changes_nothing),
        SCRATCH_TEST(test_classes_from_metadata),
        SCRATCH_TEST(test_a_variant_takes_the_first_fit_or_the_option_named),
        SCRATCH_TEST(test_discarded_counts_and_time),
        SCRATCH_TEST(test_headers_are_compact_where_they_can_be),
        SCRATCH_TEST(test_misuse_is_refused_and_survived),
        SCRATCH_TEST(test_a_killed_writer_leaves_its_whole_packets),
        SCRATCH_TEST(test_a_full_disk_leaves_a_valid_trace),
        SCRATCH_TEST(test_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
