#include "input/live/leftovers.h"

#include "base/path.h"
#include "base/text.h"
#include "input/rings/tail.h"
#include "rt/store.h"

#include <inttypes.h>
#include <runnel_rt.h>

struct removed_end {
    struct removed_end *next;
    struct packet_head last;
};

struct finding {
    struct leftovers *leftovers;
    struct hub *hub;
    runnel_error *err;
};

/* False if it was seen before. */
static bool see(const struct finding *finding, const char *path)
{
    struct arena *arena = &finding->hub->catalog->arena;
    if (map_get_text(&finding->leftovers->seen, path))
        return false;
    const char *key = arena_strdup(arena, path, finding->err);
    return key && map_put_text(&finding->leftovers->seen, arena, key, key, finding->err);
}

static void report_once(void *context, const runnel_notice *notice)
{
    const struct finding *finding = context;
    const struct notice_sink *sink = &finding->hub->request.sink;
    if (see(finding, notice->report.file))
        sink->handler(sink->context, notice);
}

static bool is_flight_recorder(const char *path)
{
    struct view view;
    runnel_error ignored = { 0 };
    bool overwrites =
        view_open(&view, path, false, &ignored) && le32_get(&view.header.mode) == RUNNEL_RT_OVERWRITE;
    view_close(&view);
    return overwrites;
}

/* A ring file is read only once, so one that is still being written is left until the last poll. */
static bool is_due(const struct hub *hub, const char *path, const char *folder)
{
    const bool is_last_look = hub_is_ending(hub);
    if (is_locked(*folder ? folder : "."))
        return is_last_look && is_locked(path) && is_flight_recorder(path);
    return is_last_look || !is_locked(path);
}

void leftovers_find(struct leftovers *leftovers, struct feed *feed, struct ring_search folder,
                    struct catalog *found, runnel_error *err)
{
    struct finding finding = { leftovers, feed->hub, err };
    const struct notice_sink sink = { .handler = report_once, .context = &finding };
    size_t kept = 0;
    *found = (struct catalog){ 0 };
    folder.catalog = found;
    folder.sink = &sink;
    rings_search(&folder, err);
    for (size_t i = 0; i < found->ring_count && !failed(err); i++) {
        const char *path = found->rings[i].path, *parent = path_folder(&found->arena, path, err);
        if (parent && !found->rings[i].is_repeat && !map_get_text(&leftovers->seen, path) &&
            is_due(feed->hub, path, parent) && see(&finding, path))
            found->rings[kept++] = found->rings[i];
    }
    found->ring_count = kept;
}

static bool is_stream_file(const struct live_stream *live_stream)
{
    return live_stream->is_on_disk && starts_with(path_base_name(live_stream->path), STREAM_PREFIX);
}

static struct stored_end end_of(const struct live_stream *live_stream)
{
    return live_stream->descriptor >= 0 ? stored_end_find(live_stream->descriptor, live_stream->file->size)
                                        : stored_end_of_file(live_stream->path, live_stream->file->size);
}

void leftovers_note_removal(struct leftovers *leftovers, const struct live_stream *live_stream,
                            runnel_error *err)
{
    struct arena *arena = &live_stream->feed->hub->catalog->arena;
    const char *uid = is_stream_file(live_stream) && live_stream->file->folder->model
                          ? folder_uid(live_stream->file->folder)
                          : NULL;
    const struct stored_end end = uid ? end_of(live_stream) : (struct stored_end){ 0 };
    if (!end.has_packet)
        return;
    struct removed_end *first = map_get_text(&leftovers->removed, uid), *known = first;
    while (known && le32_get(&known->last.stream) != le32_get(&end.last.stream))
        known = known->next;
    if (!known && (known = ARENA_NEW(arena, struct removed_end, 1, err))) {
        *known = (struct removed_end){ first, end.last };
        map_put_text(&leftovers->removed, arena, uid, known, err);
    } else if (known && le64_get(&known->last.sequence) < le64_get(&end.last.sequence)) {
        known->last = end.last;
    }
}

/* The ring file may have event classes that no collector has stored, so its metadata counts from now on. */
static bool take_metadata(struct hub *hub, struct growing_trace *trace, const struct view *view,
                          runnel_error *err)
{
    trace->text.size = 0;
    buffer_add(&trace->text, view->metadata.bytes, view->metadata.size);
    trace->is_on_disk = false;
    trace->is_stale = true;
    return trace_refresh(hub, trace, err);
}

