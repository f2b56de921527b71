#include "trace/cursor_private.h"

#include "system/replay.h"
#include "trace/live_private.h"

#include <stdlib.h>

static bool is_outside(const struct time_range *range, const runnel_notice *notice)
{
    bool has_times = notice->begin != RUNNEL_NO_TIME && notice->end != RUNNEL_NO_TIME;
    return has_times && notice->begin <= notice->end &&
           (wide_less(wide_from_i64(notice->end), range->begin) ||
            wide_less(range->end, wide_from_i64(notice->begin)));
}

static void take_notice(void *context, const runnel_notice *notice)
{
    struct cursor *cursor = context;
    const struct time_range sought = { cursor->seek_time, WIDE_MAX };
    cursor->recent_notices |= 1U << notice->kind;
    if (cursor->opts.is_silent || failed(&cursor->failure) || is_outside(&cursor->query.range, notice) ||
        is_outside(&sought, notice))
        return;
    trace_notify(cursor->trace, notice);
    if (notice->severity == RUNNEL_ERROR && (cursor->trace->flags & RUNNEL_STRICT))
        cursor->failure = notice->report;
}

struct cursor *cursor_new(struct trace *trace, runnel_error *err)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        fail_memory(err);
        return NULL;
    }
    cursor->trace = trace;
    cursor->query = QUERY_ALL;
    cursor->seek_time = WIDE_MIN;
    cursor->filter.query = &cursor->query;
    cursor->reading.settings = trace->settings;
    cursor->reading.sink = (struct notice_sink){ take_notice, cursor, trace->flags & RUNNEL_VALIDATE };
    cursor->reading.walker.decoder.is_strict = trace->flags & RUNNEL_VALIDATE;
    cursor->reading.pool = pool_new(trace->threads, err);
    if (cursor->reading.pool)
        return cursor;
    free(cursor);
    return NULL;
}

/* Frees what belongs to its query. */
static void forget_query(struct cursor *cursor)
{
    class_filter_free(&cursor->filter);
    cursor->filter = (struct class_filter){ .query = &cursor->query };
    system_free(cursor->system);
    cursor->system = NULL;
    name_pool_free(&cursor->names);
    free(cursor->threads);
    cursor->threads = NULL;
    buffer_free(&cursor->checkpoint_bytes);
    cursor->query = QUERY_ALL;
    cursor->opts = (struct cursor_opts){ 0 };
    cursor->seek_time = WIDE_MIN;
}

void cursor_free(struct cursor *cursor)
{
    if (!cursor)
        return;
    struct pool *pool = cursor->reading.pool;
    live_close(cursor);
    lanes_close(cursor);
    lanes_free_layouts(cursor);
    forget_query(cursor);
    read_context_free(&cursor->reading);
    pool_free(pool);
    free(cursor);
}

/* Puts a cursor, which may be NULL, in the trace's keeping, and returns the one that was there. */
static struct cursor *swap_idle(struct trace *trace, struct cursor *cursor)
{
    pthread_mutex_lock(&trace->lock);
    struct cursor *idle = trace->idle_cursor;
    trace->idle_cursor = cursor;
    pthread_mutex_unlock(&trace->lock);
    return idle;
}

void cursor_close(struct cursor *cursor)
{
    if (!cursor)
        return;
    if (!trace_is_one_pass(cursor->trace)) {
        lanes_close(cursor);
        cursor->has_started = cursor->is_merging = false;
        cursor->failure = (runnel_error){ 0 };
    }
    forget_query(cursor);
    cursor_free(swap_idle(cursor->trace, cursor));
}

static bool filters_need_threads(struct cursor *cursor, runnel_error *err)
{
    unsigned parts = 0;
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        parts |= filter_thread_parts(cursor->query.filters[kind]);
    if (!parts || cursor->live)
        return parts != 0;
    struct conventions conventions = conventions_of(&cursor->trace->catalog, &cursor->query.rules);
    bool is_plain = true;
    for (enum thread_part part = 0; part < PART_COUNT && is_plain; part++)
        is_plain = !(parts & 1U << part) || conventions_part_is_plain(&conventions, part, err);
    conventions_free(&conventions);
    return !is_plain;
}

