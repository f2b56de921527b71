/* Giving the packets and events of a cursor to rewriters. Streams are taken one after another, unless the
 * selection needs the events merged. */
#include "convert/conversion.h"

enum { BATCH_EVENTS = 512, MOST_COUNTED_EVENTS = 4096 };

/* The packets of one stream class and stream id within an input stream. In a pipe, each CPU may be such a
 * stream too. */
struct output_stream {
    uint64_t key[4];
    struct rewriter rewriter;
    struct output_stream *next;
    bool has_packet;
    uint64_t sequence, discarded, packet_count; /* As of the last packet seen. */
};

/* How far one input stream has been converted. */
struct input_stream {
    struct output_stream *output_streams, *current;
    struct time_range range;
    const struct packet_origin *origin; /* Of the current output stream's packet. */
    uint64_t serial;
    uint64_t first_cpu;
    struct loss_counts losses; /* The stream's, as of the last packet seen. */
};

struct conversion_feed {
    struct conversion *job;
    struct input_stream *input_streams;
    struct map output_streams;
    uint64_t left; /* Of the limit, where the cursor gives unselected events too and so cannot apply it. */
};

static struct output_stream *find_output_stream(struct conversion_feed *feed,
                                                struct input_stream *input_stream,
                                                const struct stream *stream, runnel_error *err)
{
    const struct packet_facts *facts = &stream->cursor.packet->facts;
    if (!input_stream->output_streams)
        input_stream->first_cpu = stream->frame.cpu;
    const uint64_t cpu =
        cpus_are_streams(&stream->loss_counters.cpus) ? stream->frame.cpu : input_stream->first_cpu;
    const uint64_t key[] = { (uint64_t)(input_stream - feed->input_streams), facts->stream->id,
                             facts->stream_id, cpu };
    struct output_stream *output_stream = map_get(&feed->output_streams, key, sizeof key);
    if (output_stream)
        return output_stream;
    output_stream = ARENA_NEW(&feed->job->arena, struct output_stream, 1, err);
    if (!output_stream)
        return NULL;
    memcpy(output_stream->key, key, sizeof key);
    output_stream->rewriter.shared = &feed->job->rewriting;
    output_stream->next = input_stream->output_streams;
    input_stream->output_streams = output_stream;
    return map_put(&feed->output_streams, &feed->job->arena, output_stream->key, sizeof key, output_stream,
                   err)
               ? output_stream
               : NULL;
}

static bool is_selected(const struct time_range *range, const struct packet *packet, uint64_t cycles)
{
    const struct clock_class *clock = packet->facts.stream->clock;
    if (!clock)
        return !range_is_bounded(range);
    struct wide time = clock_time(clock, packet->origin->shift, cycles);
    return !wide_less(time, range->begin) && !wide_less(range->end, time);
}

static bool is_before(const struct time_range *range, const struct packet *packet, uint64_t cycles)
{
    const struct clock_class *clock = packet->facts.stream->clock;
    return clock && wide_less(clock_time(clock, packet->origin->shift, cycles), range->begin);
}

static struct packet_changes find_changes(struct output_stream *output_stream, const struct time_range *range,
                                          const struct stream *stream)
{
    const struct packet *packet = stream->cursor.packet;
    const struct packet_facts *facts = &packet->facts;
    /* The merge skips packets that have no selected events. They must not be counted as lost. */
    uint64_t seen = stream->loss_counters.current.packet_count - output_stream->packet_count;
    uint64_t step = output_stream->has_packet
                        ? counter_rise(output_stream->sequence, facts->sequence, facts->sequence_mask)
                        : 0;
    /* A tracer that crashed may have left a meaningless end time. */
    bool has_end = packet_has_end(facts) && facts->end >= facts->begin && facts->end != UINT64_MAX;
    struct packet_changes changes = {
        .lost_packets = step - MIN(step, seen),
        .discarded_events = counter_rise(output_stream->discarded, facts->discarded, facts->discarded_mask),
        .keeps_begin =
            (facts->begin_mask || !facts->stream->clock) && is_selected(range, packet, facts->begin),
        .keeps_end = has_end && is_selected(range, packet, facts->end),
    };
    output_stream->has_packet = true;
    output_stream->sequence = facts->sequence;
    output_stream->discarded = facts->discarded;
    output_stream->packet_count = stream->loss_counters.current.packet_count;
    return changes;
}

