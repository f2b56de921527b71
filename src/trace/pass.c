#include "trace/pass.h"

#include "system/replay.h"
#include "trace/trace_private.h"

#include <inttypes.h>
#include <stdlib.h>

struct watcher {
    struct observer observer;
    bool has_finished;
};

struct host_range {
    struct traced_time time;
    const struct cut *cut;
    bool is_known;
};

struct pass {
    struct cursor *cursor;
    struct query query;
    struct pass_opts opts;
    struct arena arena;
    struct watcher *watchers;
    size_t watcher_count;
    struct array host_ranges;
    struct traced_time range; /* Of all hosts together. */
    uint64_t left;       /* Only selected events count towards the limit, so the cursor cannot apply it. */
    int64_t range_pause; /* Just after the range, if events are in order there; else INT64_MAX. */
    bool has_started, is_past_range, is_abandoned, has_history;
    uint64_t untimed_count;
};

static enum class_use use_of(void *context, const struct event_class *cls)
{
    const struct pass *pass = context;
    enum class_use use = pass->query.limit == UINT64_MAX ? USE_NEVER : USE_IN_RANGE;
    for (size_t i = 0; i < pass->watcher_count; i++) {
        const struct observer *observer = &pass->watchers[i].observer;
        enum class_use own = observer->use_of ? observer->use_of(observer->context, cls) : USE_NEVER;
        use = MAX(use, own);
    }
    return use;
}

struct pass *pass_open(struct trace *trace, const struct query *query, const struct pass_opts *opts,
                       runnel_error *err)
{
    struct pass *pass = failed(err) ? NULL : calloc(1, sizeof *pass);
    if (!pass) {
        fail_memory(err);
        return NULL;
    }
    *pass = (struct pass){ .query = *query,
                           .opts = opts ? *opts : (struct pass_opts){ 0 },
                           .left = query->limit };
    struct query unlimited = *query;
    unlimited.limit = UINT64_MAX;
    const struct cursor_opts cursor_opts = {
        .classes = { use_of, pass },
        .follows_threads = true,
        .gives_unselected = true,
        .reads_past_end = true,
        .reads_ahead = true,
        .is_silent = pass->opts.is_silent,
        .names = pass->opts.names,
        .checkpoint = pass->opts.checkpoint,
    };
    pass->range = (struct traced_time){ time_clamp(query->range.begin), time_clamp(query->range.end) };
    pass->cursor = cursor_open(trace, &unlimited, &cursor_opts, err);
    if (pass->cursor)
        return pass;
    free(pass);
    return NULL;
}

void pass_close(struct pass *pass)
{
    if (!pass)
        return;
    cursor_close(pass->cursor);
    array_free(&pass->host_ranges);
    arena_free(&pass->arena);
    free(pass);
}

bool pass_add(struct pass *pass, const struct observer *observer, runnel_error *err)
{
    if (failed(err))
        return false;
    if (observer->needs_history)
        cursor_read_from_start(pass->cursor);
    return ARENA_PUSH(&pass->arena, pass->watchers, pass->watcher_count,
                      (struct watcher){ .observer = *observer }, err);
}

void pass_drop(struct pass *pass, const void *context)
{
    for (size_t i = 0; i < pass->watcher_count; i++)
        pass->watchers[i].has_finished |= pass->watchers[i].observer.context == context;
}

static void add_folder_range(struct pass *pass, const struct trace_folder *folder, runnel_error *err)
{
    const struct model_facts *model = conventions_model(&pass_system(pass)->conventions, folder->model, err);
    struct host_range *range =
        model ? ARRAY_AT(&pass->host_ranges, struct host_range, (size_t)model->host->index) : NULL;
    if (!range) {
        fail_memory(err);
        return;
    }
    const struct time_range selected = cursor_range(pass->cursor, folder);
    const struct cut *cut = folder->cut;
    struct traced_time own = { MAX(time_clamp(selected.begin), cut ? cut->begin : INT64_MIN),
                               MIN(time_clamp(selected.end), cut ? cut->end : INT64_MAX) };
    if (range->is_known)
        own = (struct traced_time){ MIN(own.begin, range->time.begin), MAX(own.end, range->time.end) };
    *range = (struct host_range){ own, !range->is_known || range->cut == cut ? cut : NULL, true };
}

static void load_checkpoint(struct pass *pass, const struct checkpoint *checkpoint, runnel_error *err)
{
    for (size_t i = 0; i < pass->watcher_count && !failed(err); i++)
        if (pass->watchers[i].observer.load)
            pass->watchers[i].observer.load(pass->watchers[i].observer.context, checkpoint, err);
}

