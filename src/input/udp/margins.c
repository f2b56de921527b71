/* Empty packets that show the losses at the start and the end of a stream to any reader of CTF. */
#include "input/udp/inbox.h"

#include "ctf/decode/packet.h"
#include "rt/words.h"

static struct packet_head head_of(const struct queue_entry *packet)
{
    struct packet_head head;
    memcpy(&head, packet->data, sizeof head);
    return head;
}

/* `like` gives the thread and the counts. */
static void give_empty(struct inbox *inbox, struct queue *queue, struct packet_head like, uint64_t sequence,
                       uint64_t time, struct udp_item *item)
{
    le32_set(&like.magic, PACKET_HEAD_MAGIC);
    le32_set(&like.stream, (uint32_t)queue->id);
    le32_set(&like.event_count, 0);
    le32_set(&like.total_bits, 8 * sizeof like);
    le32_set(&like.content_bits, 8 * sizeof like);
    le64_set(&like.begin_time, time);
    le64_set(&like.end_time, time);
    le64_set(&like.sequence, sequence);
    queue->delivered.has_packet = true;
    queue->delivered.last = like;
    memcpy(inbox->empty_packet, &like, sizeof like);
    *item = (struct udp_item){ UDP_PACKET, &queue->sender->shown, queue->number, inbox->empty_packet,
                               sizeof like };
}

static void give_opening(struct inbox *inbox, struct queue *queue, const struct packet_head *next,
                         uint64_t time, struct udp_item *item)
{
    struct packet_head like = { .pid = next->pid, .tid = next->tid };
    memcpy(like.thread_name, next->thread_name, THREAD_NAME_BYTES);
    queue->delivered.is_renumbered = true;
    give_empty(inbox, queue, like, 0, time, item);
}

/* Changes a field of the plain packet that was decoded last, in its bytes or in a copy of them. */
static void set_role(const struct decoder *decoder, enum role role, uint8_t *packet, uint64_t number)
{
    const struct role_value *noted = decoder_role(decoder, role);
    const struct field_class *cls = noted ? noted->value.cls : NULL;
    for (unsigned i = 0; cls && i < cls->bits; i++) {
        const uint64_t at = noted->value.position + i;
        const unsigned from = cls->big_endian != cls->reverse_bits ? (unsigned)cls->bits - 1 - i : i;
        const unsigned to = (unsigned)(cls->big_endian ? 7 - at % 8 : at % 8);
        packet[at / 8] = (uint8_t)((packet[at / 8] & ~(1U << to)) | (number >> from & 1) << to);
    }
}

/* False if the packet's header cannot be changed in place. */
static bool decode_plain(struct inbox *inbox, const struct queue_entry *packet, struct packet_facts *facts)
{
    const uint32_t changed = ROLE_SEQUENCE | ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH | ROLE_DISCARDED |
                             ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP;
    if (!packet_read_facts(&inbox->decoder, inbox->settings.model, NULL, packet->data, packet->size, facts) ||
        packet_is_protected(&facts->protection))
        return false;
    for (uint32_t roles = facts->roles & changed; roles; roles &= roles - 1)
        if (!field_is_narrow(decoder_role(&inbox->decoder, (enum role)(roles & -roles))->value.cls))
            return false;
    return true;
}

static bool give_plain_opening(struct inbox *inbox, struct queue *queue, struct udp_item *item)
{
    const struct decoder *decoder = &inbox->decoder;
    struct packet_facts facts;
    if (!decode_plain(inbox, queue->first, &facts) || !(facts.sequence & facts.sequence_mask))
        return false;
    const uint64_t bytes = (facts.head_bits + 7) / 8, unit = inbox->settings.model->sizes_in_bytes ? 8 : 1;
    const bool can_tell_size = facts.head_bits % 8 == 0 || (unit == 1 && (facts.roles & ROLE_CONTENT_LENGTH));
    if (bytes > MOST_EMPTY_PACKET_BYTES || !can_tell_size)
        return false;
    uint8_t *empty = inbox->empty_packet;
    memset(empty, 0, sizeof inbox->empty_packet);
    memcpy(empty, queue->first->data, (size_t)bytes);
    set_role(decoder, ROLE_TOTAL_LENGTH, empty, 8 * bytes / unit);
    set_role(decoder, ROLE_CONTENT_LENGTH, empty, facts.head_bits / unit);
    set_role(decoder, ROLE_SEQUENCE, empty, 0);
    set_role(decoder, ROLE_DISCARDED, empty, 0);
    set_role(decoder, ROLE_END_TIMESTAMP, empty, facts.begin);
    set_role(decoder, ROLE_LATE_TIMESTAMP, empty, facts.begin);
    queue->delivered.has_packet = queue->delivered.is_renumbered = true;
    *item = (struct udp_item){ UDP_PACKET, &queue->sender->shown, queue->number, empty, (size_t)bytes };
    return true;
}

bool margin_give_first(struct inbox *inbox, struct queue *queue, struct udp_item *item)
{
    const struct queue_entry *first = queue->first;
    if (queue->delivered.has_packet || !first->size || !first->key)
        return false;
    if (inbox->settings.model)
        return give_plain_opening(inbox, queue, item);
    const struct packet_head head = head_of(first);
    give_opening(inbox, queue, &head, le64_get(&head.begin_time), item);
    return true;
}

bool margin_give_last(struct inbox *inbox, struct queue *queue, struct udp_item *item)
{
    const struct delivered *delivered = &queue->delivered;
    const uint64_t next = add_saturating(queue->next_key, delivered->is_renumbered);
    const uint64_t last = le64_get(&delivered->last.sequence);
    if (inbox->settings.model || !queue->next_key || (delivered->has_packet && last >= next - 1))
        return false;
    if (!delivered->has_packet) {
        give_opening(inbox, queue, &delivered->last, queue->sender->latest_time, item);
        return true;
    }
    struct packet_head like = delivered->last;
    le64_set(&like.events_before, queue->events);
    give_empty(inbox, queue, like, next, le64_get(&like.end_time), item);
    return true;
}

void margin_note_packet(struct inbox *inbox, struct queue *queue, struct queue_entry *packet)
{
    struct delivered *delivered = &queue->delivered;
    struct packet_facts facts;
    delivered->has_packet = true;
    if (inbox->settings.model) {
        if (delivered->is_renumbered && decode_plain(inbox, packet, &facts))
            set_role(&inbox->decoder, ROLE_SEQUENCE, packet->data,
                     (facts.sequence + 1) & facts.sequence_mask);
        return;
    }
    delivered->last = head_of(packet);
    le64_set(&delivered->last.sequence, add_saturating(packet->key, delivered->is_renumbered));
    memcpy(packet->data, &delivered->last, sizeof delivered->last);
    queue->sender->latest_time = MAX(queue->sender->latest_time, le64_get(&delivered->last.end_time));
}
