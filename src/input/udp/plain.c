/* Datagrams that hold nothing but packets, as firmware sends them. The last may lack its padding. */
#include "input/udp/inbox.h"

#include "input/packet_cursor.h"

#include <stdlib.h>

enum { LOG_SIZE = 1024, MOST_PADDED_BYTES = 1 << 20 };

/* Where the CPU changes, sequence numbers that are further apart than this are not of one sequence. */
enum { FURTHEST_NEXT_NUMBER = 32 };

/* The network is taken to hold a datagram no longer than this. */
#define LONGEST_DELAY (2 * SECOND)

/* A sender's latest packets. Firmware that restarts reuses its numbers, so only the bytes tell a repeat. */
struct sighting_log {
    uint64_t count;
    struct {
        uint64_t hash, arrival;
    } entries[LOG_SIZE];
};

struct plain_packet {
    const struct datagram *datagram;
    const uint8_t *data;
    size_t size;
    uint64_t cpu;
    struct packet_facts facts;
};

/* FNV-1a. */
static uint64_t hash_of(const uint8_t *data, size_t size)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ data[i]) * UINT64_C(0x100000001B3);
    return hash;
}

static bool is_repeat(struct sighting_log *log, const struct plain_packet *packet)
{
    const struct packet_facts *facts = &packet->facts;
    uint64_t hash = hash_of(packet->data, packet->size), now = packet->datagram->arrival;
    /* Two packets may rightly be equal, if nothing numbers them or once their numbers have wrapped. */
    uint64_t reach = facts->begin_mask >= UINT32_MAX ? LOG_SIZE : MIN(facts->sequence_mask / 2, LOG_SIZE);
    for (uint64_t back = 1; back <= MIN(reach, log->count); back++) {
        size_t at = (size_t)((log->count - back) % LOG_SIZE);
        if (now - log->entries[at].arrival > LONGEST_DELAY)
            break;
        if (log->entries[at].hash == hash)
            return true;
    }
    log->entries[log->count % LOG_SIZE].hash = hash;
    log->entries[log->count++ % LOG_SIZE].arrival = now;
    return false;
}

/* Widens a narrow sequence number to the nearest one with those low bits. The first is placed one wrap up, to
 * leave room for earlier packets that arrive late. */
static uint64_t widen(const struct queue *queue, uint64_t number, uint64_t mask)
{
    if (mask == UINT64_MAX)
        return number;
    if (!queue->has_begun && !queue->last)
        return number + mask + 1;
    uint64_t near = queue->last ? queue->last->key : queue->next_key, ahead = (number - near) & mask;
    return ahead <= mask / 2 ? near + ahead : near - MIN(near, mask - ahead + 1);
}

/* With neither a number nor a time, packets keep the order in which they came. */
static uint64_t key_of(struct queue *queue, const struct packet_facts *facts)
{
    queue->is_timed = !facts->sequence_mask && facts->begin_mask >= UINT32_MAX;
    if (facts->sequence_mask) {
        queue->key_mask = facts->sequence_mask;
        return widen(queue, facts->sequence, facts->sequence_mask);
    }
    if (queue->is_timed && facts->begin_mask == UINT64_MAX)
        return facts->begin;
    if (queue->is_timed)
        return widen(queue, facts->begin, facts->begin_mask);
    return queue->last ? queue->last->key + 1 : queue->next_key;
}

static struct remote_sender *sender_of(struct inbox *inbox, const struct datagram *datagram,
                                       runnel_error *err)
{
    char key[SENDER_KEY_BYTES] = { 0 };
    snprintf(key, sizeof key, "%s", datagram->from);
    struct remote_sender *sender = inbox_sender(inbox, datagram, key, err);
    if (!sender || sender->log)
        return sender;
    sender->log = calloc(1, sizeof *sender->log);
    sender->has_metadata = true;
    return sender->log || fail_memory(err) ? sender : NULL;
}

/* Whether another packet has that place in the queue, or the queue has gone past it. */
static bool is_taken(const struct queue *queue, uint64_t key, const struct plain_packet *packet)
{
    if (key < queue->next_key)
        return !queue->gap_time || packet->datagram->arrival > queue->gap_time + LONGEST_DELAY;
    const struct queue_entry *held = queue->last;
    while (held && held->key > key)
        held = held->previous;
    return held && held->key == key && !queue->is_timed &&
           (held->size != packet->facts.total_bytes || memcmp(held->data, packet->data, packet->size) != 0);
}

