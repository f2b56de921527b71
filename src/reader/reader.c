/* Opening the public reader, selecting its events, and taking them. */
#include "reader/reader_private.h"

#include "base/options.h"
#include "input/live/hub.h"
#include "trace/part.h"
#include "trace/rules/rules.h"
#include "trace/scan.h"

#include <runnel/query.h>
#include <stdlib.h>

static runnel_reader *open_reader(struct trace_request *request, runnel_error *err)
{
    runnel_reader *reader = failed(err) ? NULL : calloc(1, sizeof *reader);
    if (!reader) {
        fail_memory(err);
        return NULL;
    }
    reader->query = QUERY_ALL;
    reader->seek_time = WIDE_MIN;
    request->access = &reader->access;
    reader->trace = trace_open(request, err);
    if (!reader->trace) {
        runnel_reader_close(reader);
        return NULL;
    }
    reader->query.rules = trace_rules(reader->trace)->vocabulary;
    return reader;
}

runnel_reader *reader_open_tuned(const char *const *paths, size_t count, const runnel_reader_opts *opts,
                                 struct trace_tuning tuning, runnel_error *err)
{
    runnel_reader_opts own = { 0 };
    options_copy(&own, sizeof own, opts, err);
    return open_reader(&(struct trace_request){ paths, count, &own, .tuning = tuning }, err);
}

runnel_reader *runnel_reader_open_paths(const char *const *paths, size_t count,
                                        const runnel_reader_opts *opts, runnel_error *err)
{
    runnel_reader_opts own = { 0 };
    options_copy(&own, sizeof own, opts, err);
    return open_reader(&(struct trace_request){ paths, count, &own, .shows_classes = true }, err);
}

runnel_reader *runnel_reader_open(const char *path, const runnel_reader_opts *opts, runnel_error *err)
{
    return runnel_reader_open_paths(&path, 1, opts, err);
}

runnel_reader *runnel_reader_open_part(const runnel_part *part, const runnel_reader_opts *opts,
                                       runnel_error *err)
{
    runnel_part own;
    runnel_reader_opts own_opts;
    if (!options_copy(&own, sizeof own, part, err) || !options_copy(&own_opts, sizeof own_opts, opts, err))
        return NULL;
    if (!own.metadata_path || own.start > own.end)
        error_set(err, RUNNEL_USAGE, "the part has no metadata, or ends before it starts");
    own_opts.metadata_path = own.metadata_path;
    return open_reader(&(struct trace_request){ &own.path, 1, &own_opts, .part = &own }, err);
}

void runnel_reader_close(runnel_reader *reader)
{
    if (!reader)
        return;
    cursor_close(reader->cursor);
    symbol_finder_free(&reader->symbol_finder);
    symbols_free(reader->symbol_finder.symbols);
    symbols_free(reader->default_symbols);
    trace_close(reader->trace);
    reader_free_fields(reader);
    field_access_free(&reader->access);
    name_pool_free(&reader->names);
    arena_free(&reader->arena);
    free(reader);
}

struct trace *reader_trace(const runnel_reader *reader)
{
    return reader->trace;
}

struct query reader_query(const runnel_reader *reader)
{
    struct query query = reader->query;
    query.range = range_intersect(query.range, (struct time_range){ reader->seek_time, WIDE_MAX });
    return query;
}

struct name_pool *reader_names(runnel_reader *reader)
{
    return &reader->names;
}

bool reader_has_started(const runnel_reader *reader)
{
    return reader->cursor != NULL;
}

bool reader_tracks_threads(const runnel_reader *reader)
{
    return reader->follows_threads;
}

uint64_t reader_taken(const runnel_reader *reader)
{
    return reader->cursor ? cursor_taken(reader->cursor) : 0;
}

const runnel_metadata *runnel_reader_metadata(const runnel_reader *reader, size_t index)
{
    const struct catalog *catalog = reader ? trace_catalog(reader->trace) : NULL;
    return catalog && index < catalog->folder_count ? (const runnel_metadata *)catalog->folders[index]->model
                                                    : NULL;
}

const runnel_losses *runnel_reader_losses(const runnel_reader *reader)
{
    static const runnel_losses none = { 0 };
    return reader ? trace_losses(reader->trace) : &none;
}

void runnel_reader_watch(runnel_reader *reader, runnel_progress_handler *handler, void *context)
{
    if (reader)
        trace_watch(reader->trace, handler, context, NULL);
}

void runnel_reader_stop(runnel_reader *reader)
{
    struct hub *hub = reader ? trace_hub(reader->trace) : NULL;
    if (hub)
        hub->must_stop = true;
}

struct query *reader_edit_query(runnel_reader *reader, runnel_error *err)
{
    if (!failed(err) && reader->cursor)
        error_set(err, RUNNEL_USAGE, "select events before taking the first of them");
    return failed(err) ? NULL : &reader->query;
}

bool runnel_reader_select_events(runnel_reader *reader, const char *pattern, runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    return query && query_add_pattern(query, &reader->arena, reader->trace,
                                      (struct name_pattern){ pattern, false }, err);
}

