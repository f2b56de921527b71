#include "output/reports/inspector.h"

#include "input/damage.h"
#include "output/reports/dump.h"

#include <inttypes.h>

enum { BYTES_AT_FAULT = 96, MOST_HEAD_BYTES = 1 << 20 };

/* It frames packets by their sizes alone: a tracer's author wants the first fault, and no recovery. */
struct inspector {
    struct cursor *cursor;
    struct sink *sink;
    struct buffer text, scratch;
    struct dump dump;
    struct field_access access;
    struct stream stream; /* Only its window, frame and cursor are used. */
    uint64_t shown;
    bool has_packets;
    runnel_error *err;
};

static bool goes_on(struct inspector *inspector)
{
    return !failed(inspector->err) && inspector->shown < cursor_query(inspector->cursor)->limit &&
           sink_offer(inspector->sink, &inspector->text, inspector->err);
}

static void show_scopes(struct inspector *inspector, const struct decoder *decoder, uint64_t position,
                        enum scope first, enum scope last)
{
    inspector->dump.decoder = decoder;
    inspector->dump.offset = inspector->stream.frame.offset;
    inspector->dump.position = position;
    dump_scopes(&inspector->dump, first, last);
}

static bool show_filler(struct inspector *inspector, uint64_t offset, size_t text_size)
{
    struct window *window = &inspector->stream.window;
    window->pin = offset;
    if (!search_is_filler(window, offset, inspector->err) ||
        seal_forbids_gap(window, &(struct gap){ .kind = GAP_FILLER, .offset = offset }, inspector->err))
        return false;
    inspector->text.size = text_size;
    buffer_printf(&inspector->text, "\nfiller from byte %" PRIu64 " to the end of the file\n", offset);
    return true;
}

static void show_fault(struct inspector *inspector, uint64_t offset, const char *cause)
{
    struct window *window = &inspector->stream.window;
    const struct packet *packet = inspector->stream.cursor.packet;
    buffer_printf(&inspector->text, "\nfault: %s\n", cause);
    if (packet && inspector->stream.cursor.restored) {
        uint64_t first = inspector->stream.cursor.walk.position / 8;
        dump_bytes(&inspector->text, offset + first, packet->base + first,
                   (size_t)MIN((packet->limit + 7) / 8 - first, (uint64_t)BYTES_AT_FAULT));
    } else if (offset >= window_earliest(window) &&
               window_cover(window, offset, BYTES_AT_FAULT, inspector->err)) {
        dump_bytes(&inspector->text, offset, window_at(window, offset),
                   MIN(window_left(window, offset), (size_t)BYTES_AT_FAULT));
    }
    error_set(inspector->err, RUNNEL_INVALID, "%s", cause);
    error_locate(inspector->err, window->file->path, offset);
}

static void show_event(struct inspector *inspector, const runnel_event *event)
{
    const struct event_class *cls = event->plan->cls;
    if (!field_access_decode(&inspector->access, event)) {
        fail_memory(inspector->err);
        return;
    }
    buffer_add_text(&inspector->text, "event ");
    escape_add_name(&inspector->text, cls->identity.name ? cls->identity.name : "<unknown>");
    if (event->time != TIME_NONE) {
        buffer_add_text(&inspector->text, " at ");
        time_add_seconds(&inspector->text, event_wide_time(event));
    }
    buffer_add_char(&inspector->text, '\n');
    show_scopes(inspector, &inspector->access.decoder, event->start, SCOPE_EVENT_HEADER, SCOPE_PAYLOAD);
    inspector->shown++;
}

static void show_bad_event(struct inspector *inspector, enum packet_cursor_result result)
{
    struct stream *stream = &inspector->stream;
    runnel_error cause = { 0 };
    size_t size = inspector->text.size;
    uint64_t offset = packet_cursor_offset(&stream->cursor);
    describe_bad_event(stream, result, &cause);
    buffer_add_text(&inspector->text, "event that does not decode\n");
    show_scopes(inspector, &stream->reading->walker.decoder, stream->cursor.walk.position, SCOPE_EVENT_HEADER,
                SCOPE_PAYLOAD);
    if (stream->frame.facts.content_bits != PACKET_UNSIZED || !show_filler(inspector, offset, size))
        show_fault(inspector, offset, cause.message);
}

static void show_tail(struct inspector *inspector)
{
    const struct frame *frame = &inspector->stream.frame;
    uint64_t bits = frame->facts.content_bits;
    if (bits == PACKET_UNSIZED)
        return;
    if (bits < frame->facts.total_bytes * 8)
        buffer_printf(&inspector->text,
                      "padding of %" PRIu64 " bits, from bit %" PRIu64 " to the packet's end\n",
                      frame->facts.total_bytes * 8 - bits, bits);
    if (frame->stop > inspector->stream.window.file_end)
        show_fault(inspector, frame->offset + bits / 8, "the file ends before the packet does");
}

