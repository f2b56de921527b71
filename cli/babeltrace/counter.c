/* One reading goes through the streams in turn and finds the totals. To show the counts along the way, it
 * also notes when each message other than an event comes, and a second reading merges those with the events.
 */
#include "counter.h"

#include "base/array.h"
#include "trace/cursor.h"

#include <inttypes.h>
#include <stdlib.h>

/* babeltrace2's sinks take messages in batches of this size, and its counter reports only after a batch. */
enum { BATCH_MESSAGES = 15 };

enum message_kind {
    EVENT,
    STREAM_BEGINNING,
    STREAM_END,
    PACKET_BEGINNING,
    PACKET_END,
    DISCARDED_EVENTS,
    DISCARDED_PACKETS,
    INACTIVITY,
    KIND_COUNT
};

static const char *const kind_names[KIND_COUNT] = {
    "Event",      "Stream beginning", "Stream end",       "Packet beginning",
    "Packet end", "Discarded event",  "Discarded packet", "Message iterator inactivity",
};

/* A place in the order of time. */
struct moment {
    int64_t time;
    bool follows_events; /* Those of the same time. */
};

/* A message that is not an event. */
struct message {
    struct moment moment;
    enum message_kind kind;
    size_t serial;
};

struct counter {
    const struct counter_settings *settings;
    const struct palette *colours;
    struct sink *sink;
    struct buffer text;
    uint64_t counts[KIND_COUNT], total;
    bool shows_steps;
    struct message *messages;
    size_t message_count, capacity;
    struct moment now; /* In the stream that is being read. */
    runnel_error *err;
};

static void add_counts(struct counter *counter)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (counter->counts[kind] || !counter->settings->hides_zero)
            buffer_printf(&counter->text, "%15" PRIu64 " %s message%s\n", counter->counts[kind],
                          kind_names[kind], plural(counter->counts[kind]));
    buffer_printf(&counter->text, "%s%15" PRIu64 " message%s (TOTAL)%s\n", counter->colours->bold,
                  counter->total, plural(counter->total), counter->colours->reset);
}

static void note_message(struct counter *counter, enum message_kind kind)
{
    const size_t serial = counter->message_count;
    counter->counts[kind]++;
    counter->total++;
    if (counter->shows_steps && ARRAY_RESERVE(counter->messages, counter->capacity, serial, counter->err))
        counter->messages[counter->message_count++] = (struct message){ counter->now, kind, serial };
}

static void advance(struct counter *counter, struct wide time)
{
    if (time_clamp(time) > counter->now.time)
        counter->now = (struct moment){ .time = time_clamp(time) };
}

/* A side that the packet does not give is open. */
static struct time_range packet_times(const struct packet *packet)
{
    const struct packet_facts *facts = &packet->facts;
    const struct clock_class *clock = facts->stream->clock;
    struct time_range times = ALL_TIME;
    if (clock && facts->begin_mask)
        times.begin = clock_time(clock, packet->origin->shift, facts->begin);
    if (clock && packet_has_end(facts) && facts->end >= facts->begin)
        times.end = clock_time(clock, packet->origin->shift, facts->end);
    return times;
}

static void count_packet(struct counter *counter, struct cursor *cursor, struct stream *stream,
                         const struct time_range *range)
{
    const struct time_range times = packet_times(stream->cursor.packet);
    runnel_event events[RUN_ROOM];
    advance(counter, times.begin);
    note_message(counter, PACKET_BEGINNING);
    for (size_t count; (count = stream_read_packet(stream, events, RUN_ROOM, counter->err)) != 0;) {
        counter->now = (struct moment){ events[count - 1].time, .follows_events = true };
        count = cursor_keep(cursor, range, events, count, counter->err);
        counter->counts[EVENT] += count;
        counter->total += count;
    }
    if (wide_less(times.end, WIDE_MAX))
        advance(counter, times.end);
    note_message(counter, PACKET_END);
}

/* Where a stream stood before its current packet. */
struct stream_past {
    struct loss_counts losses;
    struct wide end; /* Of the last packet. */
};

/* A loss counts if the time in which it happened overlaps the range. That time starts where the last packet
 * ended. For packets it lasts until the current one begins, and for events until that ends. */
static void count_losses(struct counter *counter, const struct stream *stream, const struct stream_past *past,
                         const struct time_range *range)
{
    if (wide_less(range->end, past->end) && wide_less(past->end, WIDE_MAX))
        return;
    if (stream->losses.events != past->losses.events)
        note_message(counter, DISCARDED_EVENTS);
    if (stream->losses.packets != past->losses.packets &&
        !wide_less(packet_times(stream->cursor.packet).begin, range->begin))
        note_message(counter, DISCARDED_PACKETS);
}

