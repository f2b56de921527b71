/* Opening and closing a trace. It is opened with its first cursor, which then waits to be used. */
#include "ctf/model/sharing.h"
#include "trace/clock_offsets.h"
#include "trace/cuts_private.h"
#include "trace/live_private.h"
#include "trace/part.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    ALL_FLAGS = RUNNEL_STRICT | RUNNEL_VALIDATE | RUNNEL_RESYNC | RUNNEL_STREAM_INTERSECTION | RUNNEL_FOLLOW |
                RUNNEL_ALLOW_CLEAR,
    MOST_DESCRIPTORS = 512,
    /* Streams share these, so that what is in use stays in the processor's cache. */
    WINDOWS_BYTES = 1 << 20,
    BATCHES_EVENTS = 8192,
    /* With thousands of streams, nothing stays there. Windows and batches then shrink further, to save
       memory. */
    MOST_WINDOWS_BYTES = 24 << 20,
    MOST_BATCHES_EVENTS = 1 << 18,
    LEAST_WINDOW_BYTES = 4 << 10,
    QUICK_INPUT_BYTES = 64 << 20, /* Up to this size, reading every header is quick. */
};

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

size_t window_bytes_among(size_t stream_count)
{
    const size_t least = share_of(MOST_WINDOWS_BYTES, stream_count, LEAST_WINDOW_BYTES, 16 << 10);
    return share_of(WINDOWS_BYTES, stream_count, least, 128 << 10);
}

size_t batch_room_among(size_t stream_count)
{
    return share_of(BATCHES_EVENTS, stream_count, share_of(MOST_BATCHES_EVENTS, stream_count, 16, 64),
                    RUN_ROOM);
}

static bool configure(struct trace *trace, const runnel_reader_opts *opts, runnel_error *err)
{
    if (opts->flags & ~(uint32_t)ALL_FLAGS)
        return fail(err, RUNNEL_USAGE, "the options have a flag that this version of runnel does not know");
    size_t most = LIMIT_EVENT_BYTES;
    trace->threads = MIN(opts->threads ? opts->threads : pool_default_size(), (unsigned)MOST_THREADS);
    trace->flags = opts->flags;
    trace->clock_shift = wide_from_i64(opts->clock_offset_ns);
    trace->clock_offsets = clock_offsets_copy(opts->clock_offsets, &trace->catalog.arena, err);
    trace->on_notice = opts->on_notice;
    trace->notice_context = opts->notice_context;
    trace->key = opts->key_path ? packet_key_load(opts->key_path, err) : NULL;
    trace->settings = (struct read_settings){
        .key = trace->key,
        .max_event_bytes = opts->max_event_bytes ? MIN(opts->max_event_bytes, most) : most,
        .most_descriptors = descriptor_share(trace->threads),
        .resyncs = opts->flags & RUNNEL_RESYNC,
        .allows_clear = opts->flags & RUNNEL_ALLOW_CLEAR,
    };
    return !failed(err);
}

/* The folders of a rotated session are one trace. Returns, for each folder, the index of its trace's first.
 */
static const size_t *find_first_folders(struct catalog *catalog, runnel_error *err)
{
    size_t *firsts = ARENA_NEW(&catalog->arena, size_t, catalog->folder_count, err);
    struct map by_uid = { 0 };
    for (size_t i = 0; firsts && i < catalog->folder_count; i++) {
        const char *uid = folder_uid(catalog->folders[i]);
        const size_t *known = uid ? map_get_text(&by_uid, uid) : NULL;
        firsts[i] = known ? *known : i;
        if (uid && !known && !map_put_text(&by_uid, &catalog->arena, uid, &firsts[i], err))
            return NULL;
    }
    return firsts;
}

static bool intersect_streams(struct trace *trace, struct read_context *reading, runnel_error *err)
{
    const struct catalog *catalog = &trace->catalog;
    struct time_range *ranges =
        ARENA_NEW(&trace->catalog.arena, struct time_range, catalog->folder_count, err);
    const size_t *firsts = find_first_folders(&trace->catalog, err);
    if (!ranges || !firsts)
        return false;
    for (size_t i = 0; i < catalog->folder_count; i++)
        ranges[i] = ALL_TIME;
    for (size_t i = 0; i < trace->layouts.count; i++) {
        struct layout *layout = &trace->layouts.items[i];
        struct time_range own, *shared = &ranges[firsts[layout_folder(layout)->index]];
        if (layout_time_range(layout, reading, &own.begin, &own.end, err)) {
            *shared = range_intersect(*shared, own);
        } else if (layout->ranges->cls || file_is_pipe(layout->ranges->file)) {
            return fail_in_file(err, layout->ranges->file->path, RUNNEL_USAGE,
                                "cannot intersect streams: this one's packets do not give their times");
        }
    }
    for (size_t i = 0; i < catalog->folder_count; i++)
        ranges[i] = ranges[firsts[i]];
    trace->intersections = ranges;
    return true;
}

static bool prepare_folder(void *context, struct trace_folder *folder, runnel_error *err)
{
    const struct trace *trace = context;
    folder->clock_offset = clock_offset_of(trace->clock_offsets, folder);
    return (!trace->shows_classes || model_own_events((struct model *)folder->model, err)) &&
           rules_apply_time(&trace->rules, folder, err);
}

