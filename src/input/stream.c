#include "input/stream.h"

#include "input/damage.h"
#include "input/misplaced.h"
#include "input/resync.h"

/* A stream that reads little of a file does not fill a whole window. The framer looks at the next header too.
 */
static size_t window_step(const struct stream *stream)
{
    enum { NEXT_HEADER_BYTES = 256 };
    const struct packet_range *ranges = stream->layout->ranges;
    const struct packet_range *first = &ranges[stream->range], *last = &ranges[stream->stop.range];
    const uint64_t wanted =
        first == last ? add_saturating(last->end - first->start, NEXT_HEADER_BYTES) : UINT64_MAX;
    return (size_t)MIN(wanted, (uint64_t)stream->reading->settings.window_bytes);
}

static void open_range(struct stream *stream)
{
    const struct packet_range *range = &stream->layout->ranges[stream->range];
    bool is_same_file = stream->window.file == range->file;
    if (is_same_file && range[-1].end == range->start)
        return;
    unpacker_clear(&stream->unpacker, stream->reading);
    if (!is_same_file) {
        window_close(&stream->window);
        window_open(&stream->window, stream->reading, range->file, window_step(stream));
    }
    framer_init(&stream->framer, &stream->window, range->start);
}

void stream_open(struct stream *stream, struct read_context *reading, const struct layout *layout,
                 struct extent extent)
{
    *stream = (struct stream){
        .reading = reading,
        .sink = reading->sink,
        .layout = layout,
        .range = extent.first,
        .stop = { extent.end - 1, UINT64_MAX },
        .cursor.window = &stream->window,
    };
    if (layout->before && !extent.first)
        stream->loss_counters.current = *layout->before;
    if (extent.first < extent.end)
        open_range(stream);
}

void stream_start_at(struct stream *stream, uint64_t offset)
{
    stream->framer.offset = offset;
}

void stream_start_small(struct stream *stream)
{
    enum { FIRST_STEP = 512 };
    struct window *window = &stream->window;
    if (window->file && !file_is_pipe(window->file) && window->step <= LEAST_ONWARD_STEP)
        window->step = MIN(window->step, (size_t)FIRST_STEP);
}

void stream_close(struct stream *stream)
{
    packet_cursor_leave(&stream->cursor);
    unpacker_clear(&stream->unpacker, stream->reading);
    window_close(&stream->window);
    loss_counters_free(&stream->loss_counters);
}

static void leave_packet(struct stream *stream)
{
    const struct packet_facts *facts = &stream->frame.facts;
    struct stream_counters *counters = &stream->loss_counters.current;
    if (!stream->cursor.packet)
        return;
    counters->clock = stream->cursor.walk.clock;
    if (facts->roles & ROLE_LATE_TIMESTAMP)
        counters->clock = clock_advance(counters->clock, facts->end, facts->end_mask);
    counters->last_cycles = stream->cursor.walk.last_cycles;
    packet_cursor_leave(&stream->cursor);
}

static bool has_more_in_range(const struct stream *stream)
{
    uint64_t offset = stream->framer.offset;
    bool is_stopped = stream->range == stream->stop.range && offset > stream->stop.offset;
    return stream->framer.doubted ||
           (offset < MIN(stream->layout->ranges[stream->range].end, stream->window.file_end) && !is_stopped);
}

/* Adjusts the counters that several CPUs share, so that they count only this stream's packets. */
static void renumber(struct stream *stream, struct frame *frame)
{
    const struct packet_range *range = &stream->layout->ranges[stream->range];
    const struct stream_counters *counters = &stream->loss_counters.current;
    struct packet_facts *facts = &frame->facts;
    if (frame->offset == range->first_packet) {
        uint64_t sequence = counters->packet_count ? counters->sequence + 1 + range->lost_before.packets : 0;
        stream->of_others.packets = facts->sequence - sequence;
        stream->of_others.events = facts->discarded - counters->discarded - range->lost_before.events;
    }
    if (stream->layout->shares_sequence)
        facts->sequence = (facts->sequence - stream->of_others.packets) & facts->sequence_mask;
    if (stream->layout->shares_discarded)
        facts->discarded = (facts->discarded - stream->of_others.events) & facts->discarded_mask;
}

