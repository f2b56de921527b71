/* Giving the packets and events of a reader to rewriters. Streams are taken one after another, unless the
 * selection needs the events merged. */
#include "job/conversion.h"

enum { BATCH_EVENTS = 512, MOST_COUNTED_EVENTS = 4096 };

/* The packets of one stream class and id, among those of a layout. In a pipe, a CPU may be one too. */
struct outlet {
    uint64_t key[4];
    struct rewriter rewriter;
    struct outlet *next;
    bool has_packet;
    uint64_t sequence, discarded, packet_count; /* As of the last packet seen. */
};

/* Where the taking of one layout stands. */
struct intake {
    struct outlet *outlets, *current;
    struct time_range range;
    const struct packet_origin *origin; /* Of the current outlet's packet. */
    uint64_t serial;
    uint64_t first_cpu;
    struct loss_counts losses; /* The stream's, as of the last packet seen. */
};

struct feed {
    struct conversion *job;
    struct intake *intakes;
    struct map outlets;
};

static struct outlet *find_outlet(struct feed *feed, struct intake *intake, const struct stream *stream,
                                  runnel_error *err)
{
    const struct packet_facts *facts = &stream->cursor.packet->facts;
    if (!intake->outlets)
        intake->first_cpu = stream->frame.cpu;
    const uint64_t cpu = cpus_are_streams(&stream->ledger.cpus) ? stream->frame.cpu : intake->first_cpu;
    const uint64_t key[] = { (uint64_t)(intake - feed->intakes), facts->stream->id, facts->stream_id, cpu };
    struct outlet *outlet = map_get(&feed->outlets, key, sizeof key);
    if (outlet)
        return outlet;
    outlet = ARENA_NEW(&feed->job->arena, struct outlet, 1, err);
    if (!outlet)
        return NULL;
    memcpy(outlet->key, key, sizeof key);
    outlet->rewriter.shared = &feed->job->rewriting;
    outlet->next = intake->outlets;
    intake->outlets = outlet;
    return map_put(&feed->outlets, &feed->job->arena, outlet->key, sizeof key, outlet, err) ? outlet : NULL;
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

static struct packet_news gather_news(struct outlet *outlet, const struct time_range *range,
                                      const struct stream *stream)
{
    const struct packet *packet = stream->cursor.packet;
    const struct packet_facts *facts = &packet->facts;
    /* Packets that the merge passed over, for want of selected events, are not lost. */
    uint64_t seen = stream->ledger.current.packet_count - outlet->packet_count;
    uint64_t step =
        outlet->has_packet ? counter_rise(outlet->sequence, facts->sequence, facts->sequence_mask) : 0;
    /* A tracer that died may have left any end time. */
    bool has_end = packet_has_end(facts) && facts->end >= facts->begin && facts->end != UINT64_MAX;
    struct packet_news news = {
        .lost_packets = step - MIN(step, seen),
        .discarded_events = counter_rise(outlet->discarded, facts->discarded, facts->discarded_mask),
        .keeps_begin =
            (facts->begin_mask || !facts->stream->clock) && is_selected(range, packet, facts->begin),
        .keeps_end = has_end && is_selected(range, packet, facts->end),
    };
    outlet->has_packet = true;
    outlet->sequence = facts->sequence;
    outlet->discarded = facts->discarded;
    outlet->packet_count = stream->ledger.current.packet_count;
    return news;
}

static bool leave_packet(struct intake *intake, runnel_error *err)
{
    struct outlet *outlet = intake->current;
    intake->current = NULL;
    return !failed(err) && (!outlet || rewriter_leave(&outlet->rewriter, err));
}

static bool enter_packet(struct feed *feed, struct intake *intake, const struct stream *stream,
                         runnel_error *err)
{
    const struct packet *packet = stream->cursor.packet;
    struct outlet *outlet = leave_packet(intake, err) ? find_outlet(feed, intake, stream, err) : NULL;
    if (!outlet)
        return false;
    struct packet_news news = gather_news(outlet, &intake->range, stream);
    /* Only the stream knows which counters its CPUs share. */
    if (stream->ledger.cpus.has_changed) {
        news.lost_packets = stream->losses.packets - intake->losses.packets;
        news.discarded_events = stream->losses.events - intake->losses.events;
    }
    intake->losses = stream->losses;
    intake->current = outlet;
    intake->origin = packet->origin;
    intake->serial = packet->serial;
    return rewriter_enter(&outlet->rewriter, feed->job->translations[packet_file(packet)->trace->index],
                          packet, &news, err);
}

static void finish_intake(struct intake *intake, runnel_error *err)
{
    leave_packet(intake, err);
    for (; intake->outlets; intake->outlets = intake->outlets->next)
        rewriter_finish(&intake->outlets->rewriter, err);
}

static bool may_go_on(struct feed *feed, runnel_error *err)
{
    return job_may_go_on(&feed->job->request->hooks, err) && reader_check(feed->job->reader, err);
}

/* The last event ends at the bit `end`. */
static bool feed_batch(struct feed *feed, struct intake *intake, runnel_event *events, size_t count,
                       uint64_t end, runnel_error *err)
{
    struct rewriter *rewriter = &intake->current->rewriter;
    size_t kept = sieve_keep(&feed->job->reader->sieve, &intake->range, events, count, err);
    return kept == count ? rewrite_run(rewriter, events, count, end, err)
                         : !failed(err) && rewrite_events(rewriter, events, kept, err);
}

/* Each of these two takes the stream's next batch, and is false at the packet's end or with `err` set. */

static bool feed_recorded(struct feed *feed, struct intake *intake, struct stream *stream, runnel_error *err)
{
    runnel_event events[BATCH_EVENTS];
    size_t count = stream_read_packet(stream, events, BATCH_EVENTS, err);
    return count && feed_batch(feed, intake, events, count, stream->cursor.walk.position, err);
}

/* Counting checks events as well as recording does, for less. Time never steps back within a batch,
 * so its first event and its last time tell whether it can be copied. A second walk finds that first event,
 * and goes on for as long as the rest cannot be. */
static bool feed_counted(struct feed *feed, struct intake *intake, struct stream *stream, runnel_error *err)
{
    struct rewriter *rewriter = &intake->current->rewriter;
    struct walker *walker = &stream->reading->walker;
    const struct walk *after = &stream->cursor.walk;
    struct walk again = *after;
    if (!stream_read_packet(stream, NULL, MOST_COUNTED_EVENTS, err))
        return false;
    again.packet = after->packet;
    again.end = after->position;
    const bool is_end_selected = is_selected(&intake->range, after->packet, after->clock);
    /* As when the selection starts in the next packet. */
    if (is_before(&intake->range, after->packet, after->clock))
        return true;
    runnel_event events[BATCH_EVENTS];
    for (size_t room = 1; again.position < again.end; room = MIN(2 * room, BATCH_EVENTS)) {
        size_t count = 0;
        if (walk_events(walker, &again, events, room, &count) == WALK_FAILED)
            return fail_with(err, &walker->decoder.error);
        if (!count)
            continue;
        if (wide_less(intake->range.end, event_wide_time(events)))
            break;
        if (is_end_selected && is_selected(&intake->range, after->packet, events->cycles) &&
            rewriter_can_copy_from(rewriter, events))
            return rewriter_copy(rewriter, events, after->clock, after->position, err);
        if (!feed_batch(feed, intake, events, count, again.position, err))
            return false;
    }
    return true;
}

/* With no size, a packet may be taken up again after damage, at a place that a second walk would miss. */
static bool is_likely_copied(const struct feed *feed, const struct rewriter *rewriter)
{
    return rewriter->stream->copy_alignment && rewriter->facts.content_bits != PACKET_UNSIZED &&
           !selection_sifts(&feed->job->reader->selection);
}

static bool feed_packet(struct feed *feed, struct intake *intake, struct stream *stream, runnel_error *err)
{
    const bool counts = is_likely_copied(feed, &intake->current->rewriter);
    while ((counts ? feed_counted : feed_recorded)(feed, intake, stream, err) && may_go_on(feed, err))
        continue;
    return may_go_on(feed, err);
}

static void feed_stream(struct feed *feed, size_t index, runnel_error *err)
{
    runnel_reader *reader = feed->job->reader;
    struct layout *layout = &reader->layouts.items[index];
    struct intake *intake = &feed->intakes[index];
    struct extent extent;
    if (!reader_extent(reader, layout, &extent, err) || extent.first == extent.end)
        return;
    /* The packet before the selection tells how much of the count of discarded events is from before it. Its
     * events are not read. */
    const size_t first_selected = extent.first;
    extent.first -= extent.first > 0;
    struct stream stream;
    stream_open(&stream, &reader->reading, layout, extent);
    while (stream_next_packet(&stream, err) && enter_packet(feed, intake, &stream, err) &&
           (stream.span < first_selected || feed_packet(feed, intake, &stream, err)))
        continue;
    stream_close(&stream);
    reader_check(reader, err);
    finish_intake(intake, err);
}

/* A run's events are of the packets that their lanes stand in. */
static size_t find_lane(const runnel_reader *reader, const runnel_event *event, size_t guess)
{
    size_t count = reader->layouts.count;
    for (size_t i = 0; i < count; i++, guess = guess + 1 < count ? guess + 1 : 0)
        if (reader->lanes[guess].stream.cursor.packet == event->packet)
            return guess;
    return count;
}

static bool feed_merged_event(struct feed *feed, size_t *lanes_by_file, const runnel_event *event,
                              runnel_error *err)
{
    const runnel_reader *reader = feed->job->reader;
    const struct packet *packet = event->packet;
    size_t lane = find_lane(reader, event, lanes_by_file[packet->origin->index]);
    if (lane == reader->layouts.count)
        return fail(err, RUNNEL_UNSUPPORTED, "events from this kind of source cannot be converted");
    lanes_by_file[packet->origin->index] = lane;
    struct intake *intake = &feed->intakes[lane];
    bool is_entered = intake->origin == packet->origin && intake->serial == packet->serial;
    return (is_entered || enter_packet(feed, intake, &reader->lanes[lane].stream, err)) &&
           rewrite_event(&intake->current->rewriter, event, err);
}

static void feed_merged(struct feed *feed, runnel_error *err)
{
    runnel_reader *reader = feed->job->reader;
    size_t *lanes_by_file = ARENA_NEW(&feed->job->arena, size_t, reader->catalog.file_count, err);
    const runnel_event *const *run;
    for (size_t count; (count = reader_take(reader, &run, err)) != 0 && may_go_on(feed, err);)
        for (size_t i = 0; i < count && feed_merged_event(feed, lanes_by_file, run[i], err); i++)
            continue;
    for (size_t i = 0; i < reader->layouts.count; i++) {
        /* The selection may have ended before the packet does. */
        if (feed->intakes[i].current)
            rewriter_cut_short(&feed->intakes[i].current->rewriter);
        finish_intake(&feed->intakes[i], err);
    }
}

bool conversion_feed(struct conversion *job, runnel_error *err)
{
    runnel_reader *reader = job->reader;
    struct feed feed = { .job = job,
                         .intakes = ARENA_NEW(&job->arena, struct intake, reader->layouts.count, err) };
    if (!feed.intakes)
        return false;
    for (size_t i = 0; i < reader->layouts.count; i++)
        feed.intakes[i].range = reader_range(reader, &reader->layouts.items[i]);
    /* With lanes, a pipe has been read from already. */
    if (selection_needs_order(&reader->selection) || reader->lanes) {
        feed_merged(&feed, err);
        return !failed(err);
    }
    reader->has_started = true;
    for (size_t i = 0; i < reader->layouts.count && !failed(err); i++)
        feed_stream(&feed, i, err);
    return !failed(err);
}
