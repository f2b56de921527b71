/* Reading the events of a live stream, as far as the lookahead has found it whole. */
#include "input/live/live_stream.h"

#include "base/path.h"

#include <inttypes.h>

/* The feed polls at least once a second, and then knows the new path of a file that was renamed. */
#define LONGEST_MISSING (2 * SECOND)

static void pass_on_notice(void *context, const runnel_notice *notice)
{
    struct live_stream *live_stream = context;
    const struct notice_sink *sink = &live_stream->feed->hub->request.sink;
    live_stream->notice_kinds |= 1U << notice->kind;
    if (notice->kind != RUNNEL_NOTICE_LOST_PACKETS || !live_stream->gaps_are_told)
        sink->handler(sink->context, notice);
}

static bool begin(struct live_stream *live_stream, runnel_error *err)
{
    struct hub *hub = live_stream->feed->hub;
    struct catalog *catalog = hub->catalog;
    if (!ARENA_PUSH(&catalog->arena, catalog->files, catalog->file_count, live_stream->file, err))
        return false;
    live_stream->file->origin.index = catalog->file_count - 1;
    live_stream->file->is_renamed = !live_stream->is_on_disk && !live_stream->is_from_ring;
    stream_open(&live_stream->stream, hub->reading, &live_stream->layout, (struct extent){ 0, 1 });
    live_stream->stream.window.file_end = 0;
    live_stream->stream.sink.handler = pass_on_notice;
    live_stream->stream.sink.context = live_stream;
    return true;
}

/* A packet with no size never ends, so it switches to the new model's classes in the middle. */
static void change_class(struct packet_cursor *cursor, const struct model *model, runnel_error *err)
{
    const struct stream_class *cls = model_stream(model, cursor->packet->facts.stream->id);
    const struct walk before = cursor->walk;
    if (!packet_cursor_restart_at(cursor, cursor->packet->offset, before.position, err))
        return;
    cursor->packet->facts.stream = cls;
    cursor->packet->serial++;
    walk_begin(&cursor->window->reading->walker, &cursor->walk, cursor->packet, err);
    cursor->walk.position = before.position;
    cursor->walk.last_order = before.last_order;
}

/* Takes the trace's latest model. False if it has none yet, or with `err` set. */
static bool update_model(struct live_stream *live_stream, runnel_error *err)
{
    struct data_file *file = live_stream->file;
    struct packet_cursor *cursor = &live_stream->stream.cursor;
    if (!trace_refresh(live_stream->feed->hub, live_stream->trace, err))
        return false;
    trace_tell_fault(live_stream->feed->hub, live_stream->trace, live_stream_is_final(live_stream));
    const struct model *model = file->folder->model;
    if (model == file->origin.model ||
        (cursor->packet && !model_stream(model, cursor->packet->facts.stream->id)))
        return model != NULL;
    file->origin.shift = hub_clock_shift(live_stream->feed->hub, file->folder);
    if (!file->origin.model && !begin(live_stream, err))
        return false;
    file->origin.model = model;
    file->named_class =
        model->streams_by_file_name ? folder_class_for_name(file->folder, path_base_name(file->path)) : NULL;
    file->origin.trace_title = file->folder->title;
    live_stream->stream.framer.shape = (struct head_shape){ 0 };
    live_stream->looked_ahead = 0;
    if (cursor->packet)
        change_class(cursor, model, err);
    return !failed(err);
}

/* Counts the whole events that come next, and takes none. */
static enum packet_cursor_result probe(struct packet_cursor *cursor, size_t room, size_t *count,
                                       runnel_error *err)
{
    struct walk before = cursor->walk;
    enum packet_cursor_result result = packet_cursor_walk(cursor, NULL, room, count, err);
    before.packet = cursor->walk.packet;
    cursor->walk = before;
    return result;
}

/* In a packet with no size, the stream reader is asked for no more events than are whole. */
static size_t read_unsized(struct live_stream *live_stream, runnel_event *events, size_t room,
                           runnel_error *err)
{
    struct stream *stream = &live_stream->stream;
    struct packet_cursor *cursor = &stream->cursor;
    size_t count = 0;
    stream->window.file_end = live_stream->passed = live_stream->file->size;
    if (!live_stream_copy(live_stream, err))
        return 0;
    live_stream_forget(live_stream, stream->window.start);
    enum packet_cursor_result result = probe(cursor, room, &count, err);
    if (!count && result == CURSOR_BAD_EVENT && update_model(live_stream, err))
        result = probe(cursor, room, &count, err);
    if (count || result == CURSOR_STEPPED_BACK || live_stream->is_whole)
        return stream_read_packet(stream, events, MAX(count, 1), err);
    if (result == CURSOR_CUT && live_stream_is_final(live_stream))
        live_stream->state = live_stream_await_rest(live_stream, packet_cursor_offset(cursor), err);
    else if (result != CURSOR_BAD_EVENT)
        live_stream->state = LIVE_STREAM_IDLE;
    else if (!live_stream_has_waited(live_stream, packet_cursor_offset(cursor) + 1))
        live_stream->state = LIVE_STREAM_UNSURE;
    return live_stream->state == LIVE_STREAM_BUSY ? stream_read_packet(stream, events, 1, err) : 0;
}

