/* Rules and clock offsets through the public options, also when memory runs out. */
#include "support/allocation.h"
#include "support/sample.h"

static const char rules[] =
    "threads: {switch-in: {event: tick, tid: serial}, idle: rest}\n"
    "spans: {begin: tick, end: note, key: serial, name-by: serial, where: serial > 1}\n"
    "counters: {event: note, value: size, by: text}\n"
    "time: {field: serial, frequency: 1000}\n";

static struct sample_event write_trace(void)
{
    uint64_t seed = 1;
    struct sample sample = { .id = 0 };
    sample_add_packet(&sample, 256, &seed);
    scratch_write("t/metadata", sample_metadata);
    sample_write_file("t/a", sample.bytes.data, sample.bytes.size);
    const struct sample_event last = sample_event(&sample, sample_count(&sample) - 1);
    sample_free(&sample);
    return last;
}

static int64_t last_time(const char *rules_path, runnel_error *err)
{
    const runnel_trace_offset offsets[] = { { "t", 7 }, { 0 } };
    const runnel_reader_opts opts = {
        .size = sizeof opts, .threads = 1, .rules_path = rules_path, .clock_offsets = offsets
    };
    runnel_reader *reader = runnel_reader_open("t", &opts, err);
    int64_t time = 0;
    for (const runnel_event *event; (event = runnel_reader_next(reader, err)) != NULL;)
        runnel_event_time(event, &time);
    runnel_reader_close(reader);
    return time;
}

static void read_all(const void *rules_path, runnel_error *err)
{
    last_time(rules_path, err);
}

static void test_the_options_apply(void **state)
{
    runnel_error err = { 0 };
    (void)state;
    const struct sample_event last = write_trace();
    scratch_write("rules.yaml", rules);
    assert_int_equal(last_time(NULL, &err), last.time + 7);
    assert_int_equal(last_time("rules.yaml", &err), (int64_t)last.serial * 1000000 + 7);
    assert_int_equal(err.code, RUNNEL_OK);
}

static void test_any_allocation_may_fail(void **state)
{
    (void)state;
    write_trace();
    scratch_write("t/.runnel.yaml", rules);
    check_every_allocation("rules that are named", read_all, "t/.runnel.yaml");
    check_every_allocation("rules that the trace carries", read_all, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_the_options_apply),
        SCRATCH_TEST(test_any_allocation_may_fail),
    };
    return RUNNEL_HAVE_YAML ? cmocka_run_group_tests(tests, NULL, NULL)
                            : puts("[  SKIPPED ] needs libyaml") < 0;
}
