/* Random classes and values are written, read back, converted with a selection, and read back again. */
#include "convert/convert.h"
#include "reader/reader.h"
#include "support/random_fields.h"
#include "support/scratch.h"

#include "base/pool.h"
#include "base/tree.h"

#include <inttypes.h>

enum { CLASSES = 5, EVENTS = 40, ROUNDS = 150 };

struct sample {
    struct dice dice;
    struct {
        size_t cls;
        uint64_t time;
        struct buffer leaves;
    } events[EVENTS];
};

/* The events of the classes whose names match, from one time to another. */
struct choice {
    const char *pattern;
    size_t classes, first, last;
};

static const struct choice everything = { "*", CLASSES, 0, EVENTS - 1 };

static const struct recipe *roll_scope(struct dice *dice, runnel_writer *writer, const runnel_layout **scope)
{
    runnel_error err = { 0 };
    runnel_layout *layout = runnel_layout_new(writer, &err);
    CHECK_OK("a layout", &err);
    *scope = layout;
    return random_layout(dice, layout);
}

static void write_sample(struct sample *sample, const runnel_writer_opts *opts, const char *why)
{
    struct dice *dice = &sample->dice;
    runnel_error err = { 0 };
    runnel_writer *writer = runnel_writer_open("written", opts, &err);
    CHECK_OK(why, &err);
    runnel_stream_class_opts stream_opts = { .size = sizeof stream_opts };
    const struct recipe *packet = roll_scope(dice, writer, &stream_opts.packet_context);
    const struct recipe *common = roll_scope(dice, writer, &stream_opts.common_context);
    runnel_writer_add_stream_class(writer, &stream_opts, NULL, &err);
    runnel_stream *stream = runnel_writer_add_stream(writer, "data", 0, &err);
    const runnel_event_class *classes[CLASSES] = { NULL };
    const struct recipe *contexts[CLASSES], *payloads[CLASSES];
    struct buffer packet_leaves = { 0 };
    uint64_t time = 0;
    for (size_t i = 0; i < EVENTS && !failed(&err); i++) {
        size_t cls = sample->events[i].cls = i ? (size_t)random_below(&dice->seed, CLASSES) : 0;
        if (!classes[cls]) {
            const char name[] = { 'e', (char)('0' + cls), '\0' };
            runnel_event_class_opts event_opts = { .size = sizeof event_opts };
            const runnel_layout *payload;
            contexts[cls] = roll_scope(dice, writer, &event_opts.context);
            payloads[cls] = roll_scope(dice, writer, &payload);
            classes[cls] = runnel_writer_add_event_class(writer, name, payload, &event_opts, &err);
        }
        if (i % 16 == 0) {
            packet_leaves.size = 0;
            runnel_datum members = random_values(dice, packet, &packet_leaves);
            runnel_stream_set_packet_context(stream, members.as.items, members.size, &err);
        }
        struct buffer *leaves = &sample->events[i].leaves;
        buffer_add(leaves, packet_leaves.data, packet_leaves.size);
        runnel_datum scopes[3] = { random_values(dice, common, leaves) };
        scopes[1] = random_values(dice, contexts[cls], leaves);
        scopes[2] = random_values(dice, payloads[cls], leaves);
        /* Waits on both sides of what a compact header holds. */
        sample->events[i].time = time +=
            1 + random_below(&dice->seed, UINT64_C(1) << random_below(&dice->seed, 34));
        runnel_stream_write_scopes(stream, classes[cls], time, scopes, &err);
    }
    buffer_free(&packet_leaves);
    runnel_writer_close(writer, &err);
    CHECK_OK(why, &err);
}

static void check_event(struct sample *sample, size_t index, const runnel_event *event, const char *why)
{
    static const runnel_scope scopes[] = { RUNNEL_PACKET_CONTEXT, RUNNEL_COMMON_CONTEXT,
                                           RUNNEL_SPECIFIC_CONTEXT, RUNNEL_PAYLOAD };
    runnel_error err = { 0 };
    struct buffer leaves = { 0 };
    int64_t time;
    CHECK(why, event && runnel_event_time(event, &time));
    CHECK_U64(why, time, sample->events[index].time);
    CHECK_U64(why, runnel_event_name(event)[1] - '0', sample->events[index].cls);
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        add_leaves(&leaves, runnel_event_scope(event, scopes[i], &err));
    CHECK_TEXT(why, buffer_text(&leaves), buffer_text(&sample->events[index].leaves));
    buffer_free(&leaves);
}

static runnel_reader *open_trace(const char *path, uint32_t flags, uint32_t threads, runnel_error *err)
{
    const runnel_reader_opts opts = {
        .size = sizeof opts,
        .key_path = RUNNEL_HAVE_CRYPTO ? "key" : NULL,
        .flags = flags | RUNNEL_ALLOW_CLEAR,
        .threads = threads,
    };
    return runnel_reader_open(path, &opts, err);
}

