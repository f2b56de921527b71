/* Empty packets that show the losses at the start and the end of a stream to any reader of CTF. */
#include "source/udp/inbox.h"

#include "rt/words.h"

static struct packet_head head_of(const struct parcel *packet)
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

bool margin_give_first(struct inbox *inbox, struct queue *queue, struct udp_item *item)
{
    const struct parcel *first = queue->first;
    if (inbox->settings.model || queue->delivered.has_packet || !first->size || !first->key)
        return false;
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

void margin_note_packet(const struct inbox *inbox, struct queue *queue, struct parcel *packet)
{
    struct delivered *delivered = &queue->delivered;
    if (inbox->settings.model)
        return;
    delivered->has_packet = true;
    delivered->last = head_of(packet);
    le64_set(&delivered->last.sequence, add_saturating(packet->key, delivered->is_renumbered));
    memcpy(packet->data, &delivered->last, sizeof delivered->last);
    queue->sender->latest_time = MAX(queue->sender->latest_time, le64_get(&delivered->last.end_time));
}
