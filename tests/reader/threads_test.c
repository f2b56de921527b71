/* Results, bytes and notices do not depend on the number of jobs. */
#include "reader/reader.h"
#include "support/sample.h"

#include "analysis/summary.h"
#include "base/file.h"
#include "base/pool.h"
#include "output/text/printer.h"

#include <fcntl.h>
#include <unistd.h>

static void log_notice(void *context, const runnel_notice *notice)
{
    buffer_printf(context, "%s %llu %s\n", notice->report.file, (unsigned long long)notice->report.offset,
                  notice->report.message);
}

static runnel_reader *open_logged(uint32_t jobs, struct buffer *log, runnel_error *err)
{
    const runnel_reader_opts opts = { sizeof opts, .on_notice = log_notice, .notice_context = log,
                                      .threads = jobs };
    return runnel_reader_open("t", &opts, err);
}

static void log_summary(uint32_t jobs, struct buffer *log)
{
    runnel_error err = { 0 };
    struct summary summary;
    runnel_reader *reader = open_logged(jobs, log, &err);
    summary_make(&summary, reader_cursor(reader, &err), &err);
    CHECK_OK("summing up", &err);
    buffer_printf(log, "%llu events\n", (unsigned long long)summary.event_count);
    for (size_t i = 0; i < summary.histogram.count; i++)
        buffer_printf(log, "%llu\n", (unsigned long long)summary.histogram.bins[i]);
    summary_free(&summary);
    runnel_reader_close(reader);
}

static void log_text(uint32_t jobs, struct buffer *log)
{
    runnel_error err = { 0 };
    const struct style style = style_default();
    struct sink sink = { .descriptor = open("text", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                         .name = "text" };
    runnel_reader *reader = open_logged(jobs, log, &err);
    printer_run(reader_cursor(reader, &err), &style, &sink, &err);
    runnel_reader_close(reader);
    close(sink.descriptor);
    file_read("text", SIZE_MAX / 2, log, &err);
    CHECK_OK("printing", &err);
    unlink("text");
}

static void check_alike(const char *why, void (*job)(uint32_t jobs, struct buffer *log))
{
    struct buffer alone = { 0 }, together = { 0 };
    job(1, &alone);
    job(3, &together);
    CHECK_HOLDS(why, buffer_text(&alone), "discarded");
    CHECK(why, strcmp(buffer_text(&alone), buffer_text(&together)) == 0);
    buffer_free(&alone);
    buffer_free(&together);
}

/* A size of 0 makes packets of many sizes. */
static void write_stream(const char *path, uint32_t id, size_t bytes, size_t packet_size)
{
    uint64_t seed = id + 1;
    struct sample sample = { .id = id, .embeds_packets = true };
    while (sample.bytes.size < bytes) {
        sample.discarded += !random_below(&seed, 50);
        sample.sequence += !random_below(&seed, 300);
        sample_add_packet(&sample, packet_size, &seed);
    }
    for (int i = 0; i < 20; i++)
        memset(sample.bytes.data + 8192 + random_below(&seed, bytes - 16384), 'x', 1500);
    sample_write_file(path, sample.bytes.data, sample.bytes.size - 5);
    sample_free(&sample);
}

static void test_pieces_add_up_to_the_whole(void **state)
{
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    write_stream("t/regular", 0, 7 << 20, 1024);
    write_stream("t/irregular", 1, 7 << 20, 0);
    check_alike("a summary", log_summary);
}

static void test_text_is_the_same(void **state)
{
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    write_stream("t/a", 0, 1 << 20, 1024);
    write_stream("t/b", 1, 1 << 19, 0);
    check_alike("text", log_text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_pieces_add_up_to_the_whole),
        SCRATCH_TEST(test_text_is_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
