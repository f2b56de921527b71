/* Tables of events. The calling thread reads and merges; with more threads, those fill the columns. */
#include "output/arrow/filler.h"
#include "output/arrow/tables.h"
#include "output/pipeline.h"
#include "system/own_threads.h"

#include <stdlib.h>

enum {
    JOB_PINNED_BYTES = 16 << 20,
    MOST_JOBS = 8,         /* One thread merges, and cannot keep more than a few others busy. */
    MOST_HELD_BATCHES = 8, /* Many tables together hold no more rows than these. */
};

struct batch_job {
    struct pipeline_job job;
    struct batches batches;
};

struct table_worker {
    struct filler filler;
    struct own_threads *own_threads; /* NULL until it is needed. */
};

struct event_tables {
    runnel_tables tables;
    struct cursor *cursor;
    bool finds_threads, follows_threads; /* At most one: the workers find them, or the cursor follows them. */
    struct table_worker *workers;        /* One for each thread. */
    unsigned worker_count;
    size_t unflushed;          /* With one thread: rows since every table last ended its batch. */
    struct pipeline *pipeline; /* With more. */
};

/* `threads` has been filled if the cursor follows threads. */
static bool add_run(const struct event_tables *self, struct table_worker *worker,
                    const runnel_event *const *run, const runnel_thread **threads, size_t count,
                    struct batches *done, runnel_error *err)
{
    if (self->finds_threads && !worker->own_threads)
        worker->own_threads = own_threads_new(trace_catalog(cursor_trace(self->cursor)),
                                              &cursor_query(self->cursor)->rules, RUN_ROOM, err);
    if (self->finds_threads &&
        (failed(err) || !own_threads_find(worker->own_threads, run, count, threads, err)))
        return false;
    return filler_add(&worker->filler, run, self->finds_threads || self->follows_threads ? threads : NULL,
                      count, done, err);
}

static bool advance_alone(runnel_tables *tables, runnel_error *err)
{
    struct event_tables *self = (struct event_tables *)tables;
    struct filler *filler = &self->workers->filler;
    runnel_error read_error;
    read_error.code = RUNNEL_OK;
    const runnel_event *const *run;
    size_t count = cursor_take(self->cursor, &run, &read_error);
    if (!count)
        return filler_flush(filler, &tables->ready, err) && failed(&read_error) &&
               fail_with(err, &read_error);
    const struct event_thread *followed = self->follows_threads ? cursor_threads(self->cursor, run) : NULL;
    const runnel_thread *threads[RUN_ROOM];
    for (size_t i = 0; followed && i < count; i++)
        threads[i] = &followed[i].who;
    if (!add_run(self, self->workers, run, threads, count, &tables->ready, err))
        return false;
    self->unflushed += count;
    if (tables->design.table_count == 1 || self->unflushed < MOST_HELD_BATCHES * tables->design.batch_rows)
        return true;
    self->unflushed = 0;
    return filler_flush(filler, &tables->ready, err);
}

static void fill_job(void *context, struct pipeline_job *job, unsigned worker)
{
    const struct event_tables *self = context;
    struct filler *filler = &self->workers[worker].filler;
    struct batches *batches = &((struct batch_job *)job)->batches;
    const runnel_event *events = pipeline_job_events(job), *run[RUN_ROOM];
    const runnel_thread *kept = pipeline_job_threads(job), *threads[RUN_ROOM];
    for (size_t done = 0; done < job->count; done += RUN_ROOM) {
        size_t count = MIN(job->count - done, (size_t)RUN_ROOM);
        for (size_t i = 0; i < count; i++) {
            run[i] = &events[done + i];
            __builtin_prefetch(run[i]->packet->base + run[i]->body / 8);
        }
        for (size_t i = 0; kept && i < count; i++)
            threads[i] = &kept[done + i];
        if (!add_run(self, &self->workers[worker], run, threads, count, batches, &job->error))
            break;
    }
    if (!failed(&job->error) && filler_flush(filler, batches, &job->error))
        return;
    const struct design *design = filler->design;
    filler_free(filler);
    *filler = (struct filler){ .design = design };
}

