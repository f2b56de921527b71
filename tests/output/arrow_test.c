/* Tables and parts through the C API. The Python package's tests compare every kind of value. */
#include "base/pool.h"
#include "support/allocation.h"
#include "support/scratch.h"

#include <errno.h>
#include <runnel/arrow.h>
#include <runnel/part.h>
#include <runnel/writer.h>

enum { FEW = 20, MANY = 20000 };

static const char *const words[] = { "", "short", "a text that is longer than two vectors are" };

/* Event `i` is at time `i`. Every fourth is a "tick", which has no fields. */
static void write_trace(uint64_t count)
{
    runnel_error err = { 0 };
    runnel_writer *writer = runnel_writer_open(
        "t", &(runnel_writer_opts){ sizeof(runnel_writer_opts), .packet_bytes = 4096 }, &err);
    runnel_layout *payload = runnel_layout_new(writer, &err);
    const runnel_layout_opts narrow = { sizeof narrow, .bits = 16 }, two = { sizeof two, .length = 2 };
    runnel_layout_add(payload, "word", RUNNEL_KIND_STRING, NULL, &err);
    runnel_layout *flags = runnel_layout_add(payload, "flags", RUNNEL_KIND_BITS, &narrow, &err);
    runnel_layout_add_label(flags, "A", runnel_datum_u64(0), runnel_datum_u64(0), &err);
    runnel_layout_add_label(flags, "B", runnel_datum_u64(1), runnel_datum_u64(1), &err);
    runnel_layout_add(runnel_layout_add(payload, "pair", RUNNEL_KIND_ARRAY, &two, &err), NULL,
                      RUNNEL_KIND_SIGNED, &narrow, &err);
    const runnel_event_class *note = runnel_writer_add_event_class(writer, "note", payload, NULL, &err);
    const runnel_event_class *tick = runnel_writer_add_event_class(writer, "tick", NULL, NULL, &err);
    runnel_stream *streams[] = { runnel_writer_add_stream(writer, "a", 0, &err),
                                 runnel_writer_add_stream(writer, "b", 0, &err) };
    for (uint64_t i = 0; i < count; i++) {
        const runnel_datum pair[] = { runnel_datum_u64(i), runnel_datum_i64(-(int64_t)i) };
        const runnel_datum values[] = { runnel_datum_text(words[i % 3]), runnel_datum_u64(i % 4),
                                        runnel_datum_list(pair, 2) };
        /* The walk retries an allocation that fails at a later class, so the first events keep theirs apart.
         */
        runnel_stream_write(streams[i < FEW ? i % 4 == 0 : i / 5 % 2], i % 4 ? note : tick, i, values,
                            i % 4 ? 3 : 0, &err);
    }
    runnel_writer_close(writer, &err);
    CHECK_OK("writing", &err);
}

static runnel_reader *open_trace(uint32_t threads, runnel_error *err)
{
    return runnel_reader_open("t", &(runnel_reader_opts){ sizeof(runnel_reader_opts), .threads = threads },
                              err);
}

static bool is_valid(const struct ArrowArray *array, int64_t row)
{
    const uint8_t *bits = array->buffers[0];
    return !bits || bits[row / 8] >> row % 8 & 1;
}

static bool has_text(const struct ArrowArray *array, int64_t row, const char *text)
{
    const int32_t *ends = array->buffers[1];
    size_t size = (size_t)(ends[row + 1] - ends[row]);
    return size == strlen(text) && memcmp((const char *)array->buffers[2] + ends[row], text, size) == 0;
}

static void check_row(const struct ArrowArray *batch, int64_t row, int64_t i)
{
    static const char *const labels[] = { "", "A", "B", "A|B" };
    const struct ArrowArray *word = batch->children[1], *label = batch->children[2],
                            *pair = batch->children[3];
    CHECK_U64("time", ((const int64_t *)batch->children[0]->buffers[1])[row], i);
    CHECK_U64("nulls", is_valid(word, row) + is_valid(label, row) + is_valid(pair, row), i % 4 ? 3 : 0);
    if (i % 4 == 0)
        return;
    const int16_t *numbers = pair->children[0]->buffers[1];
    int32_t first = ((const int32_t *)pair->buffers[1])[row];
    CHECK("text", has_text(word, row, words[i % 3]));
    CHECK("label", has_text(label->dictionary, ((const int32_t *)label->buffers[1])[row], labels[i % 4]));
    CHECK("list", numbers[first] == i && numbers[first + 1] == -i);
}

static void open_stream(runnel_reader *reader, struct ArrowArrayStream *stream, runnel_error *err)
{
    static const char *const columns[] = { "time", "word", "flags.labels", "pair" };
    const runnel_tables_opts opts = { sizeof opts, columns, COUNT_OF(columns), .batch_rows = 1000 };
    runnel_tables_into_stream(runnel_tables_open(reader, &opts, err), stream, err);
}

static void test_a_stream_gives_the_same_rows_on_any_threads(void **state)
{
    (void)state;
    write_trace(MANY);
    for (uint32_t jobs = 1; jobs <= MIN(pool_default_size() + 2, 8U); jobs++) {
        runnel_error err = { 0 };
        struct ArrowArrayStream stream;
        struct ArrowSchema schema;
        runnel_reader *reader = open_trace(jobs, &err);
        open_stream(reader, &stream, &err);
        CHECK_OK("opening", &err);
        CHECK_U64("schema", stream.get_schema(&stream, &schema), 0);
        CHECK_TEXT("time", schema.children[0]->format, "tsn:UTC");
        CHECK_TEXT("elements", schema.children[3]->children[0]->format, "s");
        schema.release(&schema);
        int64_t count = 0;
        for (struct ArrowArray batch; stream.get_next(&stream, &batch) == 0 && batch.release;
             batch.release(&batch))
            for (int64_t row = 0; row < batch.length; row++)
                check_row(&batch, row, count++);
        CHECK_U64("rows", count, MANY);
        stream.release(&stream);
        runnel_reader_close(reader);
    }
}

