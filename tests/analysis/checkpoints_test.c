/* Reading from a checkpoint gives what reading from the start gives. An argument names another trace to try.
 */
#include "reader/reader.h"
#include "support/test.h"
#include "support/whole_table.h"

#include "analysis/tables.h"
#include "table/table_reader.h"

#include <inttypes.h>
#include <runnel.h>

enum { CHECKPOINTS = 40 };

static const char *trace_path = STORED_FOLDER "/1.1/uncut";

static void add_row(struct buffer *text, const struct table_def *def, const void *row)
{
    buffer_add_text(text, def->name);
    for (const struct column_def *column = def->columns; column < def->columns + def->column_count; column++)
        if (column_is_null(column, row))
            buffer_add_text(text, " NULL");
        else if (column_holds_text(column))
            buffer_printf(text, " %s", column_text(column, row));
        else
            buffer_printf(text, " %" PRId64, column_number(column, row));
    buffer_add_char(text, '\n');
}

static enum class_use use_all(void *context, const struct event_class *cls)
{
    (void)context, (void)cls;
    return USE_IN_RANGE;
}

static void add_events(void *text, const struct event_run *run, runnel_error *err)
{
    (void)err;
    for (size_t i = 0; i < run->count; i++) {
        const runnel_thread *who = &run->threads[i].who;
        if (run->threads[i].is_in_range)
            buffer_printf(text, "event %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s\n",
                          run->events[i]->time, who->tid, who->pid, who->utid, who->upid,
                          who->name ? who->name : "NULL");
    }
}

/* With no table, the rows are the threads of events. */
static struct pass *open_pass(struct trace *trace, const struct query *query,
                              const struct checkpoint *checkpoint, const struct table_def *def,
                              struct open_table *table, struct buffer *text)
{
    runnel_error err = { 0 };
    struct table_request request = WHOLE_TABLE;
    request.is_optional = true;
    struct pass *pass = pass_open(trace, query, &(struct pass_opts){ .checkpoint = checkpoint }, &err);
    CHECK_OK("opening", &err);
    if (def)
        open_table_begin(table, def, pass, &request, &err);
    else
        pass_add(pass, &(struct observer){ text, use_all, .take = add_events }, &err);
    CHECK_OK("adding the table", &err);
    return pass;
}

static struct buffer save_at(struct trace *trace, const struct table_def *def, int64_t time)
{
    runnel_error err = { 0 };
    struct open_table table = { 0 };
    struct buffer saved = { 0 }, text = { 0 };
    struct pass *pass = open_pass(trace, &QUERY_ALL, NULL, def, &table, &text);
    pass_save_at(pass, time, NULL, &saved, &err);
    CHECK_OK("saving", &err);
    open_table_close(&table);
    pass_close(pass);
    buffer_free(&text);
    return saved;
}

static struct buffer read_rows(struct trace *trace, const struct table_def *def, struct time_range range,
                               const struct checkpoint *checkpoint)
{
    runnel_error err = { 0 };
    struct open_table table = { 0 };
    struct buffer text = { 0 };
    struct query query = QUERY_ALL;
    query.range = range;
    struct pass *pass = open_pass(trace, &query, checkpoint, def, &table, &text);
    for (bool goes_on = true; goes_on; rows_clear(&table.rows)) {
        goes_on = pass_step(pass, &err);
        for (size_t i = 0; def && i < table.rows.count; i++)
            add_row(&text, def, open_table_row(&table, i));
    }
    CHECK_OK("reading", &err);
    open_table_close(&table);
    pass_close(pass);
    return text;
}

static void check_same_lines(int64_t time, const char *got, const char *want)
{
    for (size_t size; *got || *want; got += size + 1, want += size + 1)
        if (size = strcspn(want, "\n"), strncmp(got, want, size + 1) != 0)
            TEST_FAIL("from %" PRId64 ": got \"%.*s\", and not \"%.*s\"", time, (int)strcspn(got, "\n"), got,
                      (int)size, want);
}

static size_t check_table(struct trace *trace, const struct table_def *def, int64_t time,
                          struct time_range range)
{
    struct buffer saved = save_at(trace, def, time);
    struct buffer want = read_rows(trace, def, range, NULL);
    struct buffer got = read_rows(trace, def, range, &(struct checkpoint){ time, saved.data, saved.size });
    size_t size = want.size;
    check_same_lines(time, buffer_text(&got), buffer_text(&want));
    buffer_free(&saved);
    buffer_free(&want);
    buffer_free(&got);
    return size;
}

/* These save no state of their own, and are always read from the start. */
static bool is_resumable(const struct table_def *def)
{
    return !strstr(def->name, "stacks") && !strstr(def->name, "ros2_");
}

static void test_any_checkpoint(void **state)
{
    runnel_error err = { 0 };
    int64_t first = TIME_NONE, last = TIME_NONE;
    uint64_t seed = 1;
    size_t compared = 0;
    (void)state;
    runnel_reader *reader = runnel_reader_open(trace_path, NULL, &err);
    for (const runnel_event *event; (event = runnel_reader_next(reader, &err)) != NULL; last = event->time)
        first = first == TIME_NONE ? event->time : first;
    CHECK_OK("finding the times", &err);
    for (int i = 0; i < CHECKPOINTS; i++) {
        int64_t time = first + (int64_t)random_below(&seed, (uint64_t)(last - first));
        int64_t begin = time + (i % 2 ? (int64_t)random_below(&seed, (uint64_t)(last - time)) : 0);
        const struct time_range range = range_between(begin, i % 3 ? INT64_MAX : begin + (last - begin) / 2);
        compared += check_table(reader_trace(reader), NULL, time, range);
        for (const struct table_def *const *def = table_defs; *def; def++)
            compared += is_resumable(*def) ? check_table(reader_trace(reader), *def, time, range) : 0;
    }
    CHECK("there were rows", compared > 0);
    runnel_reader_close(reader);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_any_checkpoint) };
    trace_path = argc > 1 ? argv[1] : trace_path;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