static bool set_query(struct cursor *cursor, const struct query *query, const struct cursor_opts *opts,
                      runnel_error *err)
{
    cursor->query = *query;
    cursor->opts = opts ? *opts : (struct cursor_opts){ 0 };
    cursor->reading.settings.kibibytes_read =
        cursor->opts.is_silent ? NULL : cursor->trace->settings.kibibytes_read;
    cursor->taken = cursor->run_count = cursor->put_back_count = cursor->held_count = 0;
    cursor->pause_time = INT64_MAX;
    cursor->needs_history = cursor->wants_history = cursor->learns_order = false;
    if (cursor->opts.checkpoint)
        cursor->seek_time = wide_from_i64(cursor->opts.checkpoint->time);
    cursor->filter.wishes = cursor->opts.classes;
    cursor->filter.passes_unselected = cursor->opts.gives_unselected;
    cursor->filter.has_threads = filters_need_threads(cursor, err);
    if (failed(err) || (!cursor->filter.has_threads && !cursor->opts.follows_threads))
        return !failed(err);
    cursor->threads = malloc(RUN_ROOM * sizeof *cursor->threads);
    return (cursor->threads || fail_memory(err)) && following_restart(cursor, err);
}

struct cursor *cursor_open(struct trace *trace, const struct query *query, const struct cursor_opts *opts,
                           runnel_error *err)
{
    if (failed(err))
        return NULL;
    struct cursor *cursor = swap_idle(trace, NULL);
    if (trace_is_one_pass(trace) && (!cursor || cursor->has_started)) {
        swap_idle(trace, cursor);
        error_set(err, RUNNEL_USAGE,
                  "this reads the trace twice, which a pipe does not allow; save it first");
        return NULL;
    }
    cursor = cursor ? cursor : cursor_new(trace, err);
    if (!cursor || set_query(cursor, query, opts, err))
        return cursor;
    cursor_close(cursor);
    return NULL;
}

bool cursor_check(struct cursor *cursor, runnel_error *err)
{
    if (cursor->trace->watch.handler && !failed(&cursor->failure))
        trace_tell_progress(cursor->trace, &cursor->failure);
    return failed(&cursor->failure) ? fail_with(err, &cursor->failure) : !failed(err);
}

bool cursor_start(struct cursor *cursor, runnel_error *err)
{
    if (cursor->is_merging || failed(err))
        return !failed(err);
    bool is_again = cursor->has_started;
    cursor->has_started = cursor->is_merging = true;
    if (cursor->system && !(is_again ? following_restart(cursor, err) : cursor_resume(cursor, err)))
        return false;
    return cursor->live || lanes_start(cursor, err);
}

void cursor_set_ended(struct cursor *cursor, runnel_error *err)
{
    cursor->has_started = cursor->is_merging = true;
    if (!failed(err) && lanes_make(cursor, err))
        merge_rebuild(&cursor->merge);
    else
        fail_with(&cursor->failure, err);
}

/* Puts merged events in `run`: first those that a pause held back, and none past the next pause. */
static size_t merge_until_pause(struct cursor *cursor, size_t room, runnel_error *err)
{
    size_t merged = cursor->held_count, count = 0;
    if (merged)
        memcpy((void *)cursor->run, (const void *)cursor->held, merged * sizeof(void *));
    else
        merged = cursor->live ? live_merge(cursor, room, err) : lanes_merge(cursor, room, err);
    cursor->held_count = 0;
    int64_t stop = cursor->pause_time;
    /* Analyses see the system as a whole run leaves it, so a run ends before a cut has more to replay. */
    if (cursor->system && cursor->trace->catalog.cut_count && merged && cursor->run[0]->time < stop) {
        const int64_t next = replay_until(cursor->system, cursor->run[0]->time, err);
        stop = MIN(stop, next);
    }
    if (LIKELY(stop == INT64_MAX))
        return merged;
    while (count < merged && cursor->run[count]->time < stop)
        count++;
    cursor->held_count = merged - count;
    memcpy((void *)cursor->held, (const void *)(cursor->run + count), cursor->held_count * sizeof(void *));
    return count;
}

static size_t take_run(struct cursor *cursor, runnel_error *err)
{
    /* The threads of a longer run would not stay in the first-level cache until they are used. */
    enum { FOLLOWED_RUN = 128 };
    size_t room = (size_t)MIN((uint64_t)(cursor->system ? FOLLOWED_RUN : RUN_ROOM),
                              cursor->query.limit - cursor->taken);
    size_t merged, count;
    room = cursor->most_in_run ? (size_t)MIN(room, cursor->most_in_run) : room;
    if (!room || !cursor_start(cursor, err))
        return 0;
    do {
        merged = merge_until_pause(cursor, room, err);
        count = cursor->system && merged ? following_select(cursor, merged, err) : merged;
    } while (merged && !count && !failed(err));
    return count;
}

