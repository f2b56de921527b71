/* Finding how much of a track is whole. Damage is passed together with the first whole packet after it, so
 * the stream reader recovers as it does in a finished file. */
#include "source/live/track.h"

enum {
    SCOUT_STEP = 16 << 10,
    MOST_PASSED_AT_ONCE = 1 << 20,
    MOST_JUNK_BYTES = 4 << 20,
    MOST_UNFINISHED_BYTES = 64 << 20, /* Of a track in memory. */
    TELLING_JUNK_BYTES = 64,
    BLANK_BYTES = 64, /* No packet starts with so many zeros. */
};

/* How long a packet or an event that was being written at the stop may take to become whole. */
#define LONGEST_FINISH (500 * MILLISECOND)

enum finding { FOUND_GOOD, FOUND_DAMAGED, FOUND_UNKNOWN_EVENT };

bool track_has_waited(struct track *track, uint64_t end)
{
    uint64_t now = monotonic_now();
    if (end > track->doubt_end) {
        track->doubt_end = track->file->size;
        track->doubt_time = now;
    }
    return track_is_final(track) || now - track->doubt_time >= PATIENCE;
}

static void tell_waiting(struct track *track, const char *message)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (!track->has_told_waiting)
        notice_report(&track->feed->hub->request.sink, &notice, GRAVITY_WARNING, track->file->path,
                      track->passed, "%s", message);
    track->has_told_waiting = true;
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
static bool metadata_lags(const struct track *track)
{
    const char *tracer = model_env_text(track->file->origin.model, "tracer_name");
    return track->is_on_disk && !track_is_final(track) && tracer && strncmp(tracer, "lttng-", 6) == 0;
}

static void pass(struct track *track, const struct frame *frame, uint64_t end)
{
    if (frame->offset == track->stream.framer.offset && track_repeats(track, frame))
        stream_start_at(&track->stream, end);
    track->passed = end;
    track->has_junk = track->has_told_waiting = false;
}

static enum track_state meet_first(struct track *track, const struct frame *frame, runnel_error *err)
{
    track->has_first = track->feed->hub->has_packets = true;
    track->first = *frame;
    track->span.cls = frame->facts.stream;
    track->span.stream_id = frame->facts.stream_id;
    track->rank = track->span;
    track_join_successions(track, err);
    return TRACK_BUSY;
}

/* Its events are probed one batch at a time, once it has been entered. */
static enum track_state pass_unsized(struct track *track, const struct frame *frame)
{
    /* Metadata that is only half written may describe such a stream, with no events. */
    if (!frame->facts.stream->model->event_count)
        return TRACK_IDLE;
    if (track->feed->hub->reading->settings.resyncs && !track_has_waited(track, frame->offset + 1))
        return TRACK_UNSURE;
    pass(track, frame, track->file->size);
    return TRACK_BUSY;
}

/* A file may be made at its full size and filled in later, so zeros are no reason to go on. They may be
 * filler before more packets too. That takes a search of them all, which is done once they have stayed a
 * while. */
static bool awaits_filling(struct track *track, struct framer *framer, runnel_error *err)
{
    static const uint8_t zeros[BLANK_BYTES];
    struct window *window = framer->searcher.window;
    bool is_blank = track->is_on_disk && framer->offset == track->passed &&
                    window_cover(window, track->passed, BLANK_BYTES, err) &&
                    window_holds(window, track->passed, BLANK_BYTES) &&
                    memcmp(window_at(window, track->passed), zeros, BLANK_BYTES) == 0;
    if (!is_blank) {
        track->blank_since = 0;
        return false;
    }
    uint64_t now = monotonic_now();
    track->blank_since = track->blank_since ? track->blank_since : now;
    return !track_is_final(track) && (track->is_blank_searched || now - track->blank_since < PATIENCE);
}

static enum track_state pass_packets(struct track *track, struct framer *framer, runnel_error *err)
{
    const uint64_t most = track->passed + MOST_PASSED_AT_ONCE;
    enum finding worst = FOUND_GOOD;
    struct frame frame;
    struct gap gap;
    while (track->passed < most) {
        if (awaits_filling(track, framer, err))
            return TRACK_IDLE;
        bool is_found = framer_next(framer, &frame, &gap, err);
        track->is_blank_searched = track->blank_since && !is_found;
        track->has_junk = !is_found && gap.kind != GAP_NONE && !gap.is_cut;
        bool is_unsized = is_found && frame.facts.total_bytes == PACKET_UNSIZED;
        if (!is_found || (!is_unsized && frame.stop > track->file->size))
            return TRACK_IDLE;
        if (!track->has_first)
            return meet_first(track, &frame, err);
        if (is_unsized)
            return pass_unsized(track, &frame);
        enum finding finding = examine(framer, &frame, err);
        worst = MAX(worst, gap.kind != GAP_NONE ? FOUND_DAMAGED : finding);
        if (frame_is_clipped(&frame))
            continue;
        if (worst && !track_has_waited(track, frame.stop))
            return TRACK_UNSURE;
        if (worst == FOUND_UNKNOWN_EVENT && metadata_lags(track)) {
            tell_waiting(track,
                         "the metadata does not yet describe this packet's events; waiting for LTTng to "
                         "write more of it");
            return TRACK_IDLE;
        }
        pass(track, &frame, frame.stop);
        worst = FOUND_GOOD;
    }
    return TRACK_BUSY;
}

/* What follows `passed` holds no whole packet. The stream reader says what is wrong with it. */
static bool gives_up(const struct track *track)
{
    uint64_t left = track->file->size - track->passed;
    bool is_too_long = left > MOST_JUNK_BYTES && !track->blank_since;
    return track->is_whole || (track->has_junk && (is_too_long || track_is_final(track))) ||
           (!track->is_on_disk && left > MOST_UNFINISHED_BYTES);
}

enum track_state track_await_rest(struct track *track, uint64_t offset, runnel_error *err)
{
    struct feed *feed = track->feed;
    if (offset >= track->size_at_stop)
        return TRACK_IDLE;
    if (!feed->kind->finish || track->is_whole || monotonic_now() - feed->hub->stop_time >= LONGEST_FINISH)
        return TRACK_BUSY;
    feed->kind->finish(feed, track, err);
    return TRACK_UNSURE;
}

static void tell_junk(struct track *track)
{
    if (track->has_junk && !track->is_on_disk && track->file->size - track->passed >= TELLING_JUNK_BYTES)
        tell_waiting(track,
                     "bytes arrive, but no packet starts in them so far (is the metadata right, and any "
                     "baud rate?)");
}

enum track_state track_scout(struct track *track, runnel_error *err)
{
    const uint64_t before = track->passed;
    struct window window;
    struct framer framer;
    window_open(&window, track->feed->hub->reading, track->file, SCOUT_STEP);
    framer_init(&framer, &window, before);
    framer.last_size = track->stream.framer.last_size;
    enum track_state state = pass_packets(track, &framer, err);
    window_close(&window);
    if (track->passed > before)
        return TRACK_BUSY;
    if (state != TRACK_IDLE || failed(err))
        return state;
    track->stream.must_hold_packets = !track->is_on_disk || !track->feed->hub->has_packets;
    if (gives_up(track))
        state = TRACK_BUSY;
    else if (track_is_final(track))
        state = track_await_rest(track, track->passed, err);
    else
        tell_junk(track);
    if (state == TRACK_BUSY)
        track->passed = track->file->size;
    return state;
}
