/* Receiving traces over UDP: from librunnel-rt, or as plain packets, one or more to a datagram.
 *
 * Each sender's metadata comes before its packets, and each stream's packets come in order and once. What
 * is missing is waited for briefly, and then reported as a notice. Memory, senders and streams are bounded.
 */
#ifndef INPUT_UDP_UDP_H
#define INPUT_UDP_UDP_H

#include "ctf/model/model.h"
#include "input/notice.h"

enum { UDP_NAME_BYTES = 80 };

/* Zero always means the default. */
struct udp_settings {
    const struct model *model; /* Of plain packets; it must outlast the receiver. NULL for the runtime's. */
    struct notice_sink sink;
    size_t most_senders; /* At one time. */
    size_t most_bytes;   /* Of all that waits, for its metadata or for its turn. */
};

/* One run of one tracer. Firmware that restarts becomes a new sender. */
struct udp_sender {
    char name[UDP_NAME_BYTES]; /* "udp://ADDRESS:PORT": for messages, and never for a path. */
    uint64_t number;           /* From 1, in the order of the UDP_METADATA items. */
    void *user;                /* The caller's; NULL at first. */
};

enum udp_item_kind {
    UDP_NOTHING, /* The time is up, or a signal came. */
    /* A sender's first item, which comes again whenever the text has grown. The text is untrusted. There is
     * none for plain packets. */
    UDP_METADATA,
    UDP_PACKET, /* Whole, with its padding; or an empty one that shows a loss at a stream's start or end. */
    UDP_SENDER_ENDED, /* A sender's last item. Each that began gets one before UDP_CLOSED. */
    UDP_CLOSED,       /* Everything has been delivered, after udp_stop(). */
};

/* The bytes last until the next call, and have READ_SLACK zeros after them. */
struct udp_item {
    enum udp_item_kind kind;
    struct udp_sender *sender;
    uint32_t stream; /* Within its sender, from 0, in the order they were first heard of. */
    const uint8_t *data;
    size_t size;
};

struct udp_totals {
    uint64_t senders, packets;
    uint64_t lost_packets, lost_events; /* Only the runtime tells how many events a lost packet had. */
    uint64_t repeated;                  /* Packets that came again, or after they were counted as lost. */
    uint64_t refused;                   /* Datagrams that were malformed, or past a bound. */
};

struct udp_receiver;

/* Listens at `url` only. Port 0 lets the system choose. */
struct udp_receiver *udp_open(const char *url, const struct udp_settings *settings, runnel_error *err);

/* Where it listens, as a URL. */
const char *udp_name(const struct udp_receiver *receiver);

/* Waits up to `milliseconds` for an item. Notices are sent during the call. */
bool udp_next(struct udp_receiver *receiver, int milliseconds, struct udp_item *item, runnel_error *err);

/* From now on udp_next() gives what has arrived already, waits for nothing, and ends with UDP_CLOSED. */
void udp_stop(struct udp_receiver *receiver);

const struct udp_totals *udp_totals(const struct udp_receiver *receiver);

/* `receiver` may be NULL. */
void udp_close(struct udp_receiver *receiver);

#endif
