/* Sources that grow, through the public reader. */
#include "support/allocation.h"
#include "support/scratch.h"

#include <pthread.h>
#include <runnel.h>
#include <signal.h>
#include <time.h>

/* Events are a time and a number, in packets that start with their size in bits. */
static const char metadata[] =
    "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; };"
    "typealias integer { size = 8; } := u8;"
    "stream { packet.context := struct { u8 packet_size; };"
    " event.header := struct { integer { size = 8; map = clock.c.value; } timestamp; }; };"
    "event { name = step; fields := struct { u8 n; }; };";

struct heard {
    unsigned warnings;
    runnel_error last;
};

static void hear(void *context, const runnel_notice *notice)
{
    struct heard *heard = context;
    heard->warnings += notice->severity == RUNNEL_WARNING;
    heard->last = notice->report;
}

static void append_event(const char *path, uint8_t time)
{
    const uint8_t packet[] = { 24, time, (uint8_t)(time + 100) };
    FILE *file = fopen(path, "ab");
    CHECK("the file opens", file);
    size_t written = fwrite(packet, sizeof packet, 1, file);
    CHECK("the packet is written", fclose(file) == 0 && written);
}

static runnel_reader *follow(const char *path, struct heard *heard, runnel_error *err)
{
    const runnel_reader_opts opts = {
        .size = sizeof opts,
        .flags = RUNNEL_FOLLOW,
        .threads = 1,
        .order_wait_ms = 1,
        .on_notice = heard ? hear : NULL,
        .notice_context = heard,
    };
    return runnel_reader_open(path, &opts, err);
}

static uint64_t next_number(runnel_reader *reader, const runnel_field *field)
{
    runnel_error err = { 0 };
    uint64_t number = 0;
    const runnel_event *event = runnel_reader_next(reader, &err);
    CHECK_OK("reading", &err);
    CHECK("an event has the field", !event || runnel_event_u64(event, field, &number));
    return number;
}

static void test_names_bind_to_classes_that_come_later(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct heard heard = { 0 };
    runnel_reader *reader = follow(".", &heard, &err);
    runnel_reader_select_events(reader, "step", &err);
    const runnel_field *field = runnel_reader_field(reader, "step", "n", RUNNEL_U64, &err);
    CHECK_OK("an empty folder opens, and unknown names are no error", &err);
    CHECK_U64("each is a warning", heard.warnings, 2);
    CHECK_HOLDS("which names it", heard.last.message, "so far, no event is named \"step\"");
    CHECK("there is no metadata yet", !runnel_reader_metadata(reader, 0));
    scratch_write("t/metadata", metadata);
    append_event("t/a", 1);
    CHECK_U64("the handle reads the new class", next_number(reader, field), 101);
    CHECK("the trace is listed", runnel_reader_metadata(reader, 0));
    append_event("t/a", 2);
    runnel_reader_stop(reader);
    CHECK_U64("what came before the stop is given", next_number(reader, field), 102);
    append_event("t/a", 3);
    CHECK_U64("and nothing after it", next_number(reader, field), 0);
    runnel_reader_close(reader);
}

static void test_seeking_goes_forward(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    scratch_write("t/metadata", metadata);
    for (uint8_t time = 1; time <= 6; time++)
        append_event(time % 2 ? "t/a" : "t/b", time);
    runnel_reader *reader = follow("t", NULL, &err);
    const runnel_field *field = runnel_reader_field(reader, NULL, "n", RUNNEL_U64, &err);
    CHECK_U64("the first", next_number(reader, field), 101);
    runnel_reader_seek(reader, 4, &err);
    CHECK_U64("among events that have been read", next_number(reader, field), 104);
    runnel_reader_seek(reader, 8, &err);
    append_event("t/a", 7);
    append_event("t/a", 8);
    CHECK_U64("among events to come", next_number(reader, field), 108);
    CHECK_OK("seeking", &err);
    runnel_reader_close(reader);
}

static void test_seeking_in_the_middle_of_a_merge_repeats_nothing(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    const char a[] = { 56, 1, 101, 3, 103, 6, 106, 0 }, b[] = { 40, 2, 102, 4, 104, 40, 5, 105, 7, 107, 0 };
    scratch_write("t/metadata", metadata);
    scratch_write("t/a", a);
    scratch_write("t/b", b);
    runnel_reader *reader = follow("t", NULL, &err);
    const runnel_field *field = runnel_reader_field(reader, NULL, "n", RUNNEL_U64, &err);
    for (uint64_t number = 101; number <= 107; number++) {
        CHECK_U64("each event comes once", next_number(reader, field), number);
        runnel_reader_seek(reader, 1, &err);
    }
    CHECK_OK("seeking", &err);
    runnel_reader_close(reader);
}

static runnel_reader *_Atomic waiting;

static void stop_waiting(int signal_number)
{
    (void)signal_number;
    runnel_reader_stop(waiting);
}

static void *stop_soon(void *by_signal)
{
    nanosleep(&(struct timespec){ 0, 30000000 }, NULL);
    if (*(bool *)by_signal)
        raise(SIGUSR1);
    else
        runnel_reader_stop(waiting);
    return NULL;
}

static void test_a_thread_or_a_handler_ends_the_wait(void **state)
{
    (void)state;
    scratch_write("t/metadata", metadata);
    append_event("t/a", 1);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stop_waiting }, NULL);
    for (int i = 0; i < 2; i++) {
        runnel_error err = { 0 };
        bool by_signal = i;
        pthread_t thread;
        waiting = follow("t", NULL, &err);
        CHECK("a thread starts", pthread_create(&thread, NULL, stop_soon, &by_signal) == 0);
        CHECK_U64("the count ends", runnel_reader_count(waiting, &err), 1);
        CHECK_OK("a stop is no failure", &err);
        pthread_join(thread, NULL);
        runnel_reader_close(waiting);
    }
}

static bool lose_patience(void *calls, uint64_t bytes_read, uint64_t total)
{
    (void)bytes_read, (void)total;
    return ++*(unsigned *)calls < 5;
}

static void test_a_progress_handler_is_called_while_nothing_comes(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    unsigned calls = 0;
    runnel_reader *reader = follow(".", NULL, &err);
    runnel_reader_watch(reader, lose_patience, &calls);
    CHECK("there is no event", !runnel_reader_next(reader, &err));
    CHECK_U64("the handler ended the wait", err.code, RUNNEL_STOPPED);
    runnel_reader_close(reader);
}

static void count_what_is_there(const void *context, runnel_error *err)
{
    runnel_reader *reader = follow(context, NULL, err);
    runnel_reader_stop(reader);
    uint64_t count = runnel_reader_count(reader, err);
    runnel_reader_close(reader);
    CHECK("all or an error", count == 3 || failed(err));
}

static void test_every_allocation_may_fail(void **state)
{
    (void)state;
    scratch_write("t/metadata", metadata);
    scratch_write("u/metadata", metadata);
    append_event("t/a", 1);
    append_event("t/b", 2);
    append_event("u/a", 3);
    check_every_allocation("following", count_what_is_there, ".");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_names_bind_to_classes_that_come_later),
        SCRATCH_TEST(test_seeking_goes_forward),
        SCRATCH_TEST(test_seeking_in_the_middle_of_a_merge_repeats_nothing),
        SCRATCH_TEST(test_a_thread_or_a_handler_ends_the_wait),
        SCRATCH_TEST(test_a_progress_handler_is_called_while_nothing_comes),
        SCRATCH_TEST(test_every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