/* CPUs that share a link may each number their own packets, or one writer may move between them. A CPU gets
 * its own queue once a packet of its does not fit after another CPU's. */
static struct queue *queue_of(struct inbox *inbox, struct remote_sender *sender,
                              const struct plain_packet *packet, runnel_error *err)
{
    const struct packet_facts *facts = &packet->facts;
    for (struct queue *own = sender->streams; own; own = own->next_of_sender)
        if (own->is_for_cpu && own->cpu == packet->cpu && own->class_id == facts->stream->id &&
            own->id == facts->stream_id)
            return own;
    struct queue *queue =
        inbox_stream(inbox, packet->datagram, sender, facts->stream->id, facts->stream_id, err);
    if (queue && queue->cpu != packet->cpu && (queue->has_begun || queue->last)) {
        const uint64_t key = key_of(queue, facts), latest = queue->last ? queue->last->key : queue->next_key;
        const bool is_far = !queue->is_timed && MAX(key, latest) - MIN(key, latest) > FURTHEST_NEXT_NUMBER;
        if (is_far || is_taken(queue, key, packet)) {
            queue =
                inbox_add_stream(inbox, packet->datagram, sender, facts->stream->id, facts->stream_id, err);
            if (queue)
                queue->is_for_cpu = true;
        }
    }
    if (queue)
        queue->cpu = packet->cpu;
    return queue;
}

static bool put_packet(struct inbox *inbox, const struct plain_packet *packet, runnel_error *err)
{
    const struct datagram *datagram = packet->datagram;
    const struct packet_facts *facts = &packet->facts;
    struct remote_sender *sender = sender_of(inbox, datagram, err);
    if (!sender)
        return false;
    if (is_repeat(sender->log, packet)) {
        inbox->totals.repeated++;
        return true;
    }
    struct queue *queue = queue_of(inbox, sender, packet, err);
    if (!queue)
        return false;
    const struct queue_entry entry = { .key = key_of(queue, facts),
                                       .arrival = datagram->arrival,
                                       .size = (size_t)facts->total_bytes };
    if (!is_taken(queue, entry.key, packet))
        return inbox_hold(inbox, queue, &entry, packet->data, packet->size, err);
    runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
    notice_report(&inbox->settings.sink, &notice, GRAVITY_WARNING, datagram->from, RUNNEL_NO_OFFSET,
                  "a packet steps back, as after a restart; it begins a new trace");
    sender->must_end = true;
    return put_packet(inbox, packet, err);
}

/* Sets the packet's size, or refuses the datagram. */
static bool frame(struct inbox *inbox, struct plain_packet *packet, size_t left, runnel_error *err)
{
    struct decoder *decoder = &inbox->decoder;
    struct packet_facts *facts = &packet->facts;
    const struct datagram *datagram = packet->datagram;
    if (!packet_read_facts(decoder, inbox->settings.model, NULL, packet->data, left, facts)) {
        if (decoder->error.code == RUNNEL_NO_MEMORY)
            return fail_memory(err);
        return decoder->needed ? inbox_refuse(inbox, datagram, "it ends inside a packet's header")
                               : inbox_refuse(inbox, datagram, "%s", decoder->error.message);
    }
    if (facts->total_bytes == PACKET_UNSIZED || !facts->total_bytes)
        return inbox_lose(inbox, datagram, "the metadata gives its packet no size");
    if (facts->content_bits > (uint64_t)left * 8)
        return inbox_lose(inbox, datagram, "it ends inside a packet; each datagram must hold whole packets");
    if (facts->total_bytes > MOST_PADDED_BYTES)
        return inbox_lose(inbox, datagram, "its packet, with the padding, is larger than the limit of 1 MiB");
    if (facts->is_foreign)
        return inbox_refuse(inbox, datagram, "its packet belongs to another trace");
    const struct value cpu = decoder_cpu(decoder);
    packet->cpu = cpu.cls ? field_read(cpu.cls, cpu.base, cpu.position) : NO_CPU;
    packet->size = (size_t)MIN(facts->total_bytes, left);
    return true;
}

bool inbox_put_plain(struct inbox *inbox, const struct datagram *datagram, runnel_error *err)
{
    struct plain_packet packet = { .datagram = datagram, .data = datagram->data };
    for (size_t left = datagram->size; frame(inbox, &packet, left, err) && put_packet(inbox, &packet, err);) {
        packet.data += packet.size;
        left -= packet.size;
        if (!left)
            break;
    }
    return !failed(err);
}
