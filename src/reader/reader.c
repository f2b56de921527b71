/* Opening and closing a reader, its selection, and its notices. */
#include "reader/reader.h"

#include "base/options.h"
#include "reader/live.h"
#include "reader/tracker.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    ALL_FLAGS = RUNNEL_STRICT | RUNNEL_VALIDATE | RUNNEL_RESYNC | RUNNEL_STREAM_INTERSECTION | RUNNEL_FOLLOW |
                RUNNEL_ALLOW_CLEAR,
    MOST_DESCRIPTORS = 512,
    /* Streams share these, so that what is in use stays in the processor's cache. */
    WINDOWS_BYTES = 1 << 20,
    BATCHES_EVENTS = 2048,
};

static bool is_outside(const struct time_range *range, const runnel_notice *notice)
{
    bool has_times = notice->begin != RUNNEL_NO_TIME && notice->end != RUNNEL_NO_TIME;
    return has_times && notice->begin <= notice->end &&
           (wide_less(wide_from_i64(notice->end), range->begin) ||
            wide_less(range->end, wide_from_i64(notice->begin)));
}

static void take_notice(void *context, const runnel_notice *notice)
{
    runnel_reader *reader = context;
    const struct time_range sought = { reader->seek_time, WIDE_MAX };
    if (reader->selection.tracker)
        tracker_note(reader->selection.tracker, notice);
    if (failed(&reader->failure) || is_outside(&reader->selection.range, notice) ||
        is_outside(&sought, notice))
        return;
    runnel_losses *losses = &reader->losses;
    losses->errors += notice->severity == RUNNEL_ERROR;
    losses->damaged_bytes = add_saturating(losses->damaged_bytes, notice->bytes);
    losses->lost_packets = add_saturating(losses->lost_packets, notice->packets);
    losses->discarded_events = add_saturating(losses->discarded_events, notice->events);
    if (notice->severity == RUNNEL_ERROR && (reader->flags & RUNNEL_STRICT))
        reader->failure = notice->report;
    else if (reader->on_notice)
        reader->on_notice(reader->notice_context, notice);
}

static size_t descriptor_share(unsigned threads)
{
    struct rlimit limit;
    rlim_t allowed = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
    return (size_t)MAX(MIN(allowed / 2 - MIN(allowed / 2, threads), (rlim_t)MOST_DESCRIPTORS), 1);
}

static size_t share_of(size_t total, size_t count, size_t least, size_t most)
{
    size_t share = most;
    while (share > least && share > total / MAX(count, 1))
        share /= 2;
    return share;
}

static void size_buffers(runnel_reader *reader)
{
    size_t count = reader->catalog.file_count;
    reader->reading.settings.window_bytes = share_of(WINDOWS_BYTES, count, 16 << 10, 128 << 10);
    reader->batch_room = share_of(BATCHES_EVENTS, count, 64, RUN_ROOM);
}

static bool configure(runnel_reader *reader, const runnel_reader_opts *opts, runnel_error *err)
{
    if (opts->flags & ~(uint32_t)ALL_FLAGS)
        return fail(err, RUNNEL_USAGE, "the options have a flag that this version of runnel does not know");
    unsigned threads = MIN(opts->threads ? opts->threads : pool_default_size(), (unsigned)MOST_THREADS);
    size_t most = LIMIT_EVENT_BYTES;
    reader->flags = opts->flags;
    reader->on_notice = opts->on_notice;
    reader->notice_context = opts->notice_context;
    reader->selection = (struct selection){ .range = ALL_TIME, .limit = UINT64_MAX };
    reader->seek_time = WIDE_MIN;
    reader->sieve.selection = &reader->selection;
    reader->pool = pool_new(threads, err);
    reader->key = opts->key_path && reader->pool ? packet_key_load(opts->key_path, err) : NULL;
    struct read_context *reading = &reader->reading;
    reading->settings = (struct read_settings){
        .key = reader->key,
        .max_event_bytes = opts->max_event_bytes ? MIN(opts->max_event_bytes, most) : most,
        .most_descriptors = descriptor_share(threads),
        .resyncs = opts->flags & RUNNEL_RESYNC,
        .allows_clear = opts->flags & RUNNEL_ALLOW_CLEAR,
    };
    reading->sink = (struct notice_sink){ take_notice, reader, opts->flags & RUNNEL_VALIDATE };
    reading->walker.decoder.is_strict = opts->flags & RUNNEL_VALIDATE;
    reading->pool = reader->pool;
    return !failed(err);
}

/* The folders of a rotated session are one trace. */
static size_t first_of_trace(const struct catalog *catalog, const struct trace_folder *folder)
{
    for (size_t i = 0; folder_uid(folder) && i < folder->index; i++)
        if (folder_uid(catalog->folders[i]) &&
            strcmp(folder_uid(catalog->folders[i]), folder_uid(folder)) == 0)
            return i;
    return folder->index;
}

