/* Tables of events. The calling thread reads and merges; with more threads, it pins the events to those. */
#include "output/arrow/filler.h"
#include "output/arrow/tables.h"

#include <stdlib.h>

enum {
    JOB_CHUNK_BYTES = 16 << 20, /* A job of few, large or sparse events is sent early. */
    MOST_JOBS = 8,              /* One thread merges, and cannot keep more than a few others busy. */
    MOST_HELD_BATCHES = 8,      /* Many tables together hold no more rows than these. */
};

struct batch_job {
    struct task task;
    struct filler *fillers;
    struct buffer events;
    struct chunk *chunks; /* No later job points into them. */
    struct batches batches;
    runnel_error error;
};

struct event_tables {
    runnel_tables tables;
    struct cursor *cursor;
    struct filler *fillers; /* One for each thread. */
    unsigned filler_count;
    size_t unflushed; /* With one thread: rows since every table last ended its batch. */

    const runnel_event *const *run; /* Taken from the cursor, and in no job yet. */
    size_t run_count;
    struct batch_job jobs[MOST_JOBS]; /* A ring. */
    size_t room, started, finished;
    runnel_error read_error;
    bool has_read_all;
};

static bool advance_alone(runnel_tables *tables, runnel_error *err)
{
    struct event_tables *self = (struct event_tables *)tables;
    const runnel_event *const *run;
    size_t count = cursor_take(self->cursor, &run, &self->read_error);
    if (!count)
        return filler_flush(self->fillers, &tables->ready, err) && fail_with(err, &self->read_error);
    if (!filler_add(self->fillers, run, count, &tables->ready, err))
        return false;
    self->unflushed += count;
    if (tables->design.table_count == 1 || self->unflushed < MOST_HELD_BATCHES * tables->design.batch_rows)
        return true;
    self->unflushed = 0;
    return filler_flush(self->fillers, &tables->ready, err);
}

static void run_job(struct task *task, unsigned worker)
{
    struct batch_job *job = (struct batch_job *)task;
    struct filler *filler = &job->fillers[worker];
    const runnel_event *events = (const runnel_event *)job->events.data, *run[RUN_ROOM];
    size_t total = job->events.size / sizeof *events;
    for (size_t done = 0; done < total; done += RUN_ROOM) {
        size_t count = MIN(total - done, (size_t)RUN_ROOM);
        for (size_t i = 0; i < count; i++) {
            run[i] = &events[done + i];
            __builtin_prefetch(run[i]->packet->base + run[i]->body / 8);
        }
        if (!filler_add(filler, run, count, &job->batches, &job->error))
            break;
    }
    if (!failed(&job->error) && filler_flush(filler, &job->batches, &job->error))
        return;
    const struct design *design = filler->design;
    filler_free(filler);
    *filler = (struct filler){ .design = design };
}

static void gather_events(struct event_tables *self, struct batch_job *job)
{
    struct cursor *cursor = self->cursor;
    size_t room = self->tables.design.batch_rows;
    job->events.size = 0;
    while (room && (cursor_pinned_bytes(cursor) < JOB_CHUNK_BYTES || !job->events.size)) {
        if (!self->run_count)
            self->run_count = cursor_take(cursor, &self->run, &self->read_error);
        size_t count = MIN(self->run_count, room);
        runnel_event *to = (runnel_event *)buffer_reserve(&job->events, count * sizeof *to);
        self->has_read_all = !buffer_check(&job->events, &self->read_error) || !count;
        if (self->has_read_all)
            break;
        for (size_t i = 0; i < count; i++)
            to[i] = *self->run[i];
        job->events.size += count * sizeof *to;
        self->run += count;
        self->run_count -= count;
        room -= count;
    }
    job->chunks = cursor_take_pinned(cursor);
}

static void start_job(struct event_tables *self)
{
    struct batch_job *job = &self->jobs[self->started++ % self->room];
    job->task.run = run_job;
    job->fillers = self->fillers;
    gather_events(self, job);
    /* A trace of one job needs no thread. */
    if (self->has_read_all && self->started == 1)
        run_job(&job->task, 0);
    else
        pool_submit(cursor_pool(self->cursor), &job->task);
}

static struct batch_job *finish_job(struct event_tables *self)
{
    struct batch_job *job = &self->jobs[self->finished++ % self->room];
    pool_wait(cursor_pool(self->cursor), &job->task);
    cursor_release(self->cursor, job->chunks);
    return job;
}

static bool has_job_to_finish(struct event_tables *self)
{
    size_t under_way = self->started - self->finished;
    return self->has_read_all || under_way == self->room ||
           (under_way &&
            pool_is_done(cursor_pool(self->cursor), &self->jobs[self->finished % self->room].task));
}

static bool advance_with_threads(runnel_tables *tables, runnel_error *err)
{
    struct event_tables *self = (struct event_tables *)tables;
    while (!has_job_to_finish(self))
        start_job(self);
    if (self->finished == self->started)
        return fail_with(err, &self->read_error);
    struct batch_job *job = finish_job(self);
    const struct batches empty = tables->ready;
    tables->ready = job->batches;
    job->batches = empty;
    return !failed(&job->error) || fail_with(err, &job->error);
}

static void finish(runnel_tables *tables)
{
    struct event_tables *self = (struct event_tables *)tables;
    while (self->finished < self->started)
        finish_job(self);
    if (self->cursor)
        cursor_pin(self->cursor, false);
    for (size_t i = 0; i < self->room; i++) {
        batches_free(&self->jobs[i].batches);
        buffer_free(&self->jobs[i].events);
    }
    for (unsigned i = 0; i < self->filler_count; i++)
        filler_free(&self->fillers[i]);
    free(self->fillers);
}

static bool prepare(struct event_tables *self, runnel_error *err)
{
    struct cursor *cursor = self->cursor;
    /* The events that a started reader has in hand were not pinned. */
    unsigned threads = cursor_has_started(cursor) || trace_is_one_pass(cursor_trace(cursor))
                           ? 1
                           : pool_size(cursor_pool(cursor));
    self->fillers = calloc(threads, sizeof *self->fillers);
    if (!self->fillers)
        return fail_memory(err);
    for (; self->filler_count < threads; self->filler_count++)
        self->fillers[self->filler_count].design = &self->tables.design;
    self->room = MIN(threads + 1, (unsigned)MOST_JOBS);
    self->tables.advance = threads == 1 ? advance_alone : advance_with_threads;
    cursor_pin(cursor, threads > 1);
    return true;
}

runnel_tables *runnel_tables_open(runnel_reader *reader, const runnel_tables_opts *opts, runnel_error *err)
{
    runnel_tables_opts own;
    runnel_tables *tables = tables_new(sizeof(struct event_tables), reader, opts, &own, err);
    if (!tables)
        return NULL;
    tables->finish = finish;
    struct cursor *cursor = ((struct event_tables *)tables)->cursor = reader_cursor(reader, err);
    if (trace_hub(reader_trace(reader)))
        error_set(err, RUNNEL_UNSUPPORTED,
                  "a trace that still grows has no fixed columns; take its events one by one");
    if (!failed(err) &&
        design_add_events(&tables->design, cursor, own.flags & RUNNEL_TABLE_FOR_EACH_NAME, err) &&
        design_finish(&tables->design, &own, err) && prepare((struct event_tables *)tables, err))
        return tables;
    runnel_tables_close(tables);
    return NULL;
}