static void test_a_column_outlasts_its_batch_and_its_reader(void **state)
{
    runnel_error err = { 0 };
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    (void)state;
    write_trace(MANY);
    runnel_reader *reader = open_trace(3, &err);
    open_stream(reader, &stream, &err);
    CHECK_OK("opening", &err);
    CHECK_U64("first", stream.get_next(&stream, &batch), 0);
    struct ArrowArray labels = *batch.children[2];
    batch.children[2]->release = NULL;
    batch.release(&batch);
    stream.release(&stream);
    runnel_reader_close(reader);
    CHECK("label", has_text(labels.dictionary, ((const int32_t *)labels.buffers[1])[2], "B"));
    labels.release(&labels);
}

static bool stop_near_the_end(void *context, uint64_t bytes_read, uint64_t total)
{
    (void)context;
    return bytes_read < total;
}

static void test_rows_before_a_failure_are_given(void **state)
{
    (void)state;
    write_trace(MANY);
    for (uint32_t jobs = 1; jobs <= 2; jobs++) {
        runnel_error err = { 0 };
        struct ArrowArrayStream stream;
        runnel_reader *reader = open_trace(jobs, &err);
        runnel_reader_watch(reader, stop_near_the_end, NULL);
        open_stream(reader, &stream, &err);
        CHECK_OK("opening", &err);
        int64_t count = 0;
        int status;
        for (struct ArrowArray batch; (status = stream.get_next(&stream, &batch)) == 0 && batch.release;
             batch.release(&batch))
            count += batch.length;
        CHECK("some rows", count > 0 && count < MANY);
        CHECK_U64("status", status, ECANCELED);
        CHECK_TEXT("message", stream.get_last_error(&stream), "the reading was stopped");
        stream.release(&stream);
        runnel_reader_close(reader);
    }
}

static void read_tables(const void *context, runnel_error *err)
{
    const runnel_tables_opts opts = { sizeof opts, .batch_rows = 9, .flags = *(const uint64_t *)context };
    runnel_reader *reader = open_trace(1, err);
    runnel_tables *tables = runnel_tables_open(reader, &opts, err);
    struct ArrowSchema schema;
    if (runnel_tables_schema(tables, 0, &schema, err))
        schema.release(&schema);
    int64_t counts[2] = { 0 };
    size_t index;
    for (struct ArrowArray batch; runnel_tables_next(tables, &index, &batch, err); batch.release(&batch))
        counts[index] += batch.length;
    CHECK("rows", failed(err) || (counts[0] + counts[1] == FEW && counts[1] == (opts.flags ? FEW / 4 : 0)));
    runnel_tables_close(tables);
    runnel_reader_close(reader);
}

#if RUNNEL_HAVE_SQLITE
static void read_query(const void *context, runnel_error *err)
{
    runnel_reader *reader = open_trace(1, err);
    runnel_tables *tables = runnel_tables_open_sql(reader, context, NULL, err);
    for (struct ArrowArray batch; runnel_tables_next(tables, NULL, &batch, err); batch.release(&batch)) {
        CHECK_U64("count", *(const int64_t *)batch.children[0]->buffers[1], FEW);
        CHECK("text", has_text(batch.children[1], 0, "tick"));
    }
    runnel_tables_close(tables);
    runnel_reader_close(reader);
}
#endif

struct tally {
    runnel_error *err;
    uint64_t parts, events;
};

static bool count_part(void *context, const runnel_part *part)
{
    struct tally *tally = context;
    runnel_reader *reader = runnel_reader_open_part(
        part, &(runnel_reader_opts){ sizeof(runnel_reader_opts), .threads = 1 }, tally->err);
    tally->events += runnel_reader_count(reader, tally->err);
    tally->parts++;
    runnel_reader_close(reader);
    return !failed(tally->err);
}

static void read_parts(const void *context, runnel_error *err)
{
    struct tally tally = { .err = err };
    uint64_t count = *(const uint64_t *)context;
    runnel_reader *reader = open_trace(1, err);
    runnel_reader_plan(reader, 50000, count_part, &tally, err);
    runnel_reader_close(reader);
    CHECK("events", failed(err) || (tally.events == count && tally.parts >= count / 4000));
}

static void test_parts_hold_every_event(void **state)
{
    runnel_error err = { 0 };
    (void)state;
    write_trace(MANY);
    read_parts(&(uint64_t){ MANY }, &err);
    CHECK_OK("reading", &err);
}

static void test_any_allocation_may_fail(void **state)
{
    (void)state;
    write_trace(FEW);
    check_every_allocation("one table", read_tables, &(uint64_t){ 0 });
    check_every_allocation("for each name", read_tables, &(uint64_t){ RUNNEL_TABLE_FOR_EACH_NAME });
#if RUNNEL_HAVE_SQLITE
    check_every_allocation("a query", read_query, "select count(*), max(name) from events");
#endif
    check_every_allocation("parts", read_parts, &(uint64_t){ FEW });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_a_stream_gives_the_same_rows_on_any_threads),
        SCRATCH_TEST(test_a_column_outlasts_its_batch_and_its_reader),
        SCRATCH_TEST(test_rows_before_a_failure_are_given),
        SCRATCH_TEST(test_parts_hold_every_event),
        SCRATCH_TEST(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
