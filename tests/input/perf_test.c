/* Reading a perf.data when memory runs out. */
#include "support/allocation.h"

#include <runnel/reader.h>

static void count_events(const void *path, runnel_error *err)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1 };
    runnel_reader *reader = runnel_reader_open(path, &opts, err);
    const uint64_t count = runnel_reader_count(reader, err);
    if (!failed(err)) {
        CHECK_U64("three samples, and five other records", count, 8);
        CHECK_U64("the total at the end includes the loss before",
                  runnel_reader_losses(reader)->discarded_events, 9);
        CHECK_U64("it is sound", runnel_reader_losses(reader)->errors, 0);
    }
    runnel_reader_close(reader);
}

static void test_it_reads_whole_or_fails_for_lack_of_memory(void **state)
{
    (void)state;
    check_every_allocation("a file", count_events, SEEDS_FOLDER "/perf/file");
    check_every_allocation("a pipe's bytes", count_events, SEEDS_FOLDER "/perf/big-endian-pipe");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_reads_whole_or_fails_for_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
