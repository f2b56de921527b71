/* Finding how much of a live stream is whole. Damage is passed together with the first whole packet after it,
 * so the stream reader recovers as it does in a finished file. */
#include "input/live/live_stream.h"

enum {
    LOOKAHEAD_STEP = 16 << 10,
    MOST_PASSED_AT_ONCE = 1 << 20,
    MOST_JUNK_BYTES = 4 << 20,
    MOST_UNFINISHED_BYTES = 64 << 20, /* The limit for a live stream that is held in memory. */
    TELLING_JUNK_BYTES = 64,
    BLANK_BYTES = 64, /* No packet starts with so many zeros. */
};

/* How long a packet or an event that was being written at the stop may take to become whole. */
#define LONGEST_FINISH (500 * MILLISECOND)

enum finding { FOUND_GOOD, FOUND_DAMAGED, FOUND_UNKNOWN_EVENT };

bool live_stream_has_waited(struct live_stream *live_stream, uint64_t end)
{
    uint64_t now = monotonic_now();
    if (end > live_stream->doubt_end) {
        live_stream->doubt_end = live_stream->file->size;
        live_stream->doubt_time = now;
    }
    return live_stream_is_final(live_stream) || now - live_stream->doubt_time >= PATIENCE;
}

static void tell_waiting(struct live_stream *live_stream, const char *message)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (!live_stream->has_told_waiting)
        notice_report(&live_stream->feed->hub->request.sink, &notice, GRAVITY_WARNING,
                      live_stream->file->path, live_stream->passed, "%s", message);
    live_stream->has_told_waiting = true;
}

static enum finding examine(struct framer *framer, const struct frame *frame, runnel_error *err)
{
    const struct decoder *decoder = &framer->searcher.window->reading->walker.decoder;
    if (frame_is_clipped(frame))
        return FOUND_DAMAGED;
    if (packet_is_protected(&frame->facts.protection) ||
        search_try(&framer->searcher, frame, err) == TRIAL_CLEAN)
        return FOUND_GOOD;
    return decoder->needed || decoder->fault_class ? FOUND_DAMAGED : FOUND_UNKNOWN_EVENT;
}

/* LTTng may write a trace's metadata long after the packets that need it. */
static bool metadata_lags(const struct live_stream *live_stream)
{
    return live_stream->is_on_disk && !live_stream_is_final(live_stream) &&
           model_is_from_lttng(live_stream->file->origin.model);
}

static void pass(struct live_stream *live_stream, const struct frame *frame, uint64_t end)
{
    if (frame->offset == live_stream->stream.framer.offset && live_stream_repeats(live_stream, frame))
        stream_start_at(&live_stream->stream, end);
    live_stream->passed = end;
    live_stream->has_junk = live_stream->has_told_waiting = false;
}

static enum live_stream_state meet_first(struct live_stream *live_stream, const struct frame *frame,
                                         runnel_error *err)
{
    live_stream->has_first = live_stream->feed->hub->has_packets = true;
    live_stream->first = *frame;
    live_stream->range.cls = frame->facts.stream;
    live_stream->range.stream_id = frame->facts.stream_id;
    live_stream->rank = live_stream->range;
    live_stream_join_successions(live_stream, err);
    return LIVE_STREAM_BUSY;
}

/* Its events are probed one batch at a time, once it has been entered. */
static enum live_stream_state pass_unsized(struct live_stream *live_stream, const struct frame *frame)
{
    /* Metadata that is only half written may describe such a stream, with no events. */
    if (!frame->facts.stream->model->event_count)
        return LIVE_STREAM_IDLE;
    if (live_stream->feed->hub->reading->settings.resyncs &&
        !live_stream_has_waited(live_stream, frame->offset + 1))
        return LIVE_STREAM_UNSURE;
    pass(live_stream, frame, live_stream->file->size);
    return LIVE_STREAM_BUSY;
}

/* A file may be made at its full size and filled in later, so reading waits at zeros. But zeros may also be
 * filler before more packets. Finding out means searching them all, which is done once they have stayed
 * unchanged for a while. */
static bool awaits_filling(struct live_stream *live_stream, struct framer *framer, runnel_error *err)
{
    static const uint8_t zeros[BLANK_BYTES];
    struct window *window = framer->searcher.window;
    bool is_blank = live_stream->is_on_disk && framer->offset == live_stream->passed &&
                    window_cover(window, live_stream->passed, BLANK_BYTES, err) &&
                    window_holds(window, live_stream->passed, BLANK_BYTES) &&
                    memcmp(window_at(window, live_stream->passed), zeros, BLANK_BYTES) == 0;
    if (!is_blank) {
        live_stream->blank_since = 0;
        return false;
    }
    uint64_t now = monotonic_now();
    live_stream->blank_since = live_stream->blank_since ? live_stream->blank_since : now;
    return !live_stream_is_final(live_stream) &&
           (live_stream->is_blank_searched || now - live_stream->blank_since < PATIENCE);
}

