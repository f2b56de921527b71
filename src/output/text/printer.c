#include "output/text/printer.h"

#include "output/pipeline.h"
#include "output/text/csv_late.h"
#include "output/text/formatter.h"

#include <stdlib.h>

enum {
    JOB_EVENTS = 2048,
    JOB_PINNED_BYTES = 512 << 10,
    JOBS_PER_THREAD = 3,
    MOST_JOBS = 24, /* One thread merges, and cannot keep more than a few others busy. */
};

struct text_job {
    struct pipeline_job job;
    struct last_time before;
    struct buffer text;
};

struct printing {
    struct formatter *formatters; /* One for each thread. */
    struct last_time last;
};

/* A line may show the time since the event before it, which is in an earlier job. */
static void pass_on_last_time(void *context, struct pipeline_job *job)
{
    struct printing *printing = context;
    const runnel_event *events = pipeline_job_events(job);
    size_t timed = job->count;
    ((struct text_job *)job)->before = printing->last;
    while (timed && events[timed - 1].time == TIME_NONE)
        timed--;
    if (timed)
        last_time_note(&printing->last, &events[timed - 1]);
}

static void format_job(void *context, struct pipeline_job *job, unsigned worker)
{
    struct text_job *own = (struct text_job *)job;
    struct formatter *formatter = &((struct printing *)context)->formatters[worker];
    const runnel_event *events = pipeline_job_events(job), *run[RUN_ROOM];
    formatter_set_last(formatter, &own->before);
    for (size_t done = 0; done < job->count && !failed(&job->error); done += RUN_ROOM) {
        size_t count = MIN(job->count - done, (size_t)RUN_ROOM);
        for (size_t i = 0; i < count; i++)
            run[i] = &events[done + i];
        formatter_add(formatter, &own->text, run, count, &job->error);
    }
}

static void free_job(struct pipeline_job *job)
{
    buffer_free(&((struct text_job *)job)->text);
}

static void write_jobs(struct pipeline *pipeline, struct sink *sink, runnel_error *err)
{
    for (struct pipeline_job *job; !failed(err) && !sink->is_closed && (job = pipeline_next(pipeline, err));)
        if (failed(&job->error))
            fail_with(err, &job->error);
        else
            sink_write(sink, &((struct text_job *)job)->text, err);
}

static void print_with_threads(struct cursor *cursor, const struct style *style, struct sink *sink,
                               runnel_error *err)
{
    unsigned threads = pool_size(cursor_pool(cursor));
    struct printing printing = { .formatters = calloc(threads, sizeof *printing.formatters) };
    if (!printing.formatters) {
        fail_memory(err);
        return;
    }
    for (unsigned i = 0; i < threads; i++)
        formatter_init(&printing.formatters[i], style);
    const struct pipeline_def def = {
        .job_size = sizeof(struct text_job),
        .most_jobs = MIN(threads * JOBS_PER_THREAD, (unsigned)MOST_JOBS),
        .most_events = JOB_EVENTS,
        .most_pinned = JOB_PINNED_BYTES,
        .context = &printing,
        .prepare = pass_on_last_time,
        .work = format_job,
        .free_job = free_job,
    };
    struct pipeline *pipeline = pipeline_open(cursor, &def, err);
    write_jobs(pipeline, sink, err);
    pipeline_close(pipeline);
    for (unsigned i = 0; i < threads; i++)
        formatter_free(&printing.formatters[i]);
    free(printing.formatters);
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