static void load_cuts(struct pass *pass, const struct catalog *catalog, runnel_error *err)
{
    bool lacks_state = false;
    for (size_t i = 0; i < catalog->cut_count; i++) {
        const struct cut *cut = catalog->cuts[i];
        if (cut->is_usable)
            load_checkpoint(pass, &cut->state, err);
        lacks_state |= !cut->is_usable && (cut->begin != INT64_MIN || cut_selects_threads(cut));
    }
    if (lacks_state)
        pass_doubt(
            pass,
            "what went before this cut is not known, so some threads and open spans may be missing; that "
            "takes one cut of a finished trace, read without other traces of its host");
}

static bool start(struct pass *pass, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(pass_trace(pass));
    pass->has_started = true;
    for (size_t i = 0; i < catalog->folder_count && !trace_hub(pass_trace(pass)) && !failed(err); i++)
        add_folder_range(pass, catalog->folders[i], err);
    if (!cursor_start(pass->cursor, err))
        return false;
    bool stops_at_end = pass->range.end != INT64_MAX && cursor_is_in_order(pass->cursor);
    pass->range_pause = stops_at_end ? pass->range.end + 1 : INT64_MAX;
    cursor_pause_at(pass->cursor, pass->range_pause);
    if (pass->opts.checkpoint)
        load_checkpoint(pass, pass->opts.checkpoint, err);
    else
        load_cuts(pass, catalog, err);
    return !failed(err);
}

/* Returns how many events of the run come up to the last that the limit allows. */
static size_t apply_limit(struct pass *pass, const struct event_run *run)
{
    size_t count = 0;
    for (; count < run->count && pass->left; count++)
        pass->left -= run->threads[count].is_selected && run->threads[count].is_in_range;
    if (!pass->left && count && event_has_real_time(run->events[count - 1]))
        pass->range.end = run->events[count - 1]->time;
    return count;
}

/* ftrace's events name only threads, so a process is known just by the thread that began its program. */
static void doubt_processes(struct pass *pass)
{
    const struct threads *threads = &pass_system(pass)->threads;
    size_t count = 0;
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *thread = threads->list[i];
        count += !thread->process && thread->begin != TIME_NONE && thread->left_cpu && !thread->is_hidden;
    }
    if (count)
        pass_doubt(pass,
                   "the trace does not tell the process of %zu thread%s that began in it; select such "
                   "threads by their tids",
                   count, plural(count));
}

/* Returns whether some observer goes on. */
static bool finish_observers(struct pass *pass, bool is_at_end, runnel_error *err)
{
    bool goes_on = false;
    for (size_t i = 0; i < pass->watcher_count && !failed(err); i++) {
        struct watcher *watcher = &pass->watchers[i];
        const struct observer *observer = &watcher->observer;
        if (watcher->has_finished)
            continue;
        watcher->has_finished =
            is_at_end || !observer->wants_more || !observer->wants_more(observer->context);
        goes_on |= !watcher->has_finished;
        if (watcher->has_finished && observer->finish)
            observer->finish(observer->context, err);
    }
    if (!goes_on && pass->query.pids.is_limited && !trace_catalog(pass_trace(pass))->cut_count)
        doubt_processes(pass);
    if (!goes_on && pass->untimed_count)
        pass_doubt(pass,
                   "%" PRIu64 " event%s left out, for having no time or one that does not fit in 64 bits",
                   pass->untimed_count, pass->untimed_count == 1 ? " was" : "s were");
    pass->untimed_count = goes_on ? pass->untimed_count : 0;
    return trace_check_notices(pass_trace(pass), err) && goes_on;
}

/* False if there was no event to show: at the end, at a pause, or with `err` set. */
static bool show_run(struct pass *pass, runnel_error *err)
{
    struct event_run run = { 0 };
    cursor_bound_runs(pass->cursor, pass->left);
    run.count = pass->left ? cursor_take(pass->cursor, &run.events, err) : 0;
    if (!run.count)
        return false;
    run.threads = cursor_threads(pass->cursor, run.events);
    if (pass->query.limit != UINT64_MAX)
        run.count = apply_limit(pass, &run);
    for (size_t i = 0; i < pass->watcher_count && !failed(err); i++)
        if (pass->watchers[i].observer.take && !pass->watchers[i].has_finished)
            pass->watchers[i].observer.take(pass->watchers[i].observer.context, &run, err);
    return !failed(err);
}