/* Sets `stream->frame`, and selects the loss counters of its stream. */
static bool next_frame(struct stream *stream, runnel_error *err)
{
    for (;;) {
        while (!has_more_in_range(stream)) {
            if (stream->range == stream->stop.range)
                return false;
            stream->range++;
            open_range(stream);
        }
        if (stream->framer.doubted) {
            framer_resolve_doubt(&stream->framer, err);
            continue;
        }
        struct frame frame;
        struct gap gap;
        bool is_found = framer_next(&stream->framer, &frame, &gap, err);
        if (failed(err) || (is_found && !loss_counters_select(&stream->loss_counters, &frame, err)))
            return false;
        if (is_found)
            packet_rebase_times(&frame.facts, stream->loss_counters.current.clock);
        if (is_found && (stream->layout->shares_sequence || stream->layout->shares_discarded))
            renumber(stream, &frame);
        if (gap.kind != GAP_NONE) {
            gap.kind = seal_forbids_gap(&stream->window, &gap, err) ? GAP_DAMAGE : gap.kind;
            report_gap(stream, &gap, is_found ? &frame : NULL);
            stream->follows_damage = true;
        }
        if (is_found) {
            const struct stream_class *before = stream->frame.facts.stream;
            stream->frame = frame;
            stream->packet_has_events = false;
            if (before && before->id != frame.facts.stream->id && !(frame.facts.roles & ROLE_STREAM_ID))
                report_mixed_classes(stream);
            return true;
        }
    }
}

static uint64_t contiguous_end(const struct stream *stream)
{
    const struct packet_range *ranges = stream->layout->ranges;
    size_t last = MIN(stream->range + 8, stream->stop.range), i = stream->range;
    while (i < last && ranges[i + 1].file == ranges[i].file && ranges[i + 1].start == ranges[i].end)
        i++;
    return ranges[i].end;
}

static bool enter_protected(struct stream *stream, runnel_error *err)
{
    runnel_error cause = { 0 };
    bool ok = unpacker_enter(&stream->unpacker, &stream->cursor, &stream->frame, contiguous_end(stream),
                             &cause, err);
    if (!ok && !failed(err))
        report_skipped_packet(stream, cause.message);
    else if (ok && failed(&cause) && !stream->follows_damage)
        seal_report_gap(&stream->sink, stream->window.file, &stream->loss_counters.current, &stream->frame,
                        &cause);
    stream->follows_damage |= stream->frame.facts.protection.trace_id && failed(&cause);
    return ok;
}

static const char guessed[] = ", and guessed that events start again after them; those nearby may be false";

static void check_start(struct stream *stream, runnel_error *err)
{
    uint64_t offset = packet_cursor_offset(&stream->cursor);
    runnel_error cause = { 0 };
    error_set(&cause, RUNNEL_INVALID, "the stream does not start with plausible events");
    if (resync_skip_start(&stream->cursor, err))
        report_lost_events(stream, &cause, offset, packet_cursor_offset(&stream->cursor), guessed);
}

static void set_clock(struct stream *stream)
{
    const struct stream_counters *counters = &stream->loss_counters.current;
    struct walk *walk = &stream->cursor.walk;
    walk->clock = stream->frame.facts.begin;
    stream->last_cycles = walk->last_cycles = counters->last_cycles;
    /* A narrow stamp just before the packet's begin would otherwise count as a whole period after it. */
    if (stream->window.file->folder->quirks.events_before_begin && counters->last_cycles)
        walk->clock = MIN(walk->clock, counters->last_cycles);
}

static void skip_given_events(struct stream *stream, runnel_error *err)
{
    struct packet_cursor *cursor = &stream->cursor;
    cursor->walk.last_cycles = 0;
    for (size_t count; cursor->walk.position < stream->given_bits;) {
        enum packet_cursor_result result = packet_cursor_walk(cursor, NULL, 1, &count, err);
        if (result != CURSOR_MORE && result != CURSOR_STEPPED_BACK)
            break;
    }
    stream->given_bits = 0;
}

static bool enter_frame(struct stream *stream, runnel_error *err)
{
    const struct packet_facts *facts = &stream->frame.facts;
    if (facts->is_foreign) {
        report_skipped_packet(stream, "it is foreign: it bears another trace's identity");
        return false;
    }
    if (facts->has_other_uuid && !stream->warned_of_uuid)
        report_other_uuid(stream);
    stream->warned_of_uuid |= facts->has_other_uuid;
    if (stream->layout->needs_times && !facts->stream->clock && !stream->warned_of_no_time) {
        report_no_time(&stream->sink, stream->layout, stream->window.file);
        stream->warned_of_no_time = true;
    }
    /* The counters of a sealed packet are believed only once its tag is verified. */
    const bool is_sealed = facts->protection.trace_id != NULL;
    if (is_sealed && !enter_protected(stream, err))
        return false;
    if (stream->layout->is_sampled && !follow_true_predecessor(stream, err))
        return false;
    const struct loss_counts lost =
        stream_counters_enter(&stream->loss_counters.current, &stream->sink, stream->window.file,
                              &stream->frame, stream->follows_damage);
    stream->losses.packets += lost.packets;
    stream->losses.events += lost.events;
    stream->follows_damage = false;
    if (!is_sealed && !(unpacker_is_needed(&stream->window, facts)
                            ? enter_protected(stream, err)
                            : packet_cursor_enter(&stream->cursor, &stream->frame, err)))
        return false;
    set_clock(stream);
    if (stream->given_bits)
        skip_given_events(stream, err);
    stream->pending = CURSOR_MORE;
    if (facts->content_bits == PACKET_UNSIZED && stream->reading->settings.resyncs)
        check_start(stream, err);
    return !failed(err);
}