static bool leave_packet(struct input_stream *input_stream, runnel_error *err)
{
    struct output_stream *output_stream = input_stream->current;
    input_stream->current = NULL;
    return !failed(err) && (!output_stream || rewriter_leave(&output_stream->rewriter, err));
}

static bool enter_packet(struct conversion_feed *feed, struct input_stream *input_stream,
                         const struct stream *stream, runnel_error *err)
{
    const struct packet *packet = stream->cursor.packet;
    struct output_stream *output_stream =
        leave_packet(input_stream, err) ? find_output_stream(feed, input_stream, stream, err) : NULL;
    if (!output_stream)
        return false;
    struct packet_changes changes = find_changes(output_stream, &input_stream->range, stream);
    /* Only the stream knows which counters its CPUs share. */
    if (stream->loss_counters.cpus.has_changed) {
        changes.lost_packets = stream->losses.packets - input_stream->losses.packets;
        changes.discarded_events = stream->losses.events - input_stream->losses.events;
    }
    input_stream->losses = stream->losses;
    input_stream->current = output_stream;
    input_stream->origin = packet->origin;
    input_stream->serial = packet->serial;
    struct translation *translation =
        conversion_translation(feed->job, packet_file(packet)->folder->index, err);
    return translation && rewriter_enter(&output_stream->rewriter, translation, packet, &changes, err);
}

static void finish_input_stream(struct input_stream *input_stream, runnel_error *err)
{
    leave_packet(input_stream, err);
    for (; input_stream->output_streams; input_stream->output_streams = input_stream->output_streams->next)
        rewriter_finish(&input_stream->output_streams->rewriter, err);
}

static bool may_go_on(struct conversion_feed *feed, runnel_error *err)
{
    return job_may_go_on(&feed->job->request->hooks, err) && cursor_check(feed->job->cursor, err);
}

/* The last event ends at the bit `end`. */
static bool feed_batch(struct conversion_feed *feed, struct input_stream *input_stream, runnel_event *events,
                       size_t count, uint64_t end, runnel_error *err)
{
    struct rewriter *rewriter = &input_stream->current->rewriter;
    size_t kept = cursor_keep(feed->job->cursor, &input_stream->range, events, count, err);
    return kept == count ? rewrite_run(rewriter, events, count, end, err)
                         : !failed(err) && rewrite_events(rewriter, events, kept, err);
}

/* Each of these two takes the stream's next batch, and is false at the packet's end or with `err` set. */

static bool feed_recorded(struct conversion_feed *feed, struct input_stream *input_stream,
                          struct stream *stream, runnel_error *err)
{
    runnel_event events[BATCH_EVENTS];
    size_t count = stream_read_packet(stream, events, BATCH_EVENTS, err);
    return count && feed_batch(feed, input_stream, events, count, stream->cursor.walk.position, err);
}

/* Walks a batch without storing its events, which checks them just as well and costs less. Time never steps
 * back within a batch, so its first event and its last time tell whether it can be copied whole. A second
 * walk finds that first event, and goes on event by event for as long as the rest cannot be copied. */