static void note_packet_end(struct live_stream *live_stream)
{
    const struct packet_facts *facts = &live_stream->stream.frame.facts;
    if (!facts->stream || !facts->stream->clock || facts->end_mask != UINT64_MAX)
        return;
    struct wide end = clock_time(facts->stream->clock, live_stream->file->origin.shift, facts->end);
    live_stream->reached = wide_max(live_stream->reached, end);
}

/* Between packets, a live stream that waits holds no memory. */
static void rest(struct live_stream *live_stream)
{
    struct stream *stream = &live_stream->stream;
    note_packet_end(live_stream);
    unpacker_clear(&stream->unpacker, stream->reading);
    window_close(&stream->window);
    live_stream_forget(live_stream, live_stream->passed);
    /* If damage ran to the end of the bytes that the stream reader was given, reading resumes from there. */
    stream->framer.offset = MIN(stream->framer.offset, live_stream->passed);
}

/* The stream reader has given up on a packet with no size. Only a stream with no packet headers can be
 * searched for more events. */
static bool is_lost(const struct live_stream *live_stream)
{
    const struct packet_facts *facts = &live_stream->stream.frame.facts;
    return facts->stream && facts->total_bytes == PACKET_UNSIZED &&
           (facts->head_bits || !live_stream->stream.reading->settings.resyncs);
}

static void tell_unread(struct live_stream *live_stream)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.bytes = live_stream->file->size;
    notice_report(&live_stream->feed->hub->request.sink, &notice, GRAVITY_ERROR, live_stream->file->path,
                  RUNNEL_NO_OFFSET, "not read: no valid metadata came for it");
}

static enum live_stream_state show_more(struct live_stream *live_stream, runnel_error *err)
{
    struct stream *stream = &live_stream->stream;
    if (is_lost(live_stream))
        return LIVE_STREAM_DONE;
    if (live_stream->passed == live_stream->file->size)
        return LIVE_STREAM_IDLE;
    if (!update_model(live_stream, err)) {
        if (live_stream_is_final(live_stream) && !failed(err))
            tell_unread(live_stream);
        return LIVE_STREAM_IDLE;
    }
    if (live_stream->has_first && !live_stream->is_placed &&
        live_stream_place(live_stream) == LIVE_STREAM_QUEUED)
        return LIVE_STREAM_QUEUED;
    if (live_stream->looked_ahead == live_stream->file->size && !live_stream->blank_since &&
        !live_stream_is_final(live_stream))
        return LIVE_STREAM_IDLE;
    enum live_stream_state state = live_stream_look_ahead(live_stream, err);
    live_stream->looked_ahead = state == LIVE_STREAM_IDLE ? live_stream->file->size : 0;
    if (state == LIVE_STREAM_BUSY && !stream->window.file)
        window_open(&stream->window, stream->reading, live_stream->file,
                    stream->reading->settings.window_bytes);
    stream->window.file_end = live_stream->passed;
    live_stream_copy(live_stream, err);
    return state;
}

static size_t read_on(struct live_stream *live_stream, runnel_event *events, size_t room, runnel_error *err)
{
    struct stream *stream = &live_stream->stream;
    live_stream->state = LIVE_STREAM_BUSY;
    while (stream->window.file && !failed(err)) {
        const struct packet *packet = stream->cursor.packet;
        size_t count = packet && packet->facts.total_bytes == PACKET_UNSIZED
                           ? read_unsized(live_stream, events, room, err)
                           : stream_read_packet(stream, events, room, err);
        if (count || live_stream->state != LIVE_STREAM_BUSY)
            return count;
        if (stream_next_packet(stream, err))
            live_stream_copy_packet(live_stream, err);
        else
            rest(live_stream);
    }
    if (!failed(err))
        live_stream->state = show_more(live_stream, err);
    return 0;
}