/* A stream counts unless it ends before the range, and a packet if it overlaps the range. */
static void count_stream(struct counter *counter, struct cursor *cursor, size_t index)
{
    struct extent selected;
    const struct layout *layout = cursor_locate(cursor, index, &selected, counter->err);
    if (!layout)
        return;
    const struct time_range range = cursor_range(cursor, layout_folder(layout));
    struct stream_past past = { .end = WIDE_MIN };
    struct stream stream;
    bool has_begun = false;
    counter->now = (struct moment){ .time = INT64_MIN };
    stream_open(&stream, cursor_reading(cursor), layout, (struct extent){ 0, layout->range_count });
    while (stream_next_packet(&stream, counter->err) && cursor_check(cursor, counter->err)) {
        const struct time_range times = packet_times(stream.cursor.packet);
        if (!wide_less(times.end, range.begin)) {
            if (!has_begun)
                note_message(counter, STREAM_BEGINNING);
            has_begun = true;
            count_losses(counter, &stream, &past, &range);
            if (!wide_less(range.end, times.begin))
                count_packet(counter, cursor, &stream, &range);
        }
        past = (struct stream_past){ stream.losses, times.end };
    }
    if (has_begun)
        note_message(counter, STREAM_END);
    stream_close(&stream);
}

static bool find_totals(struct counter *counter, struct trace *trace, const struct query *query)
{
    struct cursor *cursor = cursor_open(trace, query, NULL, counter->err);
    if (cursor && !cursor_can_split(cursor))
        error_set(counter->err, RUNNEL_USAGE,
                  "sink.utils.counter cannot count with a limit or by thread; \"runnel count\" can");
    for (size_t i = 0; i < trace_layouts(trace)->count && cursor && cursor_check(cursor, counter->err); i++)
        count_stream(counter, cursor, i);
    const bool ok = cursor && cursor_check(cursor, counter->err);
    cursor_close(cursor);
    return ok;
}

static int compare_messages(const void *left, const void *right)
{
    const struct message *a = left, *b = right;
    if (a->moment.time != b->moment.time)
        return a->moment.time < b->moment.time ? -1 : 1;
    if (a->moment.follows_events != b->moment.follows_events)
        return a->moment.follows_events ? 1 : -1;
    return a->serial < b->serial ? -1 : 1;
}

static bool comes_before(const struct message *message, const runnel_event *event)
{
    const struct moment *moment = &message->moment;
    return moment->time < event->time || (moment->time == event->time && !moment->follows_events);
}

/* The counts, and how many messages there have been since they were last shown. */
struct replay {
    struct counter *counter;
    uint64_t unshown, period;
};

static void show_step(struct replay *replay)
{
    struct counter *counter = replay->counter;
    add_counts(counter);
    buffer_add_char(&counter->text, '\n');
    sink_offer(counter->sink, &counter->text, counter->err);
    replay->unshown = 0;
}

static void replay_message(struct replay *replay, enum message_kind kind)
{
    replay->counter->counts[kind]++;
    replay->counter->total++;
    if (++replay->unshown == replay->period)
        show_step(replay);
}

static void show_steps(struct counter *counter, struct trace *trace, const struct query *query)
{
    const uint64_t step = counter->settings->step;
    struct replay replay = { counter, 0, (step + BATCH_MESSAGES - 1) / BATCH_MESSAGES * BATCH_MESSAGES };
    const struct message *next = counter->messages, *end = next + counter->message_count;
    struct cursor *cursor = cursor_open(trace, query, NULL, counter->err);
    const runnel_event *const *run;
    qsort(counter->messages, counter->message_count, sizeof *next, compare_messages);
    memset(counter->counts, 0, sizeof counter->counts);
    counter->total = 0;
    for (size_t count; cursor && (count = cursor_take(cursor, &run, counter->err)) != 0;)
        for (size_t i = 0; i < count; i++) {
            for (; next < end && comes_before(next, run[i]); next++)
                replay_message(&replay, next->kind);
            replay_message(&replay, EVENT);
        }
    for (; next < end; next++)
        replay_message(&replay, next->kind);
    if (replay.unshown >= step)
        show_step(&replay);
    else if (replay.unshown)
        add_counts(counter);
    cursor_close(cursor);
}

bool counter_run(struct trace *trace, const struct query *query, const struct counter_settings *settings,
                 const struct palette *colours, struct sink *sink, runnel_error *err)
{
    struct counter counter = { settings, colours, sink,
                               .shows_steps = settings->step && !trace_is_one_pass(trace), .err = err };
    trace_notify_once(trace);
    if (find_totals(&counter, trace, query)) {
        if (counter.shows_steps && counter.total >= settings->step)
            show_steps(&counter, trace, query);
        else
            add_counts(&counter);
    }
    if (!failed(err))
        sink_write(sink, &counter.text, err);
    buffer_free(&counter.text);
    free(counter.messages);
    return !failed(err);
}