static void check_trace(struct sample *sample, const char *path, const struct choice *choice, const char *why)
{
    runnel_error err = { 0 };
    runnel_reader *reader = open_trace(path, RUNNEL_VALIDATE | RUNNEL_STRICT, 1, &err);
    for (size_t i = choice->first; i <= choice->last; i++) {
        if (sample->events[i].cls >= choice->classes)
            continue;
        const runnel_event *event = runnel_reader_next(reader, &err);
        CHECK_OK(why, &err);
        check_event(sample, i, event, why);
    }
    CHECK(why, !runnel_reader_next(reader, &err));
    CHECK_OK(why, &err);
    CHECK_U64(why, runnel_reader_losses(reader)->lost_packets, 0);
    runnel_reader_close(reader);
}

static void convert_and_check(struct sample *sample, const struct trace_format *format, const char *why)
{
    uint64_t *seed = &sample->dice.seed;
    struct choice choice = random_below(seed, 2) ? everything : (struct choice){ "e[0-2]", 3, 0, EVENTS - 1 };
    runnel_error err = { 0 };
    runnel_reader *reader = open_trace("written", 0, 1 + (uint32_t)random_below(seed, 3), &err);
    runnel_reader_select_events(reader, choice.pattern, &err);
    if (random_below(seed, 2)) {
        choice.first = (size_t)random_below(seed, EVENTS / 2);
        choice.last = choice.first + (size_t)random_below(seed, EVENTS / 2);
        runnel_reader_select_time(reader, (int64_t)sample->events[choice.first].time,
                                  (int64_t)sample->events[choice.last].time, &err);
    }
    const struct query query = reader_query(reader);
    convert_traces(reader_trace(reader), &query,
                   &(struct convert_request){ .result.path = "converted", .format = *format }, &err);
    runnel_reader_close(reader);
    CHECK_OK(why, &err);
    check_trace(sample, "converted", &choice, why);
    tree_remove("converted");
}

static void run_round(uint64_t seed, const runnel_writer_opts *opts, const struct trace_format *formats,
                      size_t count)
{
    struct sample sample = { .dice.seed = seed };
    char why[64];
    snprintf(why, sizeof why, "seed %" PRIu64, seed);
    write_sample(&sample, opts, why);
    check_trace(&sample, "written", &everything, why);
    for (size_t i = 0; i < count; i++) {
        snprintf(why, sizeof why, "seed %" PRIu64 ", conversion %zu", seed, i);
        convert_and_check(&sample, &formats[i], why);
    }
    tree_remove("written");
    for (size_t i = 0; i < EVENTS; i++)
        buffer_free(&sample.events[i].leaves);
    arena_free(&sample.dice.arena);
}

static void write_key(void)
{
    scratch_write("key", "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f");
}

static void test_both_versions(void **state)
{
    (void)state;
    static const struct trace_format formats[] = {
        { .has_language = true, .language = METADATA_CTF1 },
        { .has_language = true, .language = METADATA_CTF2 },
    };
    write_key();
    for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
        const runnel_writer_opts opts = { .size = sizeof opts,
                                          .packet_bytes = (size_t)1 << seed % 13,
                                          .flags = seed % 4 };
        run_round(seed, &opts, formats, COUNT_OF(formats));
    }
}

static void test_every_protection(void **state)
{
    (void)state;
    static const char *const compressions[] = {
        NULL,
        RUNNEL_HAVE_ZSTD ? "zstd" : NULL,
        RUNNEL_HAVE_ZLIB ? "gzip" : NULL,
        RUNNEL_HAVE_XZ ? "xz" : NULL,
        RUNNEL_HAVE_BZIP2 ? "bzip2" : NULL,
    };
    static const char *const checksums[] = {
        NULL,
        RUNNEL_HAVE_ZLIB ? "crc32" : NULL,
        RUNNEL_HAVE_CRYPTO ? "md5" : NULL,
        RUNNEL_HAVE_CRYPTO ? "sha1" : NULL,
    };
    write_key();
    for (size_t i = 0; i < COUNT_OF(compressions) * COUNT_OF(checksums) * 2; i++) {
        const struct trace_format formats[] = {
            { .compression = compressions[i / 8],
              .checksum = checksums[i / 2 % 4],
              .encrypts = RUNNEL_HAVE_CRYPTO && i % 2 },
            { .has_language = false },
        };
        const runnel_writer_opts opts = {
            .size = sizeof opts,
            .compression = formats->compression,
            .checksum = formats->checksum,
            .key_path = formats->encrypts ? "key" : NULL,
            .flags = i % 3 ? 0 : RUNNEL_WRITE_BIG_ENDIAN,
            .threads = (uint32_t)i % 3,
        };
        run_round(1000 + i, &opts, formats, COUNT_OF(formats));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(test_both_versions),
                                        SCRATCH_TEST(test_every_protection) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
