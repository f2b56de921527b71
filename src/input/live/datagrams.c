/* The feed of udp://. Each sender is a trace. */
#include "base/array.h"
#include "input/live/live_stream.h"
#include "input/udp/udp.h"

#include <inttypes.h>
#include <stdlib.h>

/* While this much is held, datagrams stay in the socket. Those that the socket drops are reported as gaps. */
enum { MOST_HELD_BYTES = 64 << 20, MOST_ITEMS_AT_ONCE = 4096 };

/* The receiver holds a stream for 200 ms at a gap, and a sender holds events for 50. */
#define ORDER_WAIT (300 * MILLISECOND)

struct live_sender {
    struct live_sender *next;
    struct growing_trace *trace;
    struct array live_streams; /* By stream. */
};

struct listener {
    struct feed feed;
    struct udp_receiver *receiver;
    struct growing_trace *named_trace;
    struct live_sender *senders;
};

static void begin_sender(struct listener *listener, const struct udp_item *item, runnel_error *err)
{
    struct hub *hub = listener->feed.hub;
    struct live_sender *sender = calloc(1, sizeof *sender);
    if (!sender) {
        fail_memory(err);
        return;
    }
    sender->next = listener->senders;
    item->sender->user = listener->senders = sender;
    sender->trace =
        listener->named_trace ? listener->named_trace : hub_add_trace(hub, item->sender->name, "", err);
}

static void take_metadata(struct listener *listener, const struct udp_item *item, runnel_error *err)
{
    struct hub *hub = listener->feed.hub;
    if (!item->sender->user)
        begin_sender(listener, item, err);
    const struct live_sender *sender = item->sender->user;
    if (listener->named_trace || !sender || !sender->trace)
        return;
    buffer_add(&sender->trace->text, item->data, item->size);
    sender->trace->is_stale = true;
    trace_refresh(hub, sender->trace, err);
    trace_tell_fault(hub, sender->trace, true);
    buffer_free(&sender->trace->text);
}

static void add_packet(struct listener *listener, const struct udp_item *item, runnel_error *err)
{
    struct live_sender *sender = item->sender->user;
    if (!sender->trace->trace.model)
        return;
    struct live_stream **live_stream = ARRAY_AT(&sender->live_streams, struct live_stream *, item->stream);
    if (!live_stream) {
        fail_memory(err);
        return;
    }
    if (!*live_stream) {
        /* The names that `runnel recv` would give. */
        char name[64], path[UDP_NAME_BYTES + 32];
        snprintf(name, sizeof name, "sender-%" PRIu64 "/stream-%" PRIu32, item->sender->number, item->stream);
        snprintf(path, sizeof path, "%s/stream-%" PRIu32, item->sender->name, item->stream);
        *live_stream = hub_add_live_stream(&listener->feed, sender->trace, path, name, err);
    }
    if (*live_stream && live_stream_append(*live_stream, item->data, item->size, err))
        (*live_stream)->gaps_are_told = true;
}

static void forget_sender(struct listener *listener, struct live_sender *sender)
{
    struct live_sender **link = &listener->senders;
    while (*link != sender)
        link = &(*link)->next;
    *link = sender->next;
    array_free(&sender->live_streams);
    free(sender);
}

static void end_sender(struct listener *listener, struct live_sender *sender)
{
    struct live_stream **live_streams = sender->live_streams.items;
    for (size_t i = 0; i < sender->live_streams.capacity; i++)
        if (live_streams[i])
            live_streams[i]->is_whole = true;
    forget_sender(listener, sender);
}

static bool take_item(struct listener *listener, int milliseconds, runnel_error *err)
{
    struct udp_item item;
    if (!udp_next(listener->receiver, milliseconds, &item, err))
        return false;
    if (item.kind == UDP_METADATA)
        take_metadata(listener, &item, err);
    else if (item.kind == UDP_PACKET)
        add_packet(listener, &item, err);
    else if (item.kind == UDP_SENDER_ENDED)
        end_sender(listener, item.sender->user);
    listener->feed.has_ended = item.kind == UDP_CLOSED;
    return item.kind != UDP_NOTHING && item.kind != UDP_CLOSED && !failed(err);
}

static void poll_listener(struct feed *feed, int milliseconds, runnel_error *err)
{
    struct listener *listener = (struct listener *)feed;
    if (feed->hub->must_stop) {
        udp_stop(listener->receiver);
        while (!feed->has_ended && !failed(err))
            take_item(listener, 0, err);
        return;
    }
    if (feed->hub->held_bytes >= MOST_HELD_BYTES && milliseconds)
        pause_for((uint64_t)milliseconds * MILLISECOND);
    for (size_t i = 0; i < MOST_ITEMS_AT_ONCE && feed->hub->held_bytes < MOST_HELD_BYTES; i++)
        if (!take_item(listener, i ? 0 : milliseconds, err))
            break;
}

static void close_listener(struct feed *feed)
{
    struct listener *listener = (struct listener *)feed;
    while (listener->senders)
        forget_sender(listener, listener->senders);
    udp_close(listener->receiver);
    free(listener);
}

static const struct feed_kind kind = {
    .poll = poll_listener,
    .close = close_listener,
    .can_wait = true,
    .hides_live_streams = true,
};

bool datagrams_open(struct hub *hub, const char *url, struct growing_trace *trace, runnel_error *err)
{
    struct listener *listener = hub_add_feed(hub, &kind, sizeof *listener, ORDER_WAIT, err);
    if (!listener)
        return false;
    const struct udp_settings settings = { .model = trace ? trace->trace.model : NULL,
                                           .sink = hub->request.sink };
    listener->named_trace = trace;
    listener->receiver = udp_open(url, &settings, err);
    if (!listener->receiver)
        return false;
    listener->feed.address = udp_name(listener->receiver);
    return true;
}