static bool feed_counted(struct conversion_feed *feed, struct input_stream *input_stream,
                         struct stream *stream, runnel_error *err)
{
    struct rewriter *rewriter = &input_stream->current->rewriter;
    struct walker *walker = &stream->reading->walker;
    const struct walk *after = &stream->cursor.walk;
    struct walk again = *after;
    if (!stream_read_packet(stream, NULL, MOST_COUNTED_EVENTS, err))
        return false;
    again.packet = after->packet;
    again.end = after->position;
    const bool is_end_selected = is_selected(&input_stream->range, after->packet, after->clock);
    /* As when the selection starts in the next packet. */
    if (is_before(&input_stream->range, after->packet, after->clock))
        return true;
    runnel_event events[BATCH_EVENTS];
    for (size_t room = 1; again.position < again.end; room = MIN(2 * room, BATCH_EVENTS)) {
        size_t count = 0;
        if (walk_events(walker, &again, events, room, &count) == WALK_FAILED)
            return fail_with(err, &walker->decoder.error);
        if (!count)
            continue;
        if (wide_less(input_stream->range.end, event_wide_time(events)))
            break;
        if (is_end_selected && is_selected(&input_stream->range, after->packet, events->cycles) &&
            rewriter_can_copy_from(rewriter, events))
            return rewriter_copy(rewriter, events, after->clock, after->position, err);
        if (!feed_batch(feed, input_stream, events, count, again.position, err))
            return false;
    }
    return true;
}

/* With no size, a packet may be taken up again after damage, at a place that a second walk would miss. */
static bool is_likely_copied(const struct conversion_feed *feed, const struct rewriter *rewriter)
{
    return rewriter->stream->copy_alignment && rewriter->facts.content_bits != PACKET_UNSIZED &&
           !query_filters(cursor_query(feed->job->cursor));
}

static bool feed_packet(struct conversion_feed *feed, struct input_stream *input_stream,
                        struct stream *stream, runnel_error *err)
{
    const bool counts = is_likely_copied(feed, &input_stream->current->rewriter);
    while ((counts ? feed_counted : feed_recorded)(feed, input_stream, stream, err) && may_go_on(feed, err))
        continue;
    return may_go_on(feed, err);
}

static void feed_stream(struct conversion_feed *feed, size_t index, runnel_error *err)
{
    struct cursor *cursor = feed->job->cursor;
    struct input_stream *input_stream = &feed->input_streams[index];
    struct extent extent;
    const struct layout *layout = cursor_locate(cursor, index, &extent, err);
    if (!layout || extent.first == extent.end)
        return;
    /* The packet before the selection tells how much of the count of discarded events is from before it. Its
     * events are not read. */
    const size_t first_selected = extent.first;
    extent.first -= extent.first > 0;
    struct stream stream;
    stream_open(&stream, cursor_reading(cursor), layout, extent);
    while (stream_next_packet(&stream, err) && enter_packet(feed, input_stream, &stream, err) &&
           (stream.range < first_selected || feed_packet(feed, input_stream, &stream, err)))
        continue;
    stream_close(&stream);
    cursor_check(cursor, err);
    finish_input_stream(input_stream, err);
}

/* A stream may go on through the chunks of a session. */
static void count_stream(struct conversion *job, const struct layout *layout, bool is_done, runnel_error *err)
{
    for (size_t i = 0; i < layout->range_count; i++) {
        const size_t folder = layout->ranges[i].file->folder->index;
        if (!is_done)
            job->translations[folder]->ranges_left++;
        else if (!--job->translations[folder]->ranges_left)
            conversion_release_translation(job, folder, err);
    }
}

static void feed_each_stream(struct conversion_feed *feed, runnel_error *err)
{
    const struct layouts *layouts = trace_layouts(feed->job->trace);
    for (size_t i = 0; i < layouts->count; i++)
        count_stream(feed->job, &layouts->items[i], false, err);
    for (size_t i = 0; i < layouts->count && !failed(err); i++) {
        feed_stream(feed, i, err);
        count_stream(feed->job, &layouts->items[i], true, err);
    }
}