static bool prepare_folders(struct trace *trace, runnel_error *err)
{
    struct catalog *catalog = &trace->catalog;
    for (size_t i = 0; i < catalog->folder_count; i++)
        if (!prepare_folder(trace, catalog->folders[i], err))
            return false;
    for (size_t i = 0; i < catalog->file_count; i++) {
        struct data_file *file = catalog->files[i];
        file->origin.shift = wide_add(file->origin.shift, file->folder->clock_offset);
    }
    return true;
}

static void note_notice(void *context, const runnel_notice *notice)
{
    (void)notice;
    *(bool *)context = true;
}

/* Counting reads every header anyway, so it can start from provisional layouts. If building those raises a
 * notice, they are built again from all the headers. */
static bool find_layouts_to_count(struct trace *trace, struct read_context *reading, runnel_error *err)
{
    const struct notice_sink sink = reading->sink;
    bool has_notice = false;
    reading->sink = (struct notice_sink){ note_notice, &has_notice, sink.is_validating };
    trace->layouts.may_be_provisional = true;
    bool ok = layouts_build(&trace->layouts, reading, &trace->catalog, err);
    reading->sink = sink;
    return ok && (!has_notice || trace_rebuild_layouts(trace, reading, err));
}

bool trace_rebuild_layouts(struct trace *trace, struct read_context *reading, runnel_error *err)
{
    layouts_free(&trace->layouts);
    return layouts_build(&trace->layouts, reading, &trace->catalog, err);
}

static bool find_layouts(struct trace *trace, struct read_context *reading, enum header_reading headers,
                         runnel_error *err)
{
    if (headers == HEADERS_WHILE_COUNTING && !trace_is_one_pass(trace) &&
        !(trace->flags & RUNNEL_STREAM_INTERSECTION))
        return find_layouts_to_count(trace, reading, err);
    trace->layouts.may_be_provisional =
        headers == HEADERS_WHEN_CONFIRMED && trace_size(trace) > QUICK_INPUT_BYTES;
    return layouts_build(&trace->layouts, reading, &trace->catalog, err);
}

static bool load(struct trace *trace, struct cursor *cursor, const struct trace_request *wanted,
                 runnel_error *err)
{
    const runnel_reader_opts *opts = wanted->opts;
    const struct discovery_request request = {
        .paths = wanted->paths,
        .path_count = wanted->path_count,
        .metadata_path = opts->metadata_path,
        .key = trace->key,
        .allows_clear = opts->flags & RUNNEL_ALLOW_CLEAR,
        .copy_key = wanted->tuning.copy_key,
        .clock_shift = trace->clock_shift,
        .preparer = { prepare_folder, trace },
        .access = wanted->access,
        .sink = cursor->reading.sink,
    };
    trace->excuses_names = wanted->tuning.is_copy;
    trace->shows_classes = wanted->shows_classes;
    trace->catalog.is_part = wanted->part != NULL;
    if (opts->rules_path && !rules_load_named(&trace->rules, opts->rules_path, err))
        return false;
    if (!live_open(cursor, &request, opts, wanted->tuning.live, err) || cursor->live)
        return !failed(err);
    if (!catalog_find(&trace->catalog, &request, err) || !catalog_load(&trace->catalog, &request, err) ||
        !rules_load_carried(&trace->rules, &trace->catalog, &request, err) ||
        !trace_check_names(trace, err) || !prepare_folders(trace, err))
        return false;
    trace->settings.window_bytes = window_bytes_among(trace->catalog.file_count);
    trace->batch_room = batch_room_among(trace->catalog.file_count);
    cursor->reading.settings = trace->settings;
    return find_layouts(trace, &cursor->reading, wanted->tuning.headers, err) &&
           cuts_load(&trace->catalog, &request, err) &&
           (!(opts->flags & RUNNEL_STREAM_INTERSECTION) || intersect_streams(trace, &cursor->reading, err)) &&
           (!wanted->part || cursor_narrow_to_part(cursor, wanted->part, err));
}

bool trace_check_names(struct trace *trace, runnel_error *err)
{
    return (rules_check(&trace->rules, &trace->catalog, err) || trace_excuse(trace, err)) &&
           (clock_offsets_check(trace->clock_offsets, &trace->catalog, err) || trace_excuse(trace, err));
}

struct trace *trace_open(const struct trace_request *request, runnel_error *err)
{
    for (size_t i = 0; i < request->path_count; i++)
        if (!request->paths || !request->paths[i] || !*request->paths[i])
            error_set(err, RUNNEL_USAGE, "a trace's path is empty");
    struct trace *trace = failed(err) ? NULL : calloc(1, sizeof *trace);
    if (!trace) {
        fail_memory(err);
        return NULL;
    }
    pthread_mutex_init(&trace->lock, NULL);
    struct cursor *cursor = trace->idle_cursor =
        configure(trace, request->opts, err) ? cursor_new(trace, err) : NULL;
    if (cursor && load(trace, cursor, request, err) && cursor_check(cursor, err))
        return trace;
    trace_close(trace);
    return NULL;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    cursor_free(trace->idle_cursor);
    layouts_free(&trace->layouts);
    catalog_free(&trace->catalog);
    rules_free(&trace->rules);
    packet_key_free(trace->key);
    arena_free(&trace->notice_arena);
    pthread_mutex_destroy(&trace->lock);
    free(trace);
}
