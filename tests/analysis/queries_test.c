/* The public calls of query.h, and every question under failing allocations. */
#include "convert/convert.h"
#include "reader/reader.h"
#include "support/allocation.h"
#include "support/scratch.h"
#include "support/whole_table.h"

#include "analysis/tables.h"
#include "base/tree.h"
#include "output/perfetto/perfetto.h"
#include "output/reports/timings.h"
#include "output/sql/sql.h"
#include "table/table_reader.h"

#include <fcntl.h>
#include <runnel.h>
#include <unistd.h>

/* Every byte of the data is a letter, so that it can be written as text: an id, a time, and the fields. */
static const char metadata[] =
    "/* CTF 1.8 */ typealias integer { size = 8; align = 8; } := u8;"
    "trace { major = 1; minor = 8; byte_order = le; }; env { domain = \"kernel\"; };"
    "stream { event.header := struct { u8 id; u8 timestamp; }; };"
    "event { id = 115; name = sched_switch; fields := struct { u8 prev_tid; u8 next_tid;"
    "  integer { size = 8; align = 8; encoding = UTF8; } next_comm[2]; }; };"
    "event { id = 40; name = job_begin; fields := struct { enum : u8 { one = 49 } key; }; };"
    "event { id = 41; name = job_end; fields := struct { u8 key; u8 list[1]; }; };";

enum { A = 'a', B = 'b' };

static void write_trace(void)
{
    scratch_write("t/metadata", metadata);
    scratch_write("t/stream", "(A0"
                              "sB_aaa(C1(D2)E2x"
                              "sFabbb(G3)H1y"
                              "sIbaaa)J1z");
}

static void test_threads_survive_seeking(void **state)
{
    static const int64_t tids[] = { -1, '_', A, A, A, A, B, B, B, A };
    runnel_error err = { 0 };
    (void)state;
    write_trace();
    runnel_reader *reader = runnel_reader_open("t", NULL, &err);
    runnel_reader_track_threads(reader, &err);
    for (const char *start = "GAJC"; *start; start++) {
        runnel_reader_seek(reader, *start, &err);
        size_t index = (size_t)(*start - 'A');
        for (const runnel_event *event; (event = runnel_reader_next(reader, &err)) && index < COUNT_OF(tids);
             index++)
            CHECK_U64("each event's thread", runnel_event_thread(event)->tid, tids[index]);
        CHECK_U64("all that follow", index, COUNT_OF(tids));
    }
    CHECK_OK("reading", &err);
    CHECK("too late", !runnel_reader_select_tid(reader, A, &err) && err.code == RUNNEL_USAGE);
    runnel_reader_close(reader);
}

static void test_spans_one_by_one(void **state)
{
    runnel_error err = { 0 };
    struct buffer seen = { 0 };
    uint64_t begins, ends;
    (void)state;
    write_trace();
    runnel_reader *reader = runnel_reader_open("t", NULL, &err);
    runnel_reader_select_where(reader, "key != 48", &err);
    runnel_spans *spans = runnel_spans_open(reader, &err);
    runnel_spans_add_rule(spans, "job_begin", "job_end", "key", &err);
    for (const runnel_span *span; (span = runnel_spans_next(spans, &err)) != NULL;)
        buffer_printf(&seen, "%s %c-%c %s;", span->name, (char)span->begin, (char)span->end,
                      span->thread->name);
    CHECK_OK("pairing", &err);
    CHECK_TEXT("in the order of their ends", buffer_text(&seen), "job D-E aa;job C-H aa;");
    runnel_spans_unmatched(spans, &begins, &ends);
    CHECK("the first begin is not selected", begins == 1 && ends == 1);
    CHECK("too late",
          !runnel_spans_add_rule(spans, "job_end", "job_end", NULL, &err) && err.code == RUNNEL_USAGE);
    runnel_spans_close(spans);
    runnel_reader_close(reader);
    CHECK("an error that is set stops it", !runnel_spans_open(NULL, &err) && !runnel_spans_next(NULL, &err));
    buffer_free(&seen);
}

static runnel_reader *open_selected(runnel_error *err)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1 };
    runnel_reader *reader = runnel_reader_open("t", &opts, err);
    if (runnel_reader_select_where(reader, "key == \"one\" || list[0] > 0 || $ctx.procname == \"a*\"", err) &&
        runnel_reader_select_tid(reader, A, err) && runnel_reader_select_tid(reader, B, err) &&
        runnel_reader_add_span_rule(reader, "job_begin", "job_e*", "key", err) &&
        runnel_reader_add_span_rule(reader, "sched_switch", "job_end", NULL, err))
        return reader;
    runnel_reader_close(reader);
    return NULL;
}