bool pass_step(struct pass *pass, runnel_error *err)
{
    if (failed(err) || pass->is_abandoned || (!pass->has_started && !start(pass, err)))
        return false;
    if (show_run(pass, err))
        return !pass->is_past_range || finish_observers(pass, false, err);
    bool is_at_end = !pass->left || !cursor_is_paused(pass->cursor);
    pass->is_past_range = true;
    replay_until(pass_system(pass), pass->range.end, err);
    threads_forget_renamings(&pass_system(pass)->threads);
    cursor_pause_at(pass->cursor, INT64_MAX);
    return finish_observers(pass, is_at_end, err);
}

bool pass_run(struct pass *pass, runnel_error *err)
{
    while (pass_step(pass, err))
        continue;
    return !failed(err);
}

static bool save_observers(struct pass *pass, enum save_moment moment, struct buffer *out, runnel_error *err)
{
    for (size_t i = 0; i < pass->watcher_count && !failed(err); i++)
        if (pass->watchers[i].observer.save)
            pass->watchers[i].observer.save(pass->watchers[i].observer.context, moment, out, err);
    return !failed(err);
}

bool pass_save_at(struct pass *pass, int64_t time, const struct cut *cut, struct buffer *out,
                  runnel_error *err)
{
    if (failed(err) || (!pass->has_started && !start(pass, err)))
        return false;
    cursor_pause_at(pass->cursor, MIN(time, pass->range_pause));
    while (time != INT64_MIN && show_run(pass, err))
        continue;
    cursor_pause_at(pass->cursor, pass->range_pause);
    if (time != INT64_MIN)
        replay_until(pass_system(pass), time - 1, err);
    system_choose_saved(pass_system(pass), cut);
    return system_save(pass_system(pass), time, out, err) && save_observers(pass, SAVE_STATE, out, err) &&
           (cut || system_save_times(pass_system(pass), out, err));
}

bool pass_save_summary(struct pass *pass, const struct cut *cut, struct buffer *out, runnel_error *err)
{
    system_choose_saved(pass_system(pass), cut);
    return system_save_times(pass_system(pass), out, err) && replay_save(pass_system(pass), out, err) &&
           save_observers(pass, SAVE_SUMMARY, out, err);
}

void pass_stop(struct pass *pass)
{
    pass->left = 0;
}

void pass_learn_order(struct pass *pass)
{
    cursor_learn_order(pass->cursor);
}

bool pass_is_in_order(const struct pass *pass)
{
    return cursor_is_in_order(pass->cursor);
}

int64_t pass_end(const struct pass *pass)
{
    return pass->range.end;
}

void pass_abandon(struct pass *pass)
{
    pass->is_abandoned = true;
}

struct trace *pass_trace(const struct pass *pass)
{
    return cursor_trace(pass->cursor);
}

const struct query *pass_query(const struct pass *pass)
{
    return &pass->query;
}

struct system *pass_system(const struct pass *pass)
{
    return cursor_system(pass->cursor);
}

bool pass_has_history(const struct pass *pass)
{
    return pass->range.begin == INT64_MIN || pass->opts.checkpoint || cursor_reads_from_start(pass->cursor);
}

static const struct host_range *range_of_host(const struct pass *pass, const struct host *host)
{
    const struct host_range *ranges = pass->host_ranges.items;
    size_t index = (size_t)host->index;
    return index < pass->host_ranges.capacity && ranges[index].is_known ? &ranges[index] : NULL;
}

struct traced_time pass_range(const struct pass *pass, const struct host *host)
{
    const struct host_range *own = range_of_host(pass, host);
    if (!own && pass->host_ranges.capacity)
        return (struct traced_time){ INT64_MAX, INT64_MIN };
    return own ? (struct traced_time){ own->time.begin, MIN(own->time.end, pass->range.end) } : pass->range;
}

struct traced_time pass_clip(const struct pass *pass, const struct host *host, struct traced_time traced)
{
    const struct traced_time range = pass_range(pass, host);
    return (struct traced_time){ MAX(traced.begin, range.begin), MIN(traced.end, range.end) };
}

const struct cut *pass_cut(const struct pass *pass, const struct host *host)
{
    const struct host_range *own = range_of_host(pass, host);
    return own ? own->cut : NULL;
}

bool pass_selects_thread(struct pass *pass, const runnel_thread *thread, runnel_error *err)
{
    return cursor_selects_thread(pass->cursor, thread, err);
}

void pass_doubt(struct pass *pass, const char *format, ...)
{
    runnel_error doubt = { 0 };
    va_list args;
    va_start(args, format);
    error_vset(&doubt, RUNNEL_INVALID, format, args);
    va_end(args);
    if (!pass->opts.is_silent)
        trace_doubt(pass_trace(pass), "%s", doubt.message);
}

void pass_count_untimed(struct pass *pass)
{
    pass->untimed_count++;
}