static bool intersect_streams(runnel_reader *reader, runnel_error *err)
{
    const struct catalog *catalog = &reader->catalog;
    struct time_range *ranges =
        ARENA_NEW(&reader->catalog.arena, struct time_range, catalog->folder_count, err);
    if (!ranges)
        return false;
    for (size_t i = 0; i < catalog->folder_count; i++)
        ranges[i] = ALL_TIME;
    for (size_t i = 0; i < reader->layouts.count; i++) {
        struct layout *layout = &reader->layouts.items[i];
        struct time_range own, *shared = &ranges[first_of_trace(catalog, layout_folder(layout))];
        if (layout_time_range(layout, &reader->reading, &own.begin, &own.end, err)) {
            *shared = range_intersect(*shared, own);
        } else if (layout->ranges->cls || file_is_pipe(layout->ranges->file)) {
            error_set(err, RUNNEL_USAGE,
                      "cannot intersect streams: this one's packets do not give their times");
            error_locate(err, layout->ranges->file->path, RUNNEL_NO_OFFSET);
            return false;
        }
    }
    for (size_t i = 0; i < catalog->folder_count; i++)
        ranges[i] = ranges[first_of_trace(catalog, catalog->folders[i])];
    reader->intersections = ranges;
    return true;
}

static bool load(runnel_reader *reader, const char *const *paths, size_t count,
                 const runnel_reader_opts *opts, const struct live_settings *tuning, runnel_error *err)
{
    const struct discovery_request request = {
        .paths = paths,
        .path_count = count,
        .metadata_path = opts->metadata_path,
        .key = reader->key,
        .allows_clear = opts->flags & RUNNEL_ALLOW_CLEAR,
        .copy_key = tuning ? tuning->copy_key : NULL,
        .clock_shift = wide_from_i64(opts->clock_offset_ns),
        .access = &reader->access,
        .sink = reader->reading.sink,
    };
    if (!live_open(reader, &request, opts, tuning, err) || reader->live)
        return !failed(err);
    if (!catalog_find(&reader->catalog, &request, err) || !catalog_load(&reader->catalog, &request, err))
        return false;
    size_buffers(reader);
    return layouts_build(&reader->layouts, &reader->reading, &reader->catalog, err) &&
           (!(opts->flags & RUNNEL_STREAM_INTERSECTION) || intersect_streams(reader, err));
}

runnel_reader *reader_open_tuned(const char *const *paths, size_t count, const runnel_reader_opts *opts,
                                 const struct live_settings *tuning, runnel_error *err)
{
    runnel_reader_opts own = { 0 };
    if (!options_copy(&own, sizeof own, opts, err))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!paths || !paths[i] || !*paths[i])
            error_set(err, RUNNEL_USAGE, "a trace's path is empty");
    runnel_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        fail_memory(err);
        return NULL;
    }
    if (!failed(err) && configure(reader, &own, err) && load(reader, paths, count, &own, tuning, err) &&
        reader_check(reader, err))
        return reader;
    runnel_reader_close(reader);
    return NULL;
}

runnel_reader *runnel_reader_open_paths(const char *const *paths, size_t count,
                                        const runnel_reader_opts *opts, runnel_error *err)
{
    return reader_open_tuned(paths, count, opts, NULL, err);
}

runnel_reader *runnel_reader_open(const char *path, const runnel_reader_opts *opts, runnel_error *err)
{
    return runnel_reader_open_paths(&path, 1, opts, err);
}

void runnel_reader_close(runnel_reader *reader)
{
    if (!reader)
        return;
    live_close(reader);
    reader_close_lanes(reader);
    reader_free_fields(reader);
    field_access_free(&reader->access);
    sieve_free(&reader->sieve);
    read_context_free(&reader->reading);
    selection_free(&reader->selection);
    layouts_free(&reader->layouts);
    catalog_free(&reader->catalog);
    pool_free(reader->pool);
    packet_key_free(reader->key);
    free(reader);
}

const runnel_metadata *runnel_reader_metadata(const runnel_reader *reader, size_t index)
{
    if (!reader || index >= reader->catalog.folder_count)
        return NULL;
    return (const runnel_metadata *)reader->catalog.folders[index]->model;
}

const runnel_losses *runnel_reader_losses(const runnel_reader *reader)
{
    static const runnel_losses none = { 0 };
    return reader ? &reader->losses : &none;
}

bool reader_has_times(const runnel_reader *reader)
{
    for (size_t i = 0; i < reader->catalog.model_count; i++)
        for (size_t j = 0; j < reader->catalog.models[i]->stream_count; j++)
            if (reader->catalog.models[i]->streams[j]->clock)
                return true;
    return reader->live && !reader->catalog.model_count;
}

bool reader_may_wait(const runnel_reader *reader)
{
    for (size_t i = 0; i < reader->catalog.file_count; i++)
        if (file_is_pipe(reader->catalog.files[i]))
            return true;
    return reader->live != NULL;
}

bool reader_may_select(const runnel_reader *reader, runnel_error *err)
{
    return !failed(err) &&
           (!reader->has_started || fail(err, RUNNEL_USAGE, "select events before taking the first of them"));
}

bool runnel_reader_select_events(runnel_reader *reader, const char *pattern, runnel_error *err)
{
    return reader_may_select(reader, err) &&
           (pattern_check(&reader->catalog, pattern, err) || live_excuse(reader, err)) &&
           selection_add_pattern(&reader->selection, pattern, err);
}

bool runnel_reader_select_time(runnel_reader *reader, int64_t begin, int64_t end, runnel_error *err)
{
    if (!reader_may_select(reader, err))
        return false;
    if (begin > end)
        return fail(err, RUNNEL_USAGE, "the time range begins after it ends");
    reader->selection.range = (struct time_range){ begin == INT64_MIN ? WIDE_MIN : wide_from_i64(begin),
                                                   end == INT64_MAX ? WIDE_MAX : wide_from_i64(end) };
    return true;
}