static enum live_stream_state pass_packets(struct live_stream *live_stream, struct framer *framer,
                                           runnel_error *err)
{
    const uint64_t most = live_stream->passed + MOST_PASSED_AT_ONCE;
    enum finding worst = FOUND_GOOD;
    struct frame frame;
    struct gap gap;
    while (live_stream->passed < most) {
        if (awaits_filling(live_stream, framer, err))
            return LIVE_STREAM_IDLE;
        bool is_found = framer_next(framer, &frame, &gap, err);
        live_stream->is_blank_searched = live_stream->blank_since && !is_found;
        live_stream->has_junk = !is_found && gap.kind != GAP_NONE && !gap.is_cut;
        bool is_unsized = is_found && frame.facts.total_bytes == PACKET_UNSIZED;
        if (!is_found || (!is_unsized && frame.stop > live_stream->file->size))
            return LIVE_STREAM_IDLE;
        if (!live_stream->has_first)
            return meet_first(live_stream, &frame, err);
        if (is_unsized)
            return pass_unsized(live_stream, &frame);
        enum finding finding = examine(framer, &frame, err);
        worst = MAX(worst, gap.kind != GAP_NONE ? FOUND_DAMAGED : finding);
        if (frame_is_clipped(&frame))
            continue;
        if (worst && !live_stream_has_waited(live_stream, frame.stop))
            return LIVE_STREAM_UNSURE;
        if (worst == FOUND_UNKNOWN_EVENT && metadata_lags(live_stream)) {
            tell_waiting(live_stream,
                         "the metadata does not yet describe this packet's events; waiting for LTTng to "
                         "write more of it");
            return LIVE_STREAM_IDLE;
        }
        pass(live_stream, &frame, frame.stop);
        worst = FOUND_GOOD;
    }
    return LIVE_STREAM_BUSY;
}

/* What follows `passed` holds no whole packet. The stream reader says what is wrong with it. */
static bool gives_up(const struct live_stream *live_stream)
{
    uint64_t left = live_stream->file->size - live_stream->passed;
    bool is_too_long = left > MOST_JUNK_BYTES && !live_stream->blank_since;
    return live_stream->is_whole ||
           (live_stream->has_junk && (is_too_long || live_stream_is_final(live_stream))) ||
           (!live_stream->is_on_disk && left > MOST_UNFINISHED_BYTES);
}

enum live_stream_state live_stream_await_rest(struct live_stream *live_stream, uint64_t offset,
                                              runnel_error *err)
{
    struct feed *feed = live_stream->feed;
    if (offset >= live_stream->size_at_stop)
        return LIVE_STREAM_IDLE;
    if (!feed->kind->finish || live_stream->is_whole ||
        monotonic_now() - feed->hub->stop_time >= LONGEST_FINISH)
        return LIVE_STREAM_BUSY;
    feed->kind->finish(feed, live_stream, err);
    return LIVE_STREAM_UNSURE;
}

static void tell_junk(struct live_stream *live_stream)
{
    if (live_stream->has_junk && !live_stream->is_on_disk &&
        live_stream->file->size - live_stream->passed >= TELLING_JUNK_BYTES)
        tell_waiting(live_stream,
                     "bytes arrive, but no packet starts in them so far (is the metadata right, and any "
                     "baud rate?)");
}

enum live_stream_state live_stream_look_ahead(struct live_stream *live_stream, runnel_error *err)
{
    const uint64_t before = live_stream->passed;
    struct window window;
    struct framer framer;
    window_open(&window, live_stream->feed->hub->reading, live_stream->file, LOOKAHEAD_STEP);
    framer_init(&framer, &window, before);
    framer.last_size = live_stream->stream.framer.last_size;
    enum live_stream_state state = pass_packets(live_stream, &framer, err);
    window_close(&window);
    if (live_stream->passed > before)
        return LIVE_STREAM_BUSY;
    if (state != LIVE_STREAM_IDLE || failed(err))
        return state;
    live_stream->stream.must_hold_packets = !live_stream->is_on_disk || !live_stream->feed->hub->has_packets;
    if (gives_up(live_stream))
        state = LIVE_STREAM_BUSY;
    else if (live_stream_is_final(live_stream))
        state = live_stream_await_rest(live_stream, live_stream->passed, err);
    else
        tell_junk(live_stream);
    if (state == LIVE_STREAM_BUSY)
        live_stream->passed = live_stream->file->size;
    return state;
}
