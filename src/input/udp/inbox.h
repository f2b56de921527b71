/* Turns datagrams into items, in order. It has no socket and no clock: the caller gives the time, in
 * nanoseconds. */
#ifndef INPUT_UDP_INBOX_H
#define INPUT_UDP_INBOX_H

#include "ctf/decode/decoder.h"
#include "input/udp/udp.h"
#include "rt/system.h"

/* How long a packet waits for those that should have come before it. */
#define REORDER_WAIT (200 * MILLISECOND)

enum {
    SENDER_KEY_BYTES = UDP_NAME_BYTES,
    MOST_STREAMS = 16384,
    MOST_WAITING_IN_QUEUE = 16384,
    MOST_REASONS = 16,
    MOST_EMPTY_PACKET_BYTES = 1024,
};

/* What waits in a queue: a packet, a piece of metadata, or a tally. A tally has no bytes, and says that the
 * packets before `key` were sent. */
struct queue_entry {
    struct queue_entry *previous, *next;
    uint64_t key, arrival;
    uint64_t events_before, event_count;
    uint32_t metadata_bytes; /* How much of its sender's metadata a packet needs. */
    size_t size;
    uint8_t data[];
};

/* What has been delivered of a stream. */
struct delivered {
    bool has_packet;
    bool is_renumbered;      /* An empty packet was put first, so each number is one higher than was sent. */
    struct packet_head last; /* The last packet's header, if the sender is librunnel-rt. */
};

/* The entries of one stream, or the pieces of one sender's metadata, by ascending key. */
struct queue {
    struct remote_sender *sender;
    struct queue *next_of_sender, *next_waiting;
    bool is_waiting; /* In the inbox's list. */
    struct queue_entry *first, *last;
    size_t count, bytes;

    uint64_t class_id, id;
    uint64_t cpu;    /* Of the last plain packet. */
    bool is_for_cpu; /* It takes that CPU's packets, which do not fit among the others of its class and id. */
    uint32_t number;
    bool is_timed; /* Keys are times, which show order and no loss. Otherwise they are sequence numbers. */
    bool has_begun;
    uint64_t next_key, events;
    uint64_t key_mask; /* The bits of a sequence number that packets hold. */
    uint64_t gap_time; /* When packets were last given up. */
    struct delivered delivered;
};

enum sender_stage {
    SENDER_NEW,
    SENDER_KNOWN, /* Its metadata has been delivered. */
    SENDER_GONE,  /* Remembered only so that its last repeats are not taken for a new sender. */
};

struct remote_sender {
    struct udp_sender shown;
    struct remote_sender *next;
    char key[SENDER_KEY_BYTES];
    enum sender_stage stage;
    bool has_metadata;  /* Every piece of it has come. */
    bool said_farewell; /* The sender said that it is finished. It ends once it has been quiet for a while. */
    bool must_end;
    uint64_t last_heard;
    uint64_t latest_time; /* Of the runtime's packets that have been delivered. */
    struct queue metadata, *streams;
    uint32_t metadata_bytes, delivered_metadata_bytes, stream_count;
    struct sighting_log *log; /* Of plain packets. */
};

/* Fill in `settings`, and zero the rest. */
struct inbox {
    struct udp_settings settings;
    struct udp_totals totals;
    struct remote_sender *senders; /* The newest first. */
    size_t sender_count, gone_count, stream_count, bytes;
    struct queue *waiting;
    struct decoder decoder;
    struct queue_entry *lent;
    uint8_t empty_packet[MOST_EMPTY_PACKET_BYTES + READ_SLACK];
    const char *reasons[MOST_REASONS]; /* The formats of the refusals that have been told. */
    size_t reason_count;
};

/* A datagram, with READ_SLACK bytes after it. */
struct datagram {
    const uint8_t *data;
    size_t size;
    const char *from; /* A URL. */
    uint64_t arrival;
};

/* Fails only for lack of memory. Take every item before the next datagram, or the bounds do not hold. */
bool inbox_put(struct inbox *inbox, const struct datagram *datagram, runnel_error *err);

/* Gives UDP_NOTHING if no item is due at `now`. */
bool inbox_take(struct inbox *inbox, uint64_t now, struct udp_item *item, runnel_error *err);

/* Call it once, after the last datagram. It makes every item due. */
void inbox_flush(struct inbox *inbox);

void inbox_free(struct inbox *inbox);

/* For the two kinds of datagram. */

bool inbox_put_runtime(struct inbox *inbox, const struct datagram *datagram, runnel_error *err);
bool inbox_put_plain(struct inbox *inbox, const struct datagram *datagram, runnel_error *err);

/* Counts the datagram, and returns false. It warns only once for each `format`, so that a flood of one fault
 * does not hide another. */
COLD bool inbox_refuse(struct inbox *inbox, const struct datagram *datagram, const char *format, ...)
    PRINTF_LIKE(3);

/* The same for a datagram that holds events of a trace, which makes it an error. */
COLD bool inbox_lose(struct inbox *inbox, const struct datagram *datagram, const char *format, ...)
    PRINTF_LIKE(3);

/* Each finds or adds one. NULL if a bound refuses the datagram, or with `err` set. */
struct remote_sender *inbox_sender(struct inbox *inbox, const struct datagram *datagram,
                                   const char key[SENDER_KEY_BYTES], runnel_error *err);
struct queue *inbox_stream(struct inbox *inbox, const struct datagram *datagram, struct remote_sender *sender,
                           uint64_t class_id, uint64_t id, runnel_error *err);

/* The same, but always a new one. */
struct queue *inbox_add_stream(struct inbox *inbox, const struct datagram *datagram,
                               struct remote_sender *sender, uint64_t class_id, uint64_t id,
                               runnel_error *err);

/* Queues an entry like `like`, of the `size` bytes at `data` and then zeros, unless it is a repeat. */
bool inbox_hold(struct inbox *inbox, struct queue *queue, const struct queue_entry *like, const void *data,
                size_t size, runnel_error *err);

/* Unlinks the first entry, which is then the caller's to free. */
struct queue_entry *inbox_unhold(struct inbox *inbox, struct queue *queue);

/* From margins.c. Readers see a loss only as a gap between two packets' numbers. So where the first or the
 * last packets of a stream are known to be missing, an empty packet is delivered in front of the gap or
 * behind it. Each of these two makes that packet the item, if it is needed. */
bool margin_give_first(struct inbox *inbox, struct queue *queue, struct udp_item *item);
bool margin_give_last(struct inbox *inbox, struct queue *queue, struct udp_item *item);

/* Call it for each packet that is delivered. It may change its number. */
void margin_note_packet(struct inbox *inbox, struct queue *queue, struct queue_entry *packet);

/* Frees all that the sender holds, and leaves it SENDER_GONE. */
void inbox_dismiss(struct inbox *inbox, struct remote_sender *sender);

#endif
