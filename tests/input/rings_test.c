/* The C API on a recording that crashed, whose ring file is that of release 1.0. */
#include "support/allocation.h"
#include "support/scratch.h"

#include "base/file.h"
#include "base/tree.h"

#include <runnel.h>

#define RING "jobs-7281-ecddb988.ring"

enum { EVENTS = 8 };

static void make_recording(void)
{
    runnel_error err = { 0 };
    struct buffer bytes = { 0 };
    if (file_read(STORED_FOLDER "/1.0/rings/" RING, 1 << 20, &bytes, &err) &&
        tree_make("t/.rings-XXXXXX", &err))
        file_replace("t/.rings-XXXXXX/" RING, bytes.data, bytes.size, &err);
    buffer_free(&bytes);
    CHECK_OK("copying the ring file", &err);
}

static void count_events(const void *flags, runnel_error *err)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .flags = *(const uint32_t *)flags, .threads = 1 };
    runnel_reader *reader = runnel_reader_open("t", &opts, err);
    runnel_reader_stop(reader);
    const uint64_t count = runnel_reader_count(reader, err);
    if (!failed(err)) {
        CHECK_U64("the events in the ring", count, EVENTS);
        CHECK_U64("a crash is no damage", runnel_reader_losses(reader)->errors, 0);
    }
    runnel_reader_close(reader);
}

static void test_it_reads_whole_or_fails_for_lack_of_memory(void **state)
{
    (void)state;
    make_recording();
    check_every_allocation("finished", count_events, &(uint32_t){ 0 });
    check_every_allocation("followed", count_events, &(uint32_t){ RUNNEL_FOLLOW });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_it_reads_whole_or_fails_for_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
