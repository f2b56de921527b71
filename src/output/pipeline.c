#include "output/pipeline.h"

#include <stdlib.h>

struct pipeline {
    struct pipeline_def def;
    struct cursor *cursor;
    const runnel_event *const *run; /* Taken from the cursor, and in no job yet. */
    size_t run_count;
    char *jobs; /* A ring. */
    size_t started, finished;
    runnel_error read_error;
    bool has_read_all;
};

struct pipeline *pipeline_open(struct cursor *cursor, const struct pipeline_def *def, runnel_error *err)
{
    struct pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline || !(pipeline->jobs = calloc(def->most_jobs, def->job_size))) {
        free(pipeline);
        fail_memory(err);
        return NULL;
    }
    pipeline->def = *def;
    pipeline->cursor = cursor;
    cursor_pin(cursor, true);
    return pipeline;
}

static struct pipeline_job *job_at(const struct pipeline *pipeline, size_t number)
{
    const struct pipeline_def *def = &pipeline->def;
    return (struct pipeline_job *)(pipeline->jobs + number % def->most_jobs * def->job_size);
}

static bool copy_threads(struct pipeline *pipeline, struct pipeline_job *job, size_t count)
{
    const struct event_thread *from = cursor_threads(pipeline->cursor, pipeline->run);
    runnel_thread *to = (runnel_thread *)buffer_reserve(&job->threads, count * sizeof *to);
    if (!to)
        return fail_memory(&pipeline->read_error);
    for (size_t i = 0; i < count; i++)
        to[i] = from[i].who;
    job->threads.size += count * sizeof *to;
    return true;
}

static bool move_events(struct pipeline *pipeline, struct pipeline_job *job, size_t count)
{
    const runnel_event *const *from = pipeline->run;
    runnel_event *to = (runnel_event *)buffer_reserve(&job->events, count * sizeof *to);
    if (!to || (pipeline->def.keeps_threads && !copy_threads(pipeline, job, count)))
        return fail_memory(&pipeline->read_error);
    for (size_t i = 0; i < count; i++)
        to[i] = *from[i];
    job->events.size += count * sizeof *to;
    job->count += count;
    pipeline->run += count;
    pipeline->run_count -= count;
    return true;
}

static void gather_events(struct pipeline *pipeline, struct pipeline_job *job)
{
    struct cursor *cursor = pipeline->cursor;
    const struct pipeline_def *def = &pipeline->def;
    job->count = job->events.size = job->threads.size = 0;
    while (!pipeline->has_read_all && job->count < def->most_events &&
           (cursor_pinned_bytes(cursor) < def->most_pinned || !job->count)) {
        if (!pipeline->run_count)
            pipeline->run_count = cursor_take(cursor, &pipeline->run, &pipeline->read_error);
        size_t count = MIN(pipeline->run_count, def->most_events - job->count);
        pipeline->has_read_all = !count || !move_events(pipeline, job, count);
    }
    job->chunks = cursor_take_pinned(cursor);
}

static void run_job(struct task *task, unsigned worker)
{
    struct pipeline_job *job = (struct pipeline_job *)task;
    job->pipeline->def.work(job->pipeline->def.context, job, worker);
}

static void start_job(struct pipeline *pipeline)
{
    struct pipeline_job *job = job_at(pipeline, pipeline->started++);
    job->task.run = run_job;
    job->pipeline = pipeline;
    gather_events(pipeline, job);
    if (pipeline->def.prepare)
        pipeline->def.prepare(pipeline->def.context, job);
    /* A trace of one job needs no thread. */
    if (pipeline->has_read_all && pipeline->started == 1)
        run_job(&job->task, 0);
    else
        pool_submit(cursor_pool(pipeline->cursor), &job->task);
}

static struct pipeline_job *finish_job(struct pipeline *pipeline)
{
    struct pipeline_job *job = job_at(pipeline, pipeline->finished++);
    pool_wait(cursor_pool(pipeline->cursor), &job->task);
    cursor_release(pipeline->cursor, job->chunks);
    return job;
}

static bool should_start_job(const struct pipeline *pipeline)
{
    size_t under_way = pipeline->started - pipeline->finished;
    if (pipeline->has_read_all || under_way == pipeline->def.most_jobs)
        return false;
    return !under_way ||
           !pool_is_done(cursor_pool(pipeline->cursor), &job_at(pipeline, pipeline->finished)->task);
}

struct pipeline_job *pipeline_next(struct pipeline *pipeline, runnel_error *err)
{
    /* One job starts for each that is handed back, so the workers have some while the caller uses a result.
     */
    if (!pipeline->has_read_all)
        start_job(pipeline);
    while (should_start_job(pipeline))
        start_job(pipeline);
    if (pipeline->finished < pipeline->started)
        return finish_job(pipeline);
    if (failed(&pipeline->read_error))
        fail_with(err, &pipeline->read_error);
    return NULL;
}

void pipeline_close(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    while (pipeline->finished < pipeline->started)
        finish_job(pipeline);
    cursor_pin(pipeline->cursor, false);
    for (size_t i = 0; i < pipeline->def.most_jobs; i++) {
        struct pipeline_job *job = job_at(pipeline, i);
        pipeline->def.free_job(job);
        buffer_free(&job->events);
        buffer_free(&job->threads);
    }
    free(pipeline->jobs);
    free(pipeline);
}