static void show_events(struct inspector *inspector)
{
    struct cursor *cursor = inspector->cursor;
    enum packet_cursor_result result = CURSOR_MORE;
    while ((result == CURSOR_MORE || result == CURSOR_STEPPED_BACK) && goes_on(inspector)) {
        runnel_event event;
        size_t count;
        result = packet_cursor_walk(&inspector->stream.cursor, &event, 1, &count, inspector->err);
        if (cursor_keep(cursor, &cursor_query(cursor)->range, &event, count, inspector->err))
            show_event(inspector, &event);
        if (result == CURSOR_STEPPED_BACK)
            buffer_add_text(&inspector->text, "warning: time steps back at the next event\n");
    }
    if (result == CURSOR_BAD_EVENT || result == CURSOR_CUT)
        show_bad_event(inspector, result);
    else if (result == CURSOR_ENDED)
        show_tail(inspector);
}

static bool enter_restored(struct inspector *inspector)
{
    struct stream *stream = &inspector->stream;
    runnel_error cause = { 0 };
    bool ok = unpacker_enter(&stream->unpacker, &stream->cursor, &stream->frame, 0, &cause, inspector->err) &&
              !failed(&cause);
    if (ok)
        buffer_add_text(&inspector->text,
                        "the packet is protected: what follows is placed as once restored\n");
    else if (!failed(inspector->err))
        show_fault(inspector, stream->frame.offset, cause.message);
    return ok;
}

/* False if nothing more of the file can be shown. */
static bool show_packet(struct inspector *inspector, uint64_t offset)
{
    struct stream *stream = &inspector->stream;
    const struct decoder *decoder = &stream->reading->walker.decoder;
    size_t size = inspector->text.size;
    bool is_good = false;
    stream->window.pin = UINT64_MAX;
    if (!frame_read(&stream->window, offset, MOST_HEAD_BYTES, &stream->frame, &is_good, inspector->err) ||
        offset >= stream->window.file_end)
        return false;
    buffer_printf(&inspector->text, "\npacket at byte %" PRIu64 "\n", offset);
    show_scopes(inspector, decoder, 0, SCOPE_PACKET_HEADER, SCOPE_PACKET_CONTEXT);
    if (!is_good) {
        if (!show_filler(inspector, offset, size))
            show_fault(inspector, offset,
                       decoder->needed ? "the file ends in a packet's header" : decoder->error.message);
        return false;
    }
    packet_rebase_times(&stream->frame.facts, stream->cursor.walk.clock);
    if (unpacker_is_needed(&stream->window, &stream->frame.facts)
            ? enter_restored(inspector)
            : packet_cursor_enter(&stream->cursor, &stream->frame, inspector->err)) {
        stream->cursor.walk.clock = stream->frame.facts.begin;
        show_events(inspector);
    }
    packet_cursor_leave(&stream->cursor);
    return true;
}

/* A note that lies in the folder is no fault of the tracer's, unless the folder has nothing else. */
static bool is_stray(struct inspector *inspector, const struct data_file *file)
{
    struct framer framer;
    struct frame frame;
    struct gap gap;
    if (file_is_pipe(file) || !inspector->has_packets)
        return false;
    framer_init(&framer, &inspector->stream.window, 0);
    return !framer_next(&framer, &frame, &gap, inspector->err) && gap.kind == GAP_STRAY &&
           !seal_forbids_gap(&inspector->stream.window, &gap, inspector->err);
}

static void show_file(struct inspector *inspector, const struct data_file *file)
{
    struct stream *stream = &inspector->stream;
    struct read_context *reading = cursor_reading(inspector->cursor);
    *stream = (struct stream){ .reading = reading, .cursor.window = &stream->window };
    window_open(&stream->window, reading, file, reading->settings.window_bytes);
    buffer_add_text(&inspector->text, "file ");
    escape_add_name(&inspector->text, file->path);
    uint64_t offset = is_stray(inspector, file) ? UINT64_MAX : 0;
    buffer_add_text(&inspector->text, offset ? " is not a data stream\n" : "\n");
    if (!offset)
        dump_add_titles(&inspector->text);
    while (offset < stream->window.file_end && goes_on(inspector) && show_packet(inspector, offset))
        offset = stream->frame.stop;
    buffer_add_char(&inspector->text, '\n');
    stream_close(stream);
}

bool inspector_run(struct cursor *cursor, struct sink *sink, runnel_error *err)
{
    struct style style = style_default();
    style.keeps_lines_whole = true;
    struct inspector inspector = { .cursor = cursor, .sink = sink, .err = err };
    inspector.dump.pen = (struct pen){ &inspector.text, &inspector.scratch, .style = &style };
    for (size_t i = 0; i < trace_layouts(cursor_trace(cursor))->count; i++)
        inspector.has_packets |= trace_layouts(cursor_trace(cursor))->items[i].ranges->cls != NULL;
    for (size_t i = 0; i < trace_catalog(cursor_trace(cursor))->file_count && goes_on(&inspector); i++)
        show_file(&inspector, trace_catalog(cursor_trace(cursor))->files[i]);
    runnel_error write_error = { 0 };
    if (!sink_write(sink, &inspector.text, &write_error) && failed(&write_error))
        *err = write_error;
    field_access_free(&inspector.access);
    buffer_free(&inspector.dump.path);
    buffer_free(&inspector.scratch);
    buffer_free(&inspector.text);
    return !failed(err);
}
