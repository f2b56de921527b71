/* Reading the events of a track, as far as its scout has gone. */
#include "source/live/track.h"

#include "source/folder.h"

#include <inttypes.h>

/* The feed looks at least once a second, and then knows the new path of a file that was renamed. */
#define LONGEST_MISSING (2 * SECOND)

static void pass_on_notice(void *context, const runnel_notice *notice)
{
    struct track *track = context;
    const struct notice_sink *sink = &track->feed->hub->request.sink;
    track->notice_kinds |= 1U << notice->kind;
    if (notice->kind != RUNNEL_NOTICE_LOST_PACKETS || !track->gaps_are_told)
        sink->handler(sink->context, notice);
}

static bool begin(struct track *track, runnel_error *err)
{
    struct hub *hub = track->feed->hub;
    struct catalog *catalog = hub->catalog;
    if (!ARENA_PUSH(&catalog->arena, catalog->files, catalog->file_count, track->file, err))
        return false;
    track->file->origin.index = catalog->file_count - 1;
    track->file->is_renamed = !track->is_on_disk && !track->is_from_ring;
    stream_open(&track->stream, hub->reading, &track->layout, (struct extent){ 0, 1 });
    track->stream.window.file_end = 0;
    track->stream.sink.handler = pass_on_notice;
    track->stream.sink.context = track;
    return true;
}

/* A packet with no size never ends, so it takes the new classes where it stands. */
static void change_class(struct cursor *cursor, const struct model *model, runnel_error *err)
{
    const struct stream_class *cls = model_stream(model, cursor->packet->facts.stream->id);
    const struct walk before = cursor->walk;
    if (!cursor_restart_at(cursor, cursor->packet->offset, before.position, err))
        return;
    cursor->packet->facts.stream = cls;
    cursor->packet->serial++;
    walk_begin(&cursor->window->reading->walker, &cursor->walk, cursor->packet, err);
    cursor->walk.position = before.position;
    cursor->walk.last_order = before.last_order;
}

/* Takes the trace's latest model. False if it has none yet, or with `err` set. */
static bool update_model(struct track *track, runnel_error *err)
{
    struct data_file *file = track->file;
    struct cursor *cursor = &track->stream.cursor;
    if (!trace_refresh(track->feed->hub, track->trace, err))
        return false;
    trace_tell_fault(track->feed->hub, track->trace, track_is_final(track));
    const struct model *model = file->trace->model;
    if (model == file->origin.model ||
        (cursor->packet && !model_stream(model, cursor->packet->facts.stream->id)))
        return model != NULL;
    if (!file->origin.model && !begin(track, err))
        return false;
    file->origin.model = model;
    file->named_class =
        model->streams_by_file_name ? trace_class_for_name(file->trace, path_base_name(file->path)) : NULL;
    file->origin.trace_title = file->trace->title;
    track->stream.framer.shape = (struct head_shape){ 0 };
    track->scouted = 0;
    if (cursor->packet)
        change_class(cursor, model, err);
    return !failed(err);
}

/* Counts the whole events that come next, and takes none. */
static enum cursor_result probe(struct cursor *cursor, size_t room, size_t *count, runnel_error *err)
{
    struct walk before = cursor->walk;
    enum cursor_result result = cursor_walk(cursor, NULL, room, count, err);
    before.packet = cursor->walk.packet;
    cursor->walk = before;
    return result;
}

/* In a packet with no size, the stream reader is asked for no more events than are whole. */
static size_t read_unsized(struct track *track, runnel_event *events, size_t room, runnel_error *err)
{
    struct stream *stream = &track->stream;
    struct cursor *cursor = &stream->cursor;
    size_t count = 0;
    stream->window.file_end = track->passed = track->file->size;
    if (!track_copy(track, err))
        return 0;
    track_forget(track, stream->window.start);
    enum cursor_result result = probe(cursor, room, &count, err);
    if (!count && result == CURSOR_BAD_EVENT && update_model(track, err))
        result = probe(cursor, room, &count, err);
    if (count || result == CURSOR_STEPPED_BACK || track->is_whole)
        return stream_read_packet(stream, events, MAX(count, 1), err);
    if (result == CURSOR_CUT && track_is_final(track))
        track->state = track_await_rest(track, cursor_offset(cursor), err);
    else if (result != CURSOR_BAD_EVENT)
        track->state = TRACK_IDLE;
    else if (!track_has_waited(track, cursor_offset(cursor) + 1))
        track->state = TRACK_UNSURE;
    return track->state == TRACK_BUSY ? stream_read_packet(stream, events, 1, err) : 0;
}

static void note_packet_end(struct track *track)
{
    const struct packet_facts *facts = &track->stream.frame.facts;
    if (!facts->stream || !facts->stream->clock || facts->end_mask != UINT64_MAX)
        return;
    struct wide end = clock_time(facts->stream->clock, track->file->origin.shift, facts->end);
    track->reached = wide_less(track->reached, end) ? end : track->reached;
}

/* Between packets, a track that waits holds no memory. */
static void rest(struct track *track)
{
    struct stream *stream = &track->stream;
    note_packet_end(track);
    unpacker_clear(&stream->unpacker, stream->reading);
    window_close(&stream->window);
    track_forget(track, track->passed);
    /* After damage that ran to the end of what it was shown, the stream goes on from there. */
    stream->framer.offset = MIN(stream->framer.offset, track->passed);
}

/* The stream reader has given up on a packet with no size. Only bare events can be searched again. */
static bool is_lost(const struct track *track)
{
    const struct packet_facts *facts = &track->stream.frame.facts;
    return facts->stream && facts->total_bytes == PACKET_UNSIZED &&
           (facts->head_bits || !track->stream.reading->settings.resyncs);
}