bool runnel_reader_exclude_events(runnel_reader *reader, const char *pattern, runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    return query && query_add_pattern(query, &reader->arena, reader->trace,
                                      (struct name_pattern){ pattern, true }, err);
}

bool runnel_reader_select_time(runnel_reader *reader, int64_t begin, int64_t end, runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    if (!query)
        return false;
    if (begin > end)
        return fail(err, RUNNEL_USAGE, "the time range begins after it ends");
    query->range = range_between(begin, end);
    return true;
}

bool runnel_reader_limit_events(runnel_reader *reader, uint64_t count, runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    if (query)
        query->limit = count;
    return query != NULL;
}

bool runnel_reader_select_where(runnel_reader *reader, const char *expression, runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    return query && query_add_filter(query, &reader->arena, reader->trace, expression ? expression : "", err);
}

bool runnel_reader_select_tid(runnel_reader *reader, int64_t tid, runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    return query && query_add_id(query, &reader->arena, reader->trace, FILTER_TID, tid, err);
}

bool runnel_reader_select_pid(runnel_reader *reader, int64_t pid, runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    return query && query_add_id(query, &reader->arena, reader->trace, FILTER_PID, pid, err);
}

bool runnel_reader_add_span_rule(runnel_reader *reader, const char *begin, const char *end, const char *key,
                                 runnel_error *err)
{
    struct query *query = reader_edit_query(reader, err);
    return query && query_add_span_rule(query, &reader->arena, reader->trace, begin, end, key, err);
}

bool runnel_reader_track_threads(runnel_reader *reader, runnel_error *err)
{
    return reader_edit_query(reader, err) && (reader->follows_threads = true);
}

static struct cursor *open_cursor(runnel_reader *reader, runnel_error *err)
{
    const struct cursor_opts opts = { .follows_threads = reader->follows_threads, .names = &reader->names };
    struct cursor *cursor = cursor_open(reader->trace, &reader->query, &opts, err);
    if (cursor && wide_less(WIDE_MIN, reader->seek_time))
        cursor_seek(cursor, reader->seek_time);
    return cursor;
}

struct cursor *reader_cursor(runnel_reader *reader, runnel_error *err)
{
    if (failed(err))
        return NULL;
    if (reader->access.is_exhausted) {
        fail_memory(err);
        return NULL;
    }
    if (!reader->cursor)
        return reader->cursor = open_cursor(reader, err);
    cursor_put_back(reader->cursor, (size_t)(reader->end - reader->next));
    reader->next = reader->end;
    return reader->cursor;
}

size_t runnel_reader_next_batch(runnel_reader *reader, const runnel_event *const **events, runnel_error *err)
{
    struct cursor *cursor = reader_cursor(reader, err);
    if (cursor && reader->access.texts.total)
        arena_reset(&reader->access.texts);
    size_t count = cursor ? cursor_take(cursor, events, err) : 0;
    /* What can be read only once tells where its programs were loaded as it goes. */
    struct symbols *symbols = count ? reader->symbol_finder.symbols : NULL;
    if (symbols && trace_is_one_pass(reader->trace) && !symbols_observe(symbols, *events, count, err))
        return 0;
    return count;
}

static NEVER_INLINE const runnel_event *next_of_new_run(runnel_reader *reader, runnel_error *err)
{
    const runnel_event *const *run = NULL;
    size_t count = runnel_reader_next_batch(reader, &run, err);
    if (!count)
        return NULL;
    reader->next = run + 1;
    reader->end = run + count;
    return *run;
}

const runnel_event *runnel_reader_next(runnel_reader *reader, runnel_error *err)
{
    if (UNLIKELY(failed(err)))
        return NULL;
    return LIKELY(reader->next != reader->end) ? *reader->next++ : next_of_new_run(reader, err);
}

uint64_t runnel_reader_count(runnel_reader *reader, runnel_error *err)
{
    struct cursor *cursor = reader_cursor(reader, err);
    return cursor ? cursor_count_provisional(cursor, err) : 0;
}

bool runnel_reader_seek(runnel_reader *reader, int64_t time, runnel_error *err)
{
    if (failed(err) ||
        (reader->cursor && (!reader_cursor(reader, err) || !cursor_check(reader->cursor, err))))
        return false;
    reader->seek_time = time == INT64_MIN ? WIDE_MIN : wide_from_i64(time);
    if (reader->cursor)
        cursor_seek(reader->cursor, reader->seek_time);
    return true;
}

bool runnel_reader_plan(runnel_reader *reader, uint64_t bytes, runnel_part_handler *handler, void *context,
                        runnel_error *err)
{
    if (!failed(err) && reader->cursor)
        error_set(err, RUNNEL_USAGE, "parts are planned before any event is taken");
    struct cursor *cursor = failed(err) ? NULL : open_cursor(reader, err);
    if (cursor)
        cursor_plan_parts(cursor, bytes, handler, context, err);
    cursor_close(cursor);
    return !failed(err);
}
