#include "view/server/viewer.h"

#include "rt/timing.h"
#include "trace/resume.h"

void viewer_take_notice(void *context, const runnel_notice *notice)
{
    struct viewer *viewer = context;
    struct view_task *task = task_current();
    /* The indexer meets the same losses as a task does. Only a doubt is about the task's own answer. */
    if (task) {
        if (notice->kind == RUNNEL_NOTICE_DOUBT)
            task_warn(task, notice->report.message);
        return;
    }
    notice_relay_take(&viewer->notices, notice);
}

static bool reading_goes_on(void *context, uint64_t done, uint64_t total)
{
    struct viewer *viewer = context;
    (void)done, (void)total;
    if (task_current())
        return !task_current()->is_cancelled;
    source_serve(&viewer->source);
    return !viewer_must_stop(viewer);
}

static bool find_checkpoint(void *index, const struct query *query, struct checkpoint *checkpoint,
                            struct buffer *bytes)
{
    runnel_error error = { 0 };
    return index_find_checkpoint(index, time_clamp(query->range.begin), checkpoint, bytes, &error);
}

bool viewer_open(struct viewer *viewer, struct trace *trace, const struct query *query, runnel_error *err)
{
    if (failed(err))
        return false;
    const struct index_request request = { .trace = trace,
                                           .query = query,
                                           .avoids_cache = viewer->avoids_cache,
                                           .is_provisional = &viewer->source.is_provisional };
    struct view_index *index = NULL;
    trace_repeat_notices(trace);
    trace_watch(trace, reading_goes_on, viewer, NULL);
    if (!source_begin(&viewer->source, trace, query, err) ||
        !(index = notice_relay_open_index(&viewer->notices, &request, err)) ||
        !source_prepare(&viewer->source, index_get_path(index) != NULL, err)) {
        source_free(&viewer->source);
        index_close(index);
        return false;
    }
    trace_set_checkpoint_finder(trace, find_checkpoint, index);
    viewer->index = index;
    return true;
}

void viewer_build(struct viewer *viewer)
{
    index_build(viewer->index, &viewer->error);
    source_finish(&viewer->source);
    viewer->is_live = false;
    while (viewer->source.is_provisional && !viewer_must_stop(viewer))
        pause_for(10 * MILLISECOND);
    viewer->has_ended = !viewer->source.must_reopen;
}

bool viewer_must_stop(const struct viewer *viewer)
{
    return *viewer->stop_signal || viewer->source.must_reopen;
}

void viewer_free(struct viewer *viewer)
{
    if (viewer->index)
        source_free(&viewer->source);
    index_close(viewer->index);
    notice_relay_free(&viewer->notices);
}

struct index_status viewer_status(const struct viewer *viewer)
{
    struct index_status status = { .begin = TIME_NONE, .end = TIME_NONE, .frontier = TIME_NONE };
    if (viewer->index)
        index_get_status(viewer->index, &status);
    return status;
}

struct query viewer_query(const struct viewer *viewer, const struct snapshot *snapshot, int64_t begin,
                          int64_t end)
{
    const struct index_status status = viewer_status(viewer);
    const int64_t indexed_end = status.is_complete ? status.end : status.frontier;
    struct query query = snapshot->query;
    /* A limit counts from the start of the user's selection, so in a part of that it has to be a time. */
    if (query.limit != UINT64_MAX && indexed_end != TIME_NONE) {
        query.limit = UINT64_MAX;
        end = MIN(end, indexed_end);
    }
    query.range = range_intersect(query.range, range_between(begin, end));
    return query;
}
