#include "view/server/source.h"

#include "trace/seek_table.h"

#include <stdlib.h>

static struct snapshot *snapshot_new(struct trace *trace, const struct query *query, runnel_error *err)
{
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (snapshot)
        *snapshot = (struct snapshot){ trace, *query, .user_count = 1 };
    else
        fail_memory(err);
    return snapshot;
}

bool source_begin(struct view_source *source, struct trace *trace, const struct query *query,
                  runnel_error *err)
{
    pthread_mutex_init(&source->lock, NULL);
    source->grows = source->open_copy != NULL;
    source->latest = source->grows ? NULL : snapshot_new(trace, query, err);
    return !failed(err);
}

/* A real opening or a request meets any failure again. */
static void prepare(void *context, runnel_error *err)
{
    struct view_source *source = context;
    struct trace *trace = source->latest->trace;
    const atomic_bool *is_cancelled = &source->preparation.is_cancelled;
    if (source->is_provisional && !trace_confirm_layouts(trace, is_cancelled, err)) {
        source->must_reopen = !*is_cancelled;
        return;
    }
    source->is_provisional = false;
    trace_prepare_seeking(trace, is_cancelled, err);
}

bool source_prepare(struct view_source *source, bool has_cached_index, runnel_error *err)
{
    if (source->open_copy)
        return !failed(err);
    source->is_provisional = !has_cached_index && trace_layouts(source->latest->trace)->skipped_count;
    source->preparation.run = prepare;
    source->preparation.context = source;
    return task_start(&source->preparation, -1, err);
}

void source_free(struct view_source *source)
{
    task_free(&source->preparation);
    source_release(source, source->latest);
    pthread_mutex_destroy(&source->lock);
}

static bool task_goes_on(void *context, uint64_t done, uint64_t total)
{
    (void)context, (void)done, (void)total;
    return !task_current() || !task_current()->is_cancelled;
}

static struct snapshot *open_snapshot(const struct view_source *source, runnel_error *err)
{
    runnel_reader *copy = source->open_copy(source->context, err);
    if (!copy)
        return NULL;
    const struct query query = reader_query(copy);
    struct snapshot *snapshot = snapshot_new(reader_trace(copy), &query, err);
    if (!snapshot) {
        runnel_reader_close(copy);
        return NULL;
    }
    snapshot->copy = copy;
    trace_watch(snapshot->trace, task_goes_on, NULL, NULL);
    return snapshot;
}

static void renew(struct view_source *source, bool grows)
{
    runnel_error error = { 0 };
    struct snapshot *snapshot = open_snapshot(source, &error);
    pthread_mutex_lock(&source->lock);
    struct snapshot *old = source->latest;
    source->latest = snapshot;
    source->error = error;
    source->grows = grows;
    source->serial++;
    pthread_mutex_unlock(&source->lock);
    source_release(source, old);
}

void source_serve(struct view_source *source)
{
    if (source->is_wanted && atomic_exchange(&source->is_wanted, false))
        renew(source, true);
}

void source_finish(struct view_source *source)
{
    if (source->open_copy)
        renew(source, false);
}

struct snapshot *source_acquire(struct view_source *source, runnel_error *err)
{
    while (!source->open_copy && (!source->preparation.has_ended || source->is_provisional) &&
           task_pause(task_current(), err))
        continue;
    pthread_mutex_lock(&source->lock);
    const uint64_t serial = source->serial;
    source->is_wanted = source->grows;
    while (source->grows && source->serial == serial && !failed(err)) {
        pthread_mutex_unlock(&source->lock);
        task_pause(task_current(), err);
        pthread_mutex_lock(&source->lock);
    }
    struct snapshot *snapshot = failed(err) ? NULL : source->latest;
    if (snapshot)
        snapshot->user_count++;
    else
        fail_with(err, &source->error);
    pthread_mutex_unlock(&source->lock);
    return snapshot;
}

void source_release(struct view_source *source, struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    pthread_mutex_lock(&source->lock);
    bool is_last = --snapshot->user_count == 0;
    pthread_mutex_unlock(&source->lock);
    if (!is_last)
        return;
    runnel_reader_close(snapshot->copy);
    free(snapshot);
}
