#include "input/damage.h"

#include <inttypes.h>

static const char *path_of(const struct stream *stream)
{
    return stream->window.file->path;
}

/* A packet's time for a notice. In a sealed trace it is left out, since a forged time could move the damage
 * out of the range that is being read. */
static int64_t time_of(const struct stream *stream, uint64_t cycles)
{
    if (stream->window.file->origin.model->seal)
        return RUNNEL_NO_TIME;
    return notice_time(stream->window.file, stream->frame.facts.stream, cycles);
}

/* The latest time that the stream is known to have reached. */
static int64_t time_so_far(const struct stream *stream)
{
    const struct packet_facts *facts = &stream->frame.facts;
    if (stream->packet_has_events || (stream->has_events && !facts->begin_mask))
        return time_of(stream, stream->last_cycles);
    return facts->begin_mask ? time_of(stream, facts->begin) : RUNNEL_NO_TIME;
}

static int64_t packet_end_time(const struct stream *stream)
{
    const struct packet_facts *facts = &stream->frame.facts;
    return packet_has_end(facts) && facts->end >= facts->begin && facts->end ? time_of(stream, facts->end)
                                                                             : RUNNEL_NO_TIME;
}

static void report_damaged_gap(struct stream *stream, const struct gap *gap, const struct frame *next)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.bytes = gap->size;
    notice.begin = time_so_far(stream);
    if (next && next->facts.begin_mask)
        notice.end = notice_time(stream->window.file, next->facts.stream, next->facts.begin);
    notice.packets = next ? count_missing_packets(&stream->loss_counters.current, &next->facts) : 0;
    uint64_t usual_size = stream->frame.facts.total_bytes;
    if (!notice.packets && usual_size && gap->size % usual_size == 0)
        notice.packets = gap->size / usual_size;
    if (gap->is_cut && !next) {
        notice.packets = 1;
        notice_report(&stream->sink, &notice, GRAVITY_ERROR, path_of(stream), gap->offset,
                      "the file is cut short: it ends %" PRIu64 " byte%s into a packet's header", gap->size,
                      plural(gap->size));
        return;
    }
    bool can_guess =
        !next && !stream->window.file->folder->magic.is_present && !stream->reading->settings.resyncs;
    notice_report(&stream->sink, &notice, GRAVITY_ERROR, path_of(stream), gap->offset,
                  "no valid packet starts here: %s; skipped %" PRIu64 " damaged byte%s, to %s%s",
                  gap->is_cut ? "its header does not end" : gap->cause.message, gap->size, plural(gap->size),
                  next ? "the next packet" : "the end of the file",
                  can_guess ? " (the resync option searches for more packets)" : "");
}

void report_gap(struct stream *stream, const struct gap *gap, const struct frame *next)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (gap->kind == GAP_FILLER)
        notice_report(&stream->sink, &notice, GRAVITY_TOLERATED, path_of(stream), gap->offset,
                      "the file ends in %" PRIu64 " byte%s of filler, all zero or all 0xFF", gap->size,
                      plural(gap->size));
    else if (gap->kind == GAP_STRAY && !stream->must_hold_packets)
        notice_report(&stream->sink, &notice, GRAVITY_IRREGULAR, path_of(stream), RUNNEL_NO_OFFSET,
                      "skipped: it is not a data stream, as it holds no packet's magic number");
    else
        report_damaged_gap(stream, gap, next);
}

static void print_overrun(struct buffer *text, const struct stream *stream, enum packet_cursor_result result)
{
    const struct decoder *decoder = &stream->reading->walker.decoder;
    if (result == CURSOR_CUT) {
        bool is_clipped = stream->frame.stop < stream->window.file_end && frame_is_clipped(&stream->frame);
        buffer_add_text(text, is_clipped ? "the packet is cut short by the next, in "
                                         : "the file is cut short, in ");
    } else {
        buffer_add_text(text, "the packet's content ends in ");
    }
    if (decoder->fault_class)
        decoder_print_fault_field(decoder, text);
    else
        buffer_add_text(text, "an event");
}

void describe_bad_event(const struct stream *stream, enum packet_cursor_result result, runnel_error *cause)
{
    const struct decoder *decoder = &stream->reading->walker.decoder;
    const struct event_class *cls = stream->cursor.walk.fault_event;
    struct buffer text = { 0 };
    if (decoder->needed) {
        print_overrun(&text, stream, result);
    } else {
        buffer_add_text(&text, "bad event");
        if (decoder->fault_class) {
            buffer_add_text(&text, ", in ");
            decoder_print_fault_field(decoder, &text);
        }
    }
    if (cls && cls->identity.name)
        buffer_printf(&text, " of \"%.64s\"", cls->identity.name);
    if (!decoder->needed)
        buffer_printf(&text, ": %s", decoder->error.message);
    error_set(cause, RUNNEL_INVALID, "%s", text.exhausted ? "bad event" : buffer_text(&text));
    buffer_free(&text);
}