static void tell_unread(struct track *track)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.bytes = track->file->size;
    notice_report(&track->feed->hub->request.sink, &notice, GRAVITY_ERROR, track->file->path,
                  RUNNEL_NO_OFFSET, "not read: no valid metadata came for it");
}

static enum track_state show_more(struct track *track, runnel_error *err)
{
    struct stream *stream = &track->stream;
    if (is_lost(track))
        return TRACK_DONE;
    if (track->passed == track->file->size)
        return TRACK_IDLE;
    if (!update_model(track, err)) {
        if (track_is_final(track) && !failed(err))
            tell_unread(track);
        return TRACK_IDLE;
    }
    if (track->has_first && !track->is_placed && track_place(track) == TRACK_QUEUED)
        return TRACK_QUEUED;
    if (track->scouted == track->file->size && !track->blank_since && !track_is_final(track))
        return TRACK_IDLE;
    enum track_state state = track_scout(track, err);
    track->scouted = state == TRACK_IDLE ? track->file->size : 0;
    if (state == TRACK_BUSY && !stream->window.file)
        window_open(&stream->window, stream->reading, track->file, stream->reading->settings.window_bytes);
    stream->window.file_end = track->passed;
    track_copy(track, err);
    return state;
}

static size_t read_on(struct track *track, runnel_event *events, size_t room, runnel_error *err)
{
    struct stream *stream = &track->stream;
    track->state = TRACK_BUSY;
    while (stream->window.file && !failed(err)) {
        const struct packet *packet = stream->cursor.packet;
        size_t count = packet && packet->facts.total_bytes == PACKET_UNSIZED
                           ? read_unsized(track, events, room, err)
                           : stream_read_packet(stream, events, room, err);
        if (count || track->state != TRACK_BUSY)
            return count;
        if (!stream_next_packet(stream, err))
            rest(track);
    }
    if (!failed(err))
        track->state = show_more(track, err);
    return 0;
}

/* Where the events that have yet to be given begin. */
static uint64_t given_until(const struct track *track)
{
    const struct stream *stream = &track->stream;
    if (track->batch_next < track->batch_end)
        return stream->frame.offset +
               (stream->cursor.restored ? 0 : track->batch[track->batch_next].start / 8);
    if (!stream->cursor.packet)
        return MIN(stream->framer.offset, track->passed);
    bool is_all_given = stream->cursor.walk.position >= stream->cursor.content_bits;
    return is_all_given ? stream->frame.stop : cursor_offset(&stream->cursor);
}

uint64_t track_unread_bytes(const struct track *track)
{
    uint64_t end = MIN(track->blank_since ? track->passed : track->file->size, track->size_at_stop);
    return track->state == TRACK_DONE ? 0 : end - MIN(end, given_until(track));
}

static void wake_followers(const struct track *track)
{
    for (struct track *follower = track->followers; follower; follower = follower->next_follower)
        track_wake(follower);
}

void track_drop(struct track *track)
{
    const struct account account = track->stream.ledger.current;
    stream_close(&track->stream);
    track->stream.ledger.current = account;
    track_stop_following(track);
    track_forget(track, UINT64_MAX);
    track->state = TRACK_DONE;
    wake_followers(track);
}

/* A file that cannot be read any more does not end the others. */
static void tell_failure(struct track *track, const runnel_error *failure, runnel_error *err)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.report = *failure;
    notice.bytes = track_unread_bytes(track);
    if (failure->code == RUNNEL_IO && strcmp(failure->file, track->path) == 0)
        notice_send(&track->feed->hub->request.sink, &notice, GRAVITY_ERROR);
    else
        fail_with(err, failure);
}

static void drop_void(struct track *track)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.bytes = track_unread_bytes(track);
    if (notice.bytes && !track->is_past_range)
        notice_report(&track->feed->hub->request.sink, &notice, GRAVITY_ERROR, track->file->path,
                      given_until(track),
                      "the file was removed or written anew with %" PRIu64 " byte%s unread", notice.bytes,
                      plural(notice.bytes));
    track_drop(track);
}

/* A file that is not held open is opened for each reading. */
static size_t read_with_file(struct track *track, runnel_event *events, size_t room, runnel_error *err)
{
    bool is_all_read = !track->stream.window.file && track->passed == track->file->size;
    if (!track->is_on_disk || track->descriptor >= 0 || is_all_read)
        return read_on(track, events, room, err);
    if (track_open_file(track, err)) {
        size_t count = read_on(track, events, room, err);
        track->missing_since = 0;
        track_close_file(track);
        return count;
    }
    uint64_t now = monotonic_now();
    track->missing_since = track->missing_since ? track->missing_since : now;
    track->state = TRACK_UNSURE;
    if (!failed(err) && (track_is_final(track) || now - track->missing_since >= LONGEST_MISSING))
        drop_void(track);
    return 0;
}

size_t track_read(struct track *track, runnel_event *events, size_t room, runnel_error *err)
{
    if (track->is_void && track->state != TRACK_DONE)
        drop_void(track);
    const uint64_t size = track->file->size;
    const bool is_final = track_is_final(track);
    if (track->state == TRACK_DONE)
        return 0;
    runnel_error failure = { 0 };
    size_t count = read_with_file(track, events, room, &failure);
    if (failed(&failure))
        tell_failure(track, &failure, err);
    if (failed(&failure) || track->state == TRACK_DONE || (track->state == TRACK_IDLE && is_final)) {
        track_drop(track);
        return 0;
    }
    if (count)
        track->reached = event_wide_time(&events[count - 1]);
    if (track->state != TRACK_IDLE)
        return count;
    wake_followers(track);
    hub_want(track->feed->hub, track);
    if (track->file->size != size || track_is_final(track))
        track->state = TRACK_BUSY;
    return 0;
}
