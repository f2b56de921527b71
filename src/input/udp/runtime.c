/* The datagrams of librunnel-rt, which rt/layout.h defines. */
#include "input/udp/inbox.h"

#include "rt/drain.h"

#include <stdlib.h>

/* A datagram, after its head. */
struct datagram_body {
    struct inbox *inbox;
    const struct datagram *datagram;
    struct remote_sender *sender;
    const uint8_t *data;
    size_t size;
    bool may_grow;           /* Its version lets the metadata grow. */
    uint32_t metadata_bytes; /* That a packet needs. */
};

static bool is_sound_packet(const struct datagram_body *body)
{
    struct packet_head head;
    size_t bytes;
    if (body->size < sizeof head)
        return false;
    memcpy(&head, body->data, sizeof head);
    return packet_head_is_sound(&head, &bytes) && bytes == body->size;
}

static bool put_packet(const struct datagram_body *body, runnel_error *err)
{
    struct packet_head head;
    memcpy(&head, body->data, sizeof head);
    const struct queue_entry entry = { .key = le64_get(&head.sequence),
                                       .arrival = body->datagram->arrival,
                                       .events_before = le64_get(&head.events_before),
                                       .event_count = le32_get(&head.event_count),
                                       .metadata_bytes = body->metadata_bytes,
                                       .size = body->size };
    struct queue *queue =
        inbox_stream(body->inbox, body->datagram, body->sender, 0, le32_get(&head.stream), err);
    return queue && inbox_hold(body->inbox, queue, &entry, body->data, body->size, err);
}

static bool is_sound_piece(const struct datagram_body *body)
{
    struct metadata_piece piece;
    if (body->size < sizeof piece)
        return false;
    memcpy(&piece, body->data, sizeof piece);
    uint32_t total = le32_get(&piece.total_bytes), offset = le32_get(&piece.offset);
    return total <= MOST_METADATA_BYTES && offset < total && offset % DATAGRAM_PIECE_BYTES == 0 &&
           body->size - sizeof piece == MIN(total - offset, DATAGRAM_PIECE_BYTES);
}

static bool put_piece(const struct datagram_body *body, runnel_error *err)
{
    struct remote_sender *sender = body->sender;
    struct metadata_piece piece;
    memcpy(&piece, body->data, sizeof piece);
    uint32_t total = le32_get(&piece.total_bytes);
    if (sender->metadata_bytes && total != sender->metadata_bytes && !body->may_grow) {
        inbox_refuse(body->inbox, body->datagram, "the size of its sender's metadata has changed");
        return true;
    }
    if (total > sender->metadata_bytes) {
        while (sender->metadata.first)
            free(inbox_unhold(body->inbox, &sender->metadata));
        sender->has_metadata = false;
    }
    if (sender->has_metadata || total < sender->metadata_bytes)
        return true;
    sender->metadata_bytes = total;
    const struct queue_entry entry = { .key = le32_get(&piece.offset), .size = body->size - sizeof piece };
    if (!inbox_hold(body->inbox, &sender->metadata, &entry, body->data + sizeof piece, entry.size, err))
        return false;
    sender->has_metadata = sender->metadata.count * DATAGRAM_PIECE_BYTES >= total;
    return true;
}

static bool are_sound_tallies(const struct datagram_body *body)
{
    return body->size && body->size <= DATAGRAM_PIECE_BYTES && body->size % sizeof(struct tally) == 0;
}

static bool put_tallies(const struct datagram_body *body, runnel_error *err)
{
    for (size_t at = 0; at < body->size; at += sizeof(struct tally)) {
        struct tally tally;
        memcpy(&tally, body->data + at, sizeof tally);
        const struct queue_entry entry = { .key = le64_get(&tally.packets),
                                           .arrival = body->datagram->arrival,
                                           .events_before = le64_get(&tally.events) };
        struct queue *queue =
            inbox_stream(body->inbox, body->datagram, body->sender, 0, le32_get(&tally.stream), err);
        if (!queue || !inbox_hold(body->inbox, queue, &entry, "", 0, err))
            return false;
    }
    return true;
}

static const struct kind {
    bool (*is_sound)(const struct datagram_body *body);
    bool (*put)(const struct datagram_body *body, runnel_error *err);
} kinds[] = {
    [DATAGRAM_PACKET] = { is_sound_packet, put_packet },
    [DATAGRAM_METADATA] = { is_sound_piece, put_piece },
    [DATAGRAM_TALLIES] = { are_sound_tallies, put_tallies },
    [DATAGRAM_LAST_TALLIES] = { are_sound_tallies, put_tallies },
};

/* NULL if the datagram is refused. */
static const struct kind *read_head(struct datagram_body *body, struct datagram_head *head)
{
    const struct datagram *datagram = body->datagram;
    if (datagram->size < sizeof *head || memcmp(datagram->data, DATAGRAM_MAGIC, sizeof head->magic) != 0) {
        inbox_refuse(body->inbox, datagram,
                     "it is not from librunnel-rt; plain packets need the metadata option");
        return NULL;
    }
    memcpy(head, datagram->data, sizeof *head);
    body->data = datagram->data + sizeof *head;
    body->size = datagram->size - sizeof *head;
    body->may_grow = head->version != FIXED_DATAGRAM_VERSION;
    le32 needed;
    if (body->may_grow && head->kind == DATAGRAM_PACKET && body->size >= sizeof needed) {
        memcpy(&needed, body->data, sizeof needed);
        body->metadata_bytes = le32_get(&needed);
        body->data += sizeof needed;
        body->size -= sizeof needed;
    }
    if (head->version < FIXED_DATAGRAM_VERSION || head->version > DATAGRAM_VERSION)
        inbox_refuse(body->inbox, datagram,
                     "it has format version %u, and this runnel reads up to version %d", head->version,
                     DATAGRAM_VERSION);
    else if (!head->kind || head->kind >= COUNT_OF(kinds) || !kinds[head->kind].is_sound(body))
        inbox_refuse(body->inbox, datagram, "it is malformed");
    else
        return &kinds[head->kind];
    return NULL;
}

bool inbox_put_runtime(struct inbox *inbox, const struct datagram *datagram, runnel_error *err)
{
    struct datagram_body body = { .inbox = inbox, .datagram = datagram };
    struct datagram_head head;
    const struct kind *kind = read_head(&body, &head);
    if (!kind)
        return true;
    /* A sender is known by its UUID and not by its address, which a router on the way may change. */
    char key[SENDER_KEY_BYTES] = { 0 };
    memcpy(key, head.sender, sizeof head.sender);
    body.sender = inbox_sender(inbox, datagram, key, err);
    if (body.sender && body.sender->stage == SENDER_GONE) {
        inbox->totals.repeated += head.kind == DATAGRAM_PACKET;
    } else if (body.sender) {
        body.sender->said_farewell |= head.kind == DATAGRAM_LAST_TALLIES;
        kind->put(&body, err);
    }
    return !failed(err);
}