/* Where the events that have yet to be given begin. */
static uint64_t given_until(const struct live_stream *live_stream)
{
    const struct stream *stream = &live_stream->stream;
    if (live_stream->batch_next < live_stream->batch_end)
        return stream->frame.offset +
               (stream->cursor.restored ? 0 : live_stream->batch[live_stream->batch_next].start / 8);
    if (!stream->cursor.packet)
        return MIN(stream->framer.offset, live_stream->passed);
    bool is_all_given = stream->cursor.walk.position >= stream->cursor.content_bits;
    return is_all_given ? stream->frame.stop : packet_cursor_offset(&stream->cursor);
}

uint64_t live_stream_unread_bytes(const struct live_stream *live_stream)
{
    uint64_t end = MIN(live_stream->blank_since ? live_stream->passed : live_stream->file->size,
                       live_stream->size_at_stop);
    return live_stream->state == LIVE_STREAM_DONE ? 0 : end - MIN(end, given_until(live_stream));
}

static void wake_followers(const struct live_stream *live_stream)
{
    for (struct live_stream *follower = live_stream->followers; follower; follower = follower->next_follower)
        live_stream_wake(follower);
}

void live_stream_drop(struct live_stream *live_stream)
{
    const struct stream_counters counters = live_stream->stream.loss_counters.current;
    stream_close(&live_stream->stream);
    live_stream->stream.loss_counters.current = counters;
    live_stream_stop_following(live_stream);
    live_stream_forget(live_stream, UINT64_MAX);
    live_stream->state = LIVE_STREAM_DONE;
    wake_followers(live_stream);
}

/* A file that cannot be read any more does not end the others. */
static void tell_failure(struct live_stream *live_stream, const runnel_error *failure, runnel_error *err)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.report = *failure;
    notice.bytes = live_stream_unread_bytes(live_stream);
    if (failure->code == RUNNEL_IO && strcmp(failure->file, live_stream->path) == 0)
        notice_send(&live_stream->feed->hub->request.sink, &notice, GRAVITY_ERROR);
    else
        fail_with(err, failure);
}

static void drop_void(struct live_stream *live_stream)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.bytes = live_stream_unread_bytes(live_stream);
    if (notice.bytes && !live_stream->is_past_range)
        notice_report(&live_stream->feed->hub->request.sink, &notice, GRAVITY_ERROR, live_stream->file->path,
                      given_until(live_stream),
                      "the file was removed or written anew with %" PRIu64 " byte%s unread", notice.bytes,
                      plural(notice.bytes));
    live_stream_drop(live_stream);
}

/* A file that is not held open is opened for each reading. */
static size_t read_with_file(struct live_stream *live_stream, runnel_event *events, size_t room,
                             runnel_error *err)
{
    bool is_all_read = !live_stream->stream.window.file && live_stream->passed == live_stream->file->size;
    if (!live_stream->is_on_disk || live_stream->descriptor >= 0 || is_all_read)
        return read_on(live_stream, events, room, err);
    if (live_stream_open_file(live_stream, err)) {
        size_t count = read_on(live_stream, events, room, err);
        live_stream->missing_since = 0;
        live_stream_close_file(live_stream);
        return count;
    }
    uint64_t now = monotonic_now();
    live_stream->missing_since = live_stream->missing_since ? live_stream->missing_since : now;
    live_stream->state = LIVE_STREAM_UNSURE;
    if (!failed(err) &&
        (live_stream_is_final(live_stream) || now - live_stream->missing_since >= LONGEST_MISSING))
        drop_void(live_stream);
    return 0;
}

size_t live_stream_read(struct live_stream *live_stream, runnel_event *events, size_t room, runnel_error *err)
{
    if (live_stream->is_void && live_stream->state != LIVE_STREAM_DONE)
        drop_void(live_stream);
    const uint64_t size = live_stream->file->size;
    const bool is_final = live_stream_is_final(live_stream);
    if (live_stream->state == LIVE_STREAM_DONE)
        return 0;
    runnel_error failure = { 0 };
    size_t count = read_with_file(live_stream, events, room, &failure);
    if (failed(&failure))
        tell_failure(live_stream, &failure, err);
    if (failed(&failure) || live_stream->state == LIVE_STREAM_DONE ||
        (live_stream->state == LIVE_STREAM_IDLE && is_final)) {
        live_stream_drop(live_stream);
        return 0;
    }
    if (count)
        live_stream->reached = event_wide_time(&events[count - 1]);
    if (live_stream->state != LIVE_STREAM_IDLE)
        return count;
    wake_followers(live_stream);
    hub_want(live_stream->feed->hub, live_stream);
    if (live_stream->file->size != size || live_stream_is_final(live_stream))
        live_stream->state = LIVE_STREAM_BUSY;
    return 0;
}
