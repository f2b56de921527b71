/* When the system fails the reader, it ends with a clear error and leaks nothing. */
#include "reader/reader.h"
#include "support/allocation.h"
#include "support/sample.h"

#include "output/reports/info.h"
#include "output/text/printer.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Two files of one stream, with losses, and a damaged ring. */
static void write_trace(size_t packets)
{
    uint64_t seed = 1;
    struct sample joined = { .id = 0 }, ring = { .id = 1 };
    for (size_t i = 0; i < packets; i++) {
        joined.discarded += i == 2;
        sample_add_packet(&joined, 256, &seed);
        sample_add_packet(&ring, 256, &seed);
    }
    scratch_write("t/metadata", sample_metadata);
    sample_write_file("t/a0", joined.bytes.data, 512);
    sample_write_file("t/a1", joined.bytes.data + 512, joined.bytes.size - 512);
    buffer_reserve(&ring.bytes, 256);
    buffer_add(&ring.bytes, ring.bytes.data, 256);
    ring.bytes.data[512] = 0;
    sample_write_file("t/b", ring.bytes.data + 256, ring.bytes.size - 256);
    sample_free(&joined);
    sample_free(&ring);
}

static runnel_reader *open_with(uint32_t jobs, runnel_error *err)
{
    return runnel_reader_open("t", &(runnel_reader_opts){ sizeof(runnel_reader_opts), .threads = jobs }, err);
}

static void iterate(const void *context, runnel_error *err)
{
    runnel_reader *reader = open_with(1, err);
    const runnel_field *field = runnel_reader_field(reader, "note", "text", RUNNEL_STRING, err);
    const char *text;
    size_t size;
    (void)context;
    runnel_reader_select_events(reader, "no*", err);
    runnel_reader_seek(reader, 200000, err);
    for (const runnel_event *event; (event = runnel_reader_next(reader, err)) != NULL;) {
        runnel_event_string(event, field, &text, &size);
        runnel_event *copy = runnel_event_copy(event, err);
        runnel_event_scope(copy, RUNNEL_PAYLOAD, err);
        runnel_event_free(copy);
    }
    runnel_reader_close(reader);
}

static void sum_up(const void *jobs, runnel_error *err)
{
    runnel_reader *reader = open_with(*(const uint32_t *)jobs, err);
    struct summary summary;
    if (!reader)
        return;
    summary_make(&summary, reader_cursor(reader, err), err);
    summary_free(&summary);
    runnel_reader_close(reader);
}

struct printing {
    uint32_t jobs;
    enum output_format format;
    int descriptor;
};

static void print(const void *context, runnel_error *err)
{
    const struct printing *printing = context;
    struct sink sink = { .descriptor = printing->descriptor, .name = "the output" };
    struct style style = style_default();
    style.format = printing->format;
    runnel_reader *reader = open_with(printing->jobs, err);
    if (reader)
        printer_run(reader_cursor(reader, err), &style, &sink, err);
    runnel_reader_close(reader);
}

static void test_every_allocation_may_fail(void **state)
{
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    (void)state;
    write_trace(4);
    check_every_allocation("iterating", iterate, NULL);
    check_every_allocation("summing up", sum_up, &(uint32_t){ 1 });
    check_every_allocation("text", print, &(struct printing){ 1, FORMAT_TEXT, null });
    check_every_allocation("JSON Lines", print, &(struct printing){ 2, FORMAT_JSONL, null });
    check_every_allocation("CSV", print, &(struct printing){ 1, FORMAT_CSV, null });
    close(null);
}

static void test_a_full_disk_is_an_error_and_a_closed_pipe_is_not(void **state)
{
    int full = open("/dev/full", O_WRONLY | O_CLOEXEC), ends[2];
    (void)state;
    write_trace(600);
    CHECK("a pipe", pipe(ends) == 0 && close(ends[0]) == 0 && signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    for (uint32_t jobs = 1; jobs <= 2; jobs++) {
        runnel_error err = { 0 };
        print(&(struct printing){ jobs, FORMAT_TEXT, ends[1] }, &err);
        CHECK_OK("a closed pipe", &err);
        print(&(struct printing){ jobs, FORMAT_TEXT, full }, &err);
        CHECK_U64("a full disk", err.code, RUNNEL_IO);
        CHECK_HOLDS("a full disk", err.message, "No space");
    }
    close(full);
    close(ends[1]);
}

static void test_a_file_that_shrinks_is_an_error(void **state)
{
    (void)state;
    for (uint32_t jobs = 1; jobs <= 2; jobs++) {
        runnel_error err = { 0 };
        write_trace(1200);
        runnel_reader *reader = open_with(jobs, &err);
        CHECK("the reading starts", jobs == 2 || runnel_reader_next(reader, &err));
        CHECK("the file shrinks", truncate("t/a1", 1000) == 0);
        runnel_reader_count(reader, &err);
        CHECK_HOLDS("the cause", err.message, "shrank");
        CHECK_TEXT("the place", err.file, "t/a1");
        err = (runnel_error){ 0 };
        CHECK("the failure stays", !runnel_reader_next(reader, &err) && err.code == RUNNEL_IO);
        runnel_reader_close(reader);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_every_allocation_may_fail),
        SCRATCH_TEST(test_a_full_disk_is_an_error_and_a_closed_pipe_is_not),
        SCRATCH_TEST(test_a_file_that_shrinks_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