/* A run's events are of the packets that their lanes stand in. */
static size_t find_lane(const struct cursor *cursor, const runnel_event *event, size_t guess)
{
    size_t count = trace_layouts(cursor_trace(cursor))->count;
    for (size_t i = 0; i < count; i++, guess = guess + 1 < count ? guess + 1 : 0) {
        const struct stream *stream = cursor_stream(cursor, guess);
        if (stream && stream->cursor.packet == event->packet)
            return guess;
    }
    return count;
}

/* Only a guess, since streams may share a file. */
static size_t *guess_lanes(struct conversion *job, runnel_error *err)
{
    const struct layouts *layouts = trace_layouts(job->trace);
    size_t *by_file = ARENA_NEW(&job->arena, size_t, trace_catalog(job->trace)->file_count, err);
    for (size_t lane = 0; by_file && lane < layouts->count; lane++)
        for (size_t i = 0; i < layouts->items[lane].range_count; i++)
            by_file[layouts->items[lane].ranges[i].file->origin.index] = lane;
    return by_file;
}

static bool feed_merged_event(struct conversion_feed *feed, size_t *lanes_by_file, const runnel_event *event,
                              runnel_error *err)
{
    const struct cursor *cursor = feed->job->cursor;
    const struct packet *packet = event->packet;
    size_t lane = find_lane(cursor, event, lanes_by_file[packet->origin->index]);
    if (lane == trace_layouts(cursor_trace(cursor))->count)
        return fail(err, RUNNEL_UNSUPPORTED, "events from this kind of source cannot be converted");
    lanes_by_file[packet->origin->index] = lane;
    struct input_stream *input_stream = &feed->input_streams[lane];
    bool is_entered = input_stream->origin == packet->origin && input_stream->serial == packet->serial;
    return (is_entered || enter_packet(feed, input_stream, cursor_stream(cursor, lane), err)) &&
           rewrite_event(&input_stream->current->rewriter, event, err);
}

static bool is_kept(struct conversion_feed *feed, const runnel_event *event,
                    const struct event_thread *thread, runnel_error *err)
{
    feed->left -= thread->is_in_range && thread->is_selected;
    return thread->is_in_range && cutting_keeps(&feed->job->cutting, event, thread, err);
}

static void feed_merged(struct conversion_feed *feed, runnel_error *err)
{
    struct cursor *cursor = feed->job->cursor;
    size_t *lanes_by_file = guess_lanes(feed->job, err);
    const runnel_event *const *run;
    for (size_t count; feed->left && (count = cursor_take(cursor, &run, err)) != 0 && may_go_on(feed, err);) {
        const struct event_thread *threads = feed->job->adds_events ? cursor_threads(cursor, run) : NULL;
        for (size_t i = 0; i < count && feed->left && !failed(err); i++)
            if (!threads || is_kept(feed, run[i], &threads[i], err))
                feed_merged_event(feed, lanes_by_file, run[i], err);
    }
    for (size_t i = 0; i < trace_layouts(cursor_trace(cursor))->count; i++) {
        /* The selection may have ended before the packet does. */
        if (feed->input_streams[i].current)
            rewriter_cut_short(&feed->input_streams[i].current->rewriter);
        finish_input_stream(&feed->input_streams[i], err);
    }
}

bool conversion_feed(struct conversion *job, runnel_error *err)
{
    struct cursor *cursor = job->cursor;
    struct conversion_feed feed = { .job = job,
                                    .left = job->adds_events ? job->query->limit : UINT64_MAX,
                                    .input_streams =
                                        ARENA_NEW(&job->arena, struct input_stream,
                                                  trace_layouts(cursor_trace(cursor))->count, err) };
    if (!feed.input_streams)
        return false;
    for (size_t i = 0; i < trace_layouts(cursor_trace(cursor))->count; i++)
        feed.input_streams[i].range =
            cursor_range(cursor, layout_folder(&trace_layouts(cursor_trace(cursor))->items[i]));
    (cursor_can_split(cursor) ? feed_each_stream : feed_merged)(&feed, err);
    return !failed(err);
}