void report_lost_events(struct stream *stream, const runnel_error *cause, uint64_t offset, uint64_t end,
                        const char *remedy)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    char packet[48] = "";
    notice.bytes = end - MIN(offset, end);
    notice.begin = time_so_far(stream);
    notice.end = packet_end_time(stream);
    if (stream->frame.facts.total_bytes != PACKET_UNSIZED) {
        notice.packets = 1;
        snprintf(packet, sizeof packet, " of the packet at byte %" PRIu64, stream->frame.offset);
    }
    notice_report(&stream->sink, &notice, GRAVITY_ERROR, path_of(stream), offset,
                  "%.200s; lost %" PRIu64 " byte%s%s%s", cause->message, notice.bytes, plural(notice.bytes),
                  packet, remedy);
}

void report_no_time(const struct notice_sink *sink, const struct layout *layout, const struct data_file *file)
{
    runnel_notice notice = notice_of(layout->needs_times ? RUNNEL_NOTICE_UNREADABLE : RUNNEL_NOTICE_TIME);
    bool is_whole_file = layout->ranges->cls && !layout->ranges->cls->clock;
    notice.bytes = layout->needs_times && is_whole_file ? file->size : 0;
    notice_report(sink, &notice, layout->needs_times ? GRAVITY_ERROR : GRAVITY_WARNING, file->path,
                  RUNNEL_NO_OFFSET, "left out of the time range: its events have no time");
}

void report_skipped_packet(struct stream *stream, const char *why)
{
    const struct frame *frame = &stream->frame;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.packets = 1;
    notice.bytes = MIN(frame->stop, stream->window.file_end) - frame->offset;
    if (frame->facts.begin_mask && !frame->facts.is_foreign) {
        notice.begin = time_of(stream, frame->facts.begin);
        notice.end = packet_end_time(stream);
    }
    notice_report(&stream->sink, &notice, GRAVITY_ERROR, path_of(stream), frame->offset,
                  "skipped a packet: %s", why);
}

void report_short_packet(struct stream *stream)
{
    const struct frame *frame = &stream->frame;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.begin = time_so_far(stream);
    notice_report(&stream->sink, &notice, GRAVITY_ERROR, path_of(stream), frame->offset,
                  "the packet is cut short: it declares %" PRIu64 " bytes, but %s after %" PRIu64
                  "; its events are whole",
                  frame->facts.total_bytes, frame_is_clipped(frame) ? "the next starts" : "the file ends",
                  MIN(frame->stop, stream->window.file_end) - frame->offset);
}

void report_other_uuid(struct stream *stream)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    notice_report(
        &stream->sink, &notice, GRAVITY_IRREGULAR, path_of(stream), stream->frame.offset,
        "the packet's UUID is not the metadata's; if that is another trace's, the events are wrong");
}

void report_mixed_classes(struct stream *stream)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    notice_report(&stream->sink, &notice, GRAVITY_TOLERATED, path_of(stream), stream->frame.offset,
                  "the packet is of another stream class than the one before it, and has no stream id to say "
                  "which data stream it continues");
}

static void report_narrow_step_back(struct stream *stream)
{
    const struct walk *walk = &stream->cursor.walk;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
    notice.begin = time_so_far(stream);
    notice.end = time_of(stream, walk->last_cycles);
    notice_report(&stream->sink, &notice, GRAVITY_WARNING, path_of(stream),
                  packet_cursor_offset(&stream->cursor),
                  "time steps back by %" PRIu64 " cycle%s, which a narrow timestamp can only show as a wrap; "
                  "times from here on are probably one period too late",
                  walk->narrow_step_back, plural(walk->narrow_step_back));
}

void report_step_back(struct stream *stream)
{
    if (stream->cursor.walk.narrow_step_back) {
        report_narrow_step_back(stream);
        return;
    }
    runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
    uint64_t cycles = stream->cursor.walk.last_cycles;
    notice.begin = time_of(stream, cycles);
    notice.end = time_of(stream, stream->last_cycles);
    notice_report(&stream->sink, &notice, GRAVITY_WARNING, path_of(stream),
                  packet_cursor_offset(&stream->cursor),
                  "time steps back, from cycle %" PRIu64 " to %" PRIu64
                  "; events keep their times and their order in the file",
                  stream->last_cycles, cycles);
}

void report_late_events(struct stream *stream)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
    notice.begin = time_of(stream, stream->frame.facts.end);
    notice.end = time_of(stream, stream->last_cycles);
    notice_report(&stream->sink, &notice, GRAVITY_WARNING, path_of(stream), stream->frame.offset,
                  "the packet ends at cycle %" PRIu64 ", before its last event at %" PRIu64,
                  stream->frame.facts.end, stream->last_cycles);
}