bool stream_next_packet(struct stream *stream, runnel_error *err)
{
    leave_packet(stream);
    while (stream->window.file && !failed(err) && next_frame(stream, err)) {
        if (enter_frame(stream, err) && stream->cursor.packet)
            return true;
        packet_cursor_leave(&stream->cursor);
    }
    if (stream->window.file && file_is_pipe(stream->window.file) && !failed(err))
        seal_check_pipe(&stream->unpacker.progress, &stream->window, &stream->sink);
    return false;
}

/* Reports the rest of the file as lost, after damage in a stream with no packets. */
static void lose_rest(struct stream *stream, const runnel_error *cause, runnel_error *err)
{
    struct packet_cursor *cursor = &stream->cursor;
    uint64_t offset = packet_cursor_offset(cursor);
    bool resyncs = stream->reading->settings.resyncs, is_cut = stream->pending == CURSOR_CUT;
    stream->window.pin = offset;
    bool is_filler = search_is_filler(&stream->window, offset + (cursor->walk.position % 8 != 0), err);
    stream->window.pin = UINT64_MAX;
    if (!is_filler && resyncs && !failed(err) && resync_find(cursor, err)) {
        report_lost_events(stream, cause, offset, packet_cursor_offset(cursor), guessed);
        stream->pending = CURSOR_MORE;
        return;
    }
    uint64_t end = search_file_end(&stream->window, err);
    if (is_filler)
        report_gap(stream, &(struct gap){ .kind = GAP_FILLER, .offset = offset, .size = end - offset }, NULL);
    else if (!failed(err))
        report_lost_events(stream, cause, offset, end,
                           is_cut    ? ""
                           : resyncs ? " to the end of the file; the resync option found no more events"
                                     : " to the end of the file, and events just before may be false; "
                                       "the resync option searches for more");
    leave_packet(stream);
}

static void end_at_bad_event(struct stream *stream, runnel_error *err)
{
    const struct frame *frame = &stream->frame;
    runnel_error cause = { 0 };
    describe_bad_event(stream, stream->pending, &cause);
    if (frame->facts.content_bits == PACKET_UNSIZED) {
        lose_rest(stream, &cause, err);
        return;
    }
    uint64_t offset = packet_cursor_offset(&stream->cursor);
    uint64_t end = frame->offset + (frame->facts.content_bits + 7) / 8;
    if (stream->pending == CURSOR_BAD_EVENT) {
        end = MIN(end, MIN(frame->stop, stream->window.file_end));
        stream->framer.doubted = frame->offset + 1;
    }
    report_lost_events(stream, &cause, offset, end, "");
    stream->follows_damage = frame_is_clipped(frame);
    leave_packet(stream);
}

static void end_packet(struct stream *stream, runnel_error *err)
{
    const struct frame *frame = &stream->frame;
    const struct packet_facts *facts = &frame->facts;
    if (facts->total_bytes != PACKET_UNSIZED) {
        /* Whether a pipe holds the whole packet is known only after reading its padding. */
        if (file_is_pipe(stream->window.file) && !stream->reading->settings.is_eager)
            window_cover(&stream->window, frame->stop - 1, 1, err);
        if (frame_is_clipped(frame) || frame->stop > stream->window.file_end)
            report_short_packet(stream);
        stream->follows_damage = frame_is_clipped(frame);
    }
    if (stream->packet_has_events && stream->last_cycles > facts->end && facts->end_mask == UINT64_MAX &&
        facts->end >= facts->begin && facts->end && !stream->window.file->folder->quirks.events_after_end)
        report_late_events(stream);
    leave_packet(stream);
}

size_t stream_read_packet(struct stream *stream, runnel_event *events, size_t room, runnel_error *err)
{
    while (stream->cursor.packet && !failed(err)) {
        size_t count = 0;
        switch (stream->pending) {
        case CURSOR_MORE:
            stream->pending = packet_cursor_walk(&stream->cursor, events, room, &count, err);
            break;
        case CURSOR_STEPPED_BACK:
            stream->earliest_step_back = MIN(stream->earliest_step_back, stream->cursor.walk.last_cycles);
            report_step_back(stream);
            stream->pending = CURSOR_MORE;
            break;
        case CURSOR_ENDED:
            end_packet(stream, err);
            break;
        default:
            end_at_bad_event(stream, err);
        }
        if (count) {
            const struct walk *walk = &stream->cursor.walk;
            stream->last_cycles = stream->pending == CURSOR_STEPPED_BACK ? walk->clock : walk->last_cycles;
            stream->has_events = stream->packet_has_events = true;
            return count;
        }
    }
    return 0;
}
