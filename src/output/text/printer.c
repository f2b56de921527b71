#include "output/text/printer.h"

#include "output/text/csv_late.h"
#include "output/text/formatter.h"

#include <stdlib.h>

enum {
    JOB_EVENTS = 2048,
    JOB_CHUNK_BYTES = 2 << 20, /* A job of few, large or sparse events is sent early. */
    JOBS_PER_THREAD = 3,
    MOST_JOBS = 24, /* One thread merges, and cannot keep more than a few others busy. */
};

struct text_job {
    struct task task;
    struct formatter *formatters;
    struct last_time before;
    struct chunk *chunks; /* No later job points into them. */
    struct buffer text;
    runnel_error error;
    size_t count;
    runnel_event events[JOB_EVENTS + RUN_ROOM];
};

struct pipeline {
    struct cursor *cursor;
    struct sink *sink;
    struct formatter *formatters;
    struct text_job *jobs; /* A ring. */
    size_t room, started, finished;
    struct last_time last;
    runnel_error write_error;
};

static void format_job(struct task *task, unsigned worker)
{
    struct text_job *job = (struct text_job *)task;
    struct formatter *formatter = &job->formatters[worker];
    const runnel_event *run[RUN_ROOM];
    formatter_set_last(formatter, &job->before);
    for (size_t done = 0; done < job->count && !failed(&job->error); done += RUN_ROOM) {
        size_t count = MIN(job->count - done, (size_t)RUN_ROOM);
        for (size_t i = 0; i < count; i++)
            run[i] = &job->events[done + i];
        formatter_add(formatter, &job->text, run, count, &job->error);
    }
}

/* False once there is nothing more to read. */
static bool fill_job(struct pipeline *pipeline, struct text_job *job, runnel_error *err)
{
    struct cursor *cursor = pipeline->cursor;
    const runnel_event *const *run;
    size_t count = 1;
    job->count = 0;
    while (job->count < JOB_EVENTS && (cursor_pinned_bytes(cursor) < JOB_CHUNK_BYTES || !job->count) &&
           (count = cursor_take(pipeline->cursor, &run, err)) != 0) {
        runnel_event *to = job->events + job->count;
        for (size_t i = 0; i < count; i++)
            to[i] = *run[i];
        job->count += count;
    }
    job->chunks = cursor_take_pinned(cursor);
    job->before = pipeline->last;
    size_t timed = job->count;
    while (timed && job->events[timed - 1].time == TIME_NONE)
        timed--;
    if (timed)
        last_time_note(&pipeline->last, &job->events[timed - 1]);
    return count != 0;
}

static bool is_writing(const struct pipeline *pipeline)
{
    return !failed(&pipeline->write_error) && !pipeline->sink->is_closed;
}

static void finish_job(struct pipeline *pipeline)
{
    struct text_job *job = &pipeline->jobs[pipeline->finished++ % pipeline->room];
    pool_wait(cursor_pool(pipeline->cursor), &job->task);
    cursor_release(pipeline->cursor, job->chunks);
    if (failed(&job->error))
        fail_with(&pipeline->write_error, &job->error);
    if (is_writing(pipeline))
        sink_write(pipeline->sink, &job->text, &pipeline->write_error);
}

static void run_pipeline(struct pipeline *pipeline, runnel_error *err)
{
    struct cursor *cursor = pipeline->cursor;
    cursor_pin(cursor, true);
    for (bool has_more = true; has_more && is_writing(pipeline);) {
        struct text_job *job = &pipeline->jobs[pipeline->started++ % pipeline->room];
        job->task.run = format_job;
        job->formatters = pipeline->formatters;
        has_more = fill_job(pipeline, job, err);
        /* A trace of one job needs no thread. */
        if (has_more || pipeline->started > 1)
            pool_submit(cursor_pool(cursor), &job->task);
        else
            format_job(&job->task, 0);
        if (pipeline->started - pipeline->finished == pipeline->room)
            finish_job(pipeline);
    }
    while (pipeline->finished < pipeline->started)
        finish_job(pipeline);
    cursor_pin(cursor, false);
    if (failed(&pipeline->write_error))
        fail_with(err, &pipeline->write_error);
}

static void print_with_threads(struct cursor *cursor, const struct style *style, struct sink *sink,
                               runnel_error *err)
{
    unsigned threads = pool_size(cursor_pool(cursor));
    struct pipeline pipeline = { cursor, sink, .room = MIN(threads * JOBS_PER_THREAD, (unsigned)MOST_JOBS) };
    pipeline.formatters = calloc(threads, sizeof *pipeline.formatters);
    pipeline.jobs = calloc(pipeline.room, sizeof *pipeline.jobs);
    if (pipeline.formatters && pipeline.jobs) {
        for (unsigned i = 0; i < threads; i++)
            formatter_init(&pipeline.formatters[i], style);
        run_pipeline(&pipeline, err);
        for (unsigned i = 0; i < threads; i++)
            formatter_free(&pipeline.formatters[i]);
        for (size_t i = 0; i < pipeline.room; i++)
            buffer_free(&pipeline.jobs[i].text);
    } else {
        fail_memory(err);
    }
    free(pipeline.formatters);
    free(pipeline.jobs);
}

static void print_alone(struct cursor *cursor, const struct style *style, struct sink *sink,
                        runnel_error *err)
{
    struct formatter formatter;
    struct buffer text = { 0 };
    const runnel_event *const *run;
    struct late_columns late = { 0 };
    bool may_wait = trace_is_one_pass(cursor_trace(cursor)), ok = true;
    formatter_init(&formatter, style);
    for (size_t count; ok && (count = cursor_take(cursor, &run, err)) != 0;)
        ok = (!may_wait || !style->symbols || symbols_observe(style->symbols, run, count, err)) &&
             (style->format != FORMAT_CSV ||
              late_columns_count(&late, style->columns, cursor, run, count, err)) &&
             formatter_add(&formatter, &text, run, count, err) &&
             (may_wait ? sink_write : sink_offer)(sink, &text, err);
    if (ok)
        sink_write(sink, &text, err);
    late_columns_finish(&late, cursor);
    formatter_free(&formatter);
    buffer_free(&text);
}

static bool begin_csv(struct cursor *cursor, struct csv_columns *columns, bool has_symbols, struct sink *sink,
                      runnel_error *err)
{
    struct buffer header = { 0 };
    if (!csv_columns_find(columns, trace_catalog(cursor_trace(cursor)), cursor_query(cursor), err))
        return false;
    csv_add_header(&header, columns, has_symbols);
    bool ok = sink_write(sink, &header, err);
    buffer_free(&header);
    return ok;
}

bool printer_run(struct cursor *cursor, const struct style *style, struct sink *sink, runnel_error *err)
{
    struct csv_columns columns = { 0 };
    struct style own = *style;
    own.columns = &columns;
    if (style->format != FORMAT_CSV || begin_csv(cursor, &columns, style->symbols != NULL, sink, err)) {
        bool is_alone = pool_size(cursor_pool(cursor)) == 1 || trace_is_one_pass(cursor_trace(cursor));
        (is_alone ? print_alone : print_with_threads)(cursor, &own, sink, err);
    }
    csv_columns_free(&columns);
    return !failed(err);
}
