#include "view/server/jobs.h"

#include "rt/timing.h"
#include "view/server/analyses.h"
#include "view/server/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_RUNNING_JOBS = 8, WAIT_MILLISECONDS = 500 };

/* A cancelled job is not known to the page any more, but keeps its slot until its thread has ended. */
struct job {
    int64_t id;
    const struct analysis *analysis;
    struct work work;
};

static struct view_task *task_of(struct job *job)
{
    return &job->work.request.task;
}

static void job_free(struct job *job)
{
    if (!job)
        return;
    task_free(task_of(job));
    job_table_free(&job->work.table);
    free(job);
}

void jobs_free(struct jobs *jobs)
{
    for (size_t i = 0; i < MOST_JOBS; i++)
        if (jobs->slots[i])
            task_of(jobs->slots[i])->is_cancelled = true;
    for (size_t i = 0; i < MOST_JOBS; i++)
        job_free(jobs->slots[i]);
    pthread_mutex_destroy(&jobs->lock);
}

static void run_job(void *context, runnel_error *err)
{
    struct job *job = context;
    job->analysis->run(&job->work, err);
}

static const struct analysis *find_analysis(const struct request *request, runnel_error *err)
{
    const char *kind = request_text(request, "kind");
    for (const struct analysis *analysis = analyses; kind && analysis->kind; analysis++)
        if (strcmp(analysis->kind, kind) == 0)
            return !analysis->needed || request_needs(request, analysis->needed, err) ? analysis : NULL;
    error_set(err, RUNNEL_USAGE, "\"kind\" must be one of the jobs that the status lists");
    return NULL;
}

static struct job *job_new(const struct request *request, runnel_error *err)
{
    const struct analysis *analysis = find_analysis(request, err);
    struct job *job = analysis ? calloc(1, sizeof *job) : NULL;
    if (!job) {
        fail_memory(err);
        return NULL;
    }
    job->analysis = analysis;
    job->work.request.viewer = request->viewer;
    task_of(job)->run = run_job;
    task_of(job)->context = job;
    for (size_t i = 0; i < request->parameter_count; i++)
        request_add_parameter(&job->work.request, request->parameters[i].name, request->parameters[i].value,
                              err);
    if (work_prepare(&job->work, err))
        return job;
    job_free(job);
    return NULL;
}

/* An empty slot, or else that of the oldest job that has ended; NULL if too many run. */
static struct job **find_room(struct jobs *jobs)
{
    struct job **best = NULL;
    size_t running_count = 0;
    for (struct job **slot = jobs->slots; slot < jobs->slots + MOST_JOBS; slot++) {
        if (*slot && !task_of(*slot)->has_ended) {
            running_count += !task_of(*slot)->is_cancelled;
            continue;
        }
        if (*slot && task_of(*slot)->is_cancelled) {
            job_free(*slot);
            *slot = NULL;
        }
        if (!best || (*best && (!*slot || (*slot)->id < (*best)->id)))
            best = slot;
    }
    return running_count < MOST_RUNNING_JOBS ? best : NULL;
}

void answer_new_job(struct request *request, runnel_error *err)
{
    struct jobs *jobs = request->jobs;
    struct job *job = job_new(request, err), *unused = job;
    if (!job)
        return;
    pthread_mutex_lock(&jobs->lock);
    struct job **slot = find_room(jobs);
    if (!slot) {
        (void)refuse(request, STATUS_BUSY, err, "too many jobs are running; cancel one, or wait for its end");
    } else if (task_start(task_of(job), -1, err)) {
        unused = *slot;
        *slot = job;
        job->id = ++jobs->last_id;
        json_put_i64(&request->json, "id", job->id);
    }
    pthread_mutex_unlock(&jobs->lock);
    job_free(unused);
}

/* The caller holds the lock. NULL with `err` set. */
static struct job *find_job(struct request *request, runnel_error *err)
{
    const int64_t id = request_number(request, "id", 0, INT64_MAX, 0, err);
    for (size_t i = 0; i < MOST_JOBS && !failed(err); i++) {
        struct job *job = request->jobs->slots[i];
        if (job && job->id == id && !task_of(job)->is_cancelled)
            return job;
    }
    (void)refuse(request, STATUS_NOT_FOUND, err, "there is no job %" PRId64, id);
    return NULL;
}

static void put_job(struct json_writer *w, struct job *job)
{
    const struct view_task *task = task_of(job);
    const bool has_ended = task->has_ended;
    const runnel_error *error = has_ended ? &task->error : &(runnel_error){ 0 };
    const int permille = has_ended ? 1000 : job->work.permille;
    json_put_i64(w, "id", job->id);
    json_put_text(w, "state", failed(error) ? "failed" : has_ended ? "done" : "running");
    json_put_error(w, "error", error);
    json_put_real(w, "progress", permille < 0 ? NAN : permille / 1000.0);
    json_open_array(w, "warnings", JSON_ONE_LINE);
    for (size_t i = 0; has_ended && i < task->warning_count; i++)
        json_put_text(w, NULL, task->warnings[i]);
    json_close_array(w);
    if (has_ended && !failed(error))
        job_table_put(&job->work.table, w);
}

void answer_job(struct request *request, runnel_error *err)
{
    const uint64_t deadline = monotonic_now() + WAIT_MILLISECONDS * MILLISECOND;
    for (bool waits = true; waits && !failed(err);) {
        pthread_mutex_lock(&request->jobs->lock);
        struct job *job = find_job(request, err);
        waits = job && !task_of(job)->has_ended && monotonic_now() < deadline;
        if (job && !waits)
            put_job(&request->json, job);
        pthread_mutex_unlock(&request->jobs->lock);
        if (waits)
            task_pause(&request->task, err);
    }
}

void answer_cancel_job(struct request *request, runnel_error *err)
{
    pthread_mutex_lock(&request->jobs->lock);
    struct job *job = find_job(request, err);
    if (job)
        task_of(job)->is_cancelled = true;
    pthread_mutex_unlock(&request->jobs->lock);
}