static void free_job(struct pipeline_job *job)
{
    batches_free(&((struct batch_job *)job)->batches);
}

static bool advance_with_threads(runnel_tables *tables, runnel_error *err)
{
    struct pipeline_job *job = pipeline_next(((struct event_tables *)tables)->pipeline, err);
    if (!job)
        return false;
    struct batches *filled = &((struct batch_job *)job)->batches;
    const struct batches empty = tables->ready;
    tables->ready = *filled;
    *filled = empty;
    return !failed(&job->error) || fail_with(err, &job->error);
}

static void finish(runnel_tables *tables)
{
    struct event_tables *self = (struct event_tables *)tables;
    pipeline_close(self->pipeline);
    for (unsigned i = 0; i < self->worker_count; i++) {
        filler_free(&self->workers[i].filler);
        own_threads_free(self->workers[i].own_threads);
    }
    free(self->workers);
}

/* Following threads costs more than finding them, and falls on the one thread that merges. */
static bool open_cursor(struct event_tables *self, runnel_error *err)
{
    runnel_reader *reader = self->tables.reader;
    const struct query query = reader_query(reader);
    if (design_shows_threads(&self->tables.design)) {
        self->finds_threads =
            !reader_tracks_threads(reader) &&
            events_hold_their_threads(trace_catalog(reader_trace(reader)), &query.rules, err);
        self->follows_threads = !self->finds_threads;
    }
    if (self->follows_threads && !reader_tracks_threads(reader))
        runnel_reader_track_threads(reader, err);
    return (self->cursor = reader_cursor(reader, err)) != NULL;
}

static bool prepare(struct event_tables *self, runnel_error *err)
{
    struct cursor *cursor = self->cursor;
    /* The events that a started reader has in hand were not pinned. */
    unsigned threads = cursor_has_started(cursor) || trace_is_one_pass(cursor_trace(cursor))
                           ? 1
                           : pool_size(cursor_pool(cursor));
    self->workers = calloc(threads, sizeof *self->workers);
    if (!self->workers)
        return fail_memory(err);
    for (; self->worker_count < threads; self->worker_count++)
        self->workers[self->worker_count].filler.design = &self->tables.design;
    self->tables.advance = threads == 1 ? advance_alone : advance_with_threads;
    const struct pipeline_def def = {
        .job_size = sizeof(struct batch_job),
        .most_jobs = MIN(threads + 1, (unsigned)MOST_JOBS),
        .most_events = self->tables.design.batch_rows,
        .most_pinned = JOB_PINNED_BYTES,
        .keeps_threads = self->follows_threads,
        .context = self,
        .work = fill_job,
        .free_job = free_job,
    };
    return threads == 1 || (self->pipeline = pipeline_open(cursor, &def, err)) != NULL;
}

runnel_tables *runnel_tables_open(runnel_reader *reader, const runnel_tables_opts *opts, runnel_error *err)
{
    runnel_tables_opts own;
    runnel_tables *tables = tables_new(sizeof(struct event_tables), reader, opts, &own, err);
    if (!tables)
        return NULL;
    tables->finish = finish;
    struct design *design = &tables->design;
    const struct catalog *catalog = trace_catalog(reader_trace(reader));
    const struct query query = reader_query(reader);
    if (trace_hub(reader_trace(reader)))
        error_set(err, RUNNEL_UNSUPPORTED,
                  "a trace that still grows has no fixed columns; take its events one by one");
    bool can_tell_threads = reader_tracks_threads(reader) || !reader_has_started(reader);
    if (!failed(err) &&
        design_add_events(design, catalog, &query, own.flags & RUNNEL_TABLE_FOR_EACH_NAME, err) &&
        (!can_tell_threads || design_add_threads(design, catalog, err)) && design_finish(design, &own, err) &&
        open_cursor((struct event_tables *)tables, err) && prepare((struct event_tables *)tables, err))
        return tables;
    runnel_tables_close(tables);
    return NULL;
}