/* The latest trace that was stored from the ring file, or else a new one. NULL on failure. */
static struct growing_trace *find_trace(struct hub *hub, const struct ring_file *ring,
                                        const struct view *view, runnel_error *err)
{
    for (struct growing_trace *trace = hub->traces; trace; trace = trace->next)
        if (trace->trace.model && trace_is_stored_from(&trace->trace, view))
            return trace;
    struct growing_trace *trace = hub_add_trace(hub, ring->path, ring->name, err);
    if (!trace)
        return NULL;
    trace->trace.below += ring->prefix_size;
    return take_metadata(hub, trace, view, err) ? trace : NULL;
}

static void resume(const struct leftovers *leftovers, const struct hub *hub,
                   const struct trace_folder *folder, struct tail *tail, runnel_error *err)
{
    const struct removed_end *removed =
        folder_uid(folder) ? map_get_text(&leftovers->removed, folder_uid(folder)) : NULL;
    for (; removed; removed = removed->next)
        tail_resume_after(tail, &removed->last, err);
    for (const struct live_stream *live_stream = hub->all_live_streams; live_stream;
         live_stream = live_stream->next) {
        const struct stored_end end = live_stream->file->folder->model && is_stream_file(live_stream) &&
                                              trace_is_stored_from(live_stream->file->folder, &tail->view)
                                          ? end_of(live_stream)
                                          : (struct stored_end){ 0 };
        if (end.has_packet)
            tail_resume_after(tail, &end.last, err);
    }
}

static void trim_cut_files(const struct hub *hub, const struct trace_folder *folder, const struct tail *tail)
{
    for (struct live_stream *live_stream = hub->all_live_streams; live_stream;
         live_stream = live_stream->next) {
        if (live_stream->file->folder != folder || !is_stream_file(live_stream) ||
            !tail_completes(tail, live_stream->path))
            continue;
        const struct stored_end end = end_of(live_stream);
        live_stream->is_trimmed = end.is_cut && end.whole_bytes >= live_stream->passed;
        if (live_stream->is_trimmed)
            live_stream->file->size = end.whole_bytes;
    }
}

static void add_live_streams(struct feed *feed, struct growing_trace *trace, const struct tail *tail,
                             runnel_error *err)
{
    for (uint32_t i = 0; i < TAIL_STREAMS && !failed(err); i++) {
        const struct buffer *packets = &tail->streams[i].packets;
        if (!packets->size)
            continue;
        const char *name = arena_printf(&feed->hub->catalog->arena, err, "%s" STREAM_PREFIX "%" PRIu32,
                                        trace->trace.name, i);
        struct live_stream *live_stream =
            name ? hub_add_live_stream(feed, trace, tail->view.path, name, err) : NULL;
        if (live_stream && live_stream_append(live_stream, packets->data, packets->size, err))
            live_stream->is_whole = live_stream->is_from_ring = true;
    }
}

static void take_ring(struct leftovers *leftovers, struct feed *feed, const struct ring_file *ring,
                      runnel_error *err)
{
    struct hub *hub = feed->hub;
    struct tail tail;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    struct growing_trace *trace =
        tail_open(&tail, ring->path, &notice.report) ? find_trace(hub, ring, &tail.view, err) : NULL;
    if (trace && trace->trace.model) {
        notice.kind = RUNNEL_NOTICE_DAMAGE;
        resume(leftovers, hub, &trace->trace, &tail, err);
        tail_take(&tail, &notice.report);
        if (tail.view.metadata.size > trace->trace.model->text.size)
            take_metadata(hub, trace, &tail.view, err);
        trim_cut_files(hub, &trace->trace, &tail);
        add_live_streams(feed, trace, &tail, err);
    }
    tail_close(&tail);
    ring_report_fault(&hub->request.sink, &notice, err);
}

void leftovers_take(struct leftovers *leftovers, struct feed *feed, struct catalog *found, runnel_error *err)
{
    for (size_t i = 0; i < found->ring_count && !failed(err); i++)
        take_ring(leftovers, feed, &found->rings[i], err);
    catalog_free(found);
}
