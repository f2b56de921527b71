/* Work on events in parallel, with results in order. The calling thread reads and merges, and cuts the events
 * into jobs for the cursor's pool. The memory that they point into stays pinned until their job is done. */
#ifndef OUTPUT_PIPELINE_H
#define OUTPUT_PIPELINE_H

#include "trace/cursor.h"

/* The first member of the user's own job, whose other members start zeroed and stay from use to use. */
struct pipeline_job {
    struct task task;
    const struct pipeline *pipeline;
    struct buffer events, threads;
    size_t count;
    struct chunk *chunks; /* No later job points into them. */
    runnel_error error;
};

struct pipeline_def {
    size_t job_size;    /* Of the user's structure. */
    size_t most_jobs;   /* Under way at once. */
    size_t most_events; /* In one job. */
    size_t most_pinned; /* Bytes. A job of few, large or sparse events is sent early. */
    bool keeps_threads; /* The cursor follows threads, and each event takes a copy of its own along. */

    void *context;
    /* On the calling thread, for each job in order, before its work. May be NULL. */
    void (*prepare)(void *context, struct pipeline_job *job);
    /* On any thread. `worker` is below the size of the pool. */
    void (*work)(void *context, struct pipeline_job *job, unsigned worker);
    /* Frees what the user's members hold. */
    void (*free_job)(struct pipeline_job *job);
};

struct pipeline;

/* The cursor must have given no event, and is used for nothing else until the pipeline is closed. */
struct pipeline *pipeline_open(struct cursor *cursor, const struct pipeline_def *def, runnel_error *err);

/* The next job, done; it may have failed. It lasts until the next call. NULL at the end, with `err` set if
 * the reading failed after the events of the earlier jobs. */
struct pipeline_job *pipeline_next(struct pipeline *pipeline, runnel_error *err);

/* Waits for the jobs that are under way, and drops their results. It may be NULL. */
void pipeline_close(struct pipeline *pipeline);

static inline const runnel_event *pipeline_job_events(const struct pipeline_job *job)
{
    return (const runnel_event *)job->events.data;
}

/* One for each event; NULL unless the pipeline keeps threads. */
static inline const runnel_thread *pipeline_job_threads(const struct pipeline_job *job)
{
    return (const runnel_thread *)job->threads.data;
}

#endif