static void ask_cpu(const struct sql_input *input, struct sink *sink, runnel_error *err)
{
    struct cpu_usage usage = { .is_by_process = true };
    struct buffer text = { 0 };
    struct pass *pass = pass_open(input->trace, &input->query, NULL, err);
    if (cpu_usage_begin(&usage, pass, err) && pass_run(pass, err))
        timings_add_cpu(&text, &usage, &(struct timing_style){ 0 });
    sink_write(sink, &text, err);
    buffer_free(&text);
    cpu_usage_free(&usage);
    pass_close(pass);
}

static void ask_spans(const struct sql_input *input, struct sink *sink, runnel_error *err)
{
    struct latency latency = { .most_slowest = 1 };
    struct buffer text = { 0 };
    struct pass *pass = pass_open(input->trace, &input->query, NULL, err);
    if (latency_measure(&latency, pass, err))
        timings_add_spans(&text, &latency, &(struct timing_style){ 0 });
    sink_write(sink, &text, err);
    buffer_free(&text);
    latency_free(&latency);
    pass_close(pass);
}

static void ask_timeline(const struct sql_input *input, struct sink *sink, runnel_error *err)
{
    const struct perfetto_request request = { .counters = (const char *const[]){ "job_end,key" },
                                              .counter_count = 1 };
    perfetto_write(input->trace, &input->query, &request, sink, err);
}

static void ask_sql(const struct sql_input *input, struct sink *sink, runnel_error *err)
{
    sql_run(input,
            "SELECT * FROM events e JOIN job_begin USING (tid) WHERE e.name IN ('job_end', 'x');"
            "SELECT name, tid, max(fields) FROM events GROUP BY 1, 2;"
            "SELECT median(duration), sum(duration) FROM spans",
            SQL_AS_TABLE, sink, err);
}

static void ask_database(const struct sql_input *input, struct sink *sink, runnel_error *err)
{
    (void)sink;
    CHECK("an empty file", truncate("t.db", 0) == 0);
    /* Remembering a notice, so as to give it only once, may fail without an error. */
    trace_repeat_notices(input->trace);
    sql_export(input, "t.db", err);
}

struct question {
    const char *why;
    void (*ask)(const struct sql_input *input, struct sink *sink, runnel_error *err);
    bool is_built;
};

static void ask(const void *context, runnel_error *err)
{
    const struct question *question = context;
    struct sink sink = { .descriptor = open("/dev/null", O_WRONLY), .name = "nowhere" };
    runnel_reader *reader = open_selected(err);
    if (reader)
        question->ask(&(struct sql_input){ reader_trace(reader), .query = reader_query(reader) }, &sink, err);
    runnel_reader_close(reader);
    close(sink.descriptor);
}

static void test_every_allocation(void **state)
{
    static const struct question questions[] = {
        { "cpu", ask_cpu, true },           { "spans", ask_spans, true },
        { "Perfetto", ask_timeline, true }, { "SQL", ask_sql, RUNNEL_HAVE_SQLITE },
        { "SQLite", ask_database, true },
    };
    (void)state;
    write_trace();
    scratch_write("t.db", "");
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        runnel_error err = { 0 };
        ask(&questions[i], &err);
        CHECK_U64(questions[i].why, err.code, questions[i].is_built ? RUNNEL_OK : RUNNEL_UNSUPPORTED);
        if (questions[i].is_built)
            check_every_allocation(questions[i].why, ask, &questions[i]);
    }
}

static void read_every_table(const void *path, runnel_error *err)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1 };
    runnel_reader *reader = runnel_reader_open(path, &opts, err);
    for (const struct table_def *const *def = table_defs; *def && !failed(err); def++) {
        const struct query query = reader_query(reader);
        struct table_request request = WHOLE_TABLE;
        request.is_optional = true;
        struct table_reader *table =
            table_reader_open(*def, reader_trace(reader), &query, &request, NULL, err);
        while (table && table_reader_next(table, err))
            continue;
        table_reader_close(table);
    }
    runnel_reader_close(reader);
}

static void cut_by_time_and_thread(const void *path, runnel_error *err)
{
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1 };
    runnel_reader *reader = runnel_reader_open("t", &opts, err);
    tree_remove(path);
    if (runnel_reader_select_tid(reader, A, err)) {
        struct query query = reader_query(reader);
        query.range = range_between('D', 'I');
        convert_traces(reader_trace(reader), &query, &(struct convert_request){ .result.path = path }, err);
    }
    runnel_reader_close(reader);
}

static void test_every_allocation_of_cuts_and_tables(void **state)
{
    (void)state;
    write_trace();
    check_every_allocation("the tables", read_every_table, "t");
    check_every_allocation("cutting", cut_by_time_and_thread, "cut");
    CHECK_HOLDS("it has a state", scratch_list("cut"), CUT_FILE_NAME);
    check_every_allocation("the tables of a cut", read_every_table, "cut");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_threads_survive_seeking),
        SCRATCH_TEST(test_spans_one_by_one),
        SCRATCH_TEST(test_every_allocation),
        SCRATCH_TEST(test_every_allocation_of_cuts_and_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