size_t cursor_take(struct cursor *cursor, const runnel_event *const **run, runnel_error *err)
{
    if (failed(err) || !cursor_check(cursor, err))
        return 0;
    size_t count = cursor->put_back_count;
    cursor->put_back_count = 0;
    if (!count)
        count = cursor->run_count = take_run(cursor, err);
    *run = cursor->run + cursor->run_count - count;
    cursor->taken += count;
    if (failed(err))
        fail_with(&cursor->failure, err);
    return failed(err) ? 0 : count;
}

void cursor_bound_runs(struct cursor *cursor, uint64_t count)
{
    cursor->most_in_run = count;
}

void cursor_put_back(struct cursor *cursor, size_t count)
{
    cursor->put_back_count += count;
    cursor->taken -= count;
}

void cursor_seek(struct cursor *cursor, struct wide time)
{
    const runnel_event *const *rest = cursor->run + cursor->run_count - cursor->put_back_count;
    bool is_one_pass = trace_is_one_pass(cursor->trace);
    cursor->seek_time = time;
    if (cursor->live || (is_one_pass && cursor->system && cursor->is_merging)) {
        for (; cursor->put_back_count && wide_less(event_wide_time(*rest), time); rest++)
            cursor->put_back_count--;
        if (!cursor->system)
            live_skip(cursor);
        return;
    }
    if (is_one_pass)
        lanes_put_back(cursor, rest, cursor->put_back_count);
    cursor->put_back_count = cursor->held_count = 0;
    cursor->is_merging = false;
}

void cursor_pause_at(struct cursor *cursor, int64_t time)
{
    cursor->pause_time = time;
}

bool cursor_is_paused(const struct cursor *cursor)
{
    return cursor->held_count && cursor->held[0]->time >= cursor->pause_time;
}

void cursor_read_from_start(struct cursor *cursor)
{
    cursor->needs_history = cursor->wants_history = true;
}

void cursor_learn_order(struct cursor *cursor)
{
    cursor->learns_order = true;
}

bool cursor_reads_from_start(const struct cursor *cursor)
{
    return cursor->needs_history;
}

bool cursor_has_started(const struct cursor *cursor)
{
    return cursor->has_started;
}

struct trace *cursor_trace(const struct cursor *cursor)
{
    return cursor->trace;
}

const struct query *cursor_query(const struct cursor *cursor)
{
    return &cursor->query;
}

struct pool *cursor_pool(const struct cursor *cursor)
{
    return cursor->reading.pool;
}

const struct notice_sink *cursor_notices(const struct cursor *cursor)
{
    return &cursor->reading.sink;
}

uint64_t cursor_taken(const struct cursor *cursor)
{
    return cursor->taken;
}

void cursor_pin(struct cursor *cursor, bool is_on)
{
    cursor->reading.is_pinning = is_on;
}

size_t cursor_pinned_bytes(const struct cursor *cursor)
{
    return cursor->reading.retired_bytes;
}

struct chunk *cursor_take_pinned(struct cursor *cursor)
{
    return read_context_take_retired(&cursor->reading);
}

void cursor_release(struct cursor *cursor, struct chunk *chunks)
{
    chunks_release(&cursor->reading, chunks);
}

bool cursor_can_split(const struct cursor *cursor)
{
    return !cursor->has_started && !cursor->lanes && !cursor->live && !cursor->system &&
           cursor->query.limit == UINT64_MAX;
}

struct read_context *cursor_reading(struct cursor *cursor)
{
    return &cursor->reading;
}

struct time_range cursor_range(const struct cursor *cursor, const struct trace_folder *folder)
{
    const struct time_range *shared = cursor->opts.is_silent ? NULL : cursor->trace->intersections;
    struct time_range range =
        range_intersect(cursor->query.range, (struct time_range){ cursor->seek_time, WIDE_MAX });
    return shared ? range_intersect(range, shared[folder->index]) : range;
}

size_t cursor_keep(struct cursor *cursor, const struct time_range *range, runnel_event *events, size_t count,
                   runnel_error *err)
{
    return class_filter_keep(&cursor->filter, range, events, count, err);
}

bool trace_start_time(struct trace *trace, struct wide *time, runnel_error *err)
{
    struct cursor *cursor = cursor_open(trace, &QUERY_ALL, NULL, err);
    *time = !cursor ? WIDE_MAX : cursor->live ? live_first_time(cursor, err) : lanes_first_time(cursor, err);
    if (cursor)
        cursor_check(cursor, err);
    cursor_close(cursor);
    return wide_less(*time, WIDE_MAX) && !failed(err);
}
