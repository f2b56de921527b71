/* Deciding which item of an inbox is due, and reporting what will never come. */
#include "input/udp/inbox.h"

#include "rt/collector.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_MOST_BYTES = 64 << 20 };

/* librunnel-rt sends something twice a second while it runs, so a longer silence means that it has died. */
#define DEAD_SILENCE (900 * MILLISECOND)

static void lend(struct inbox *inbox, struct queue_entry *entry, struct udp_item *item)
{
    inbox->lent = entry;
    item->data = entry->data;
    item->size = entry->size;
}

static bool has_news_of_metadata(const struct remote_sender *sender)
{
    return sender->has_metadata &&
           (sender->stage == SENDER_NEW ||
            (sender->stage == SENDER_KNOWN && sender->delivered_metadata_bytes < sender->metadata_bytes));
}

static bool announce(struct inbox *inbox, struct remote_sender *sender, struct udp_item *item,
                     runnel_error *err)
{
    struct queue_entry *text = calloc(1, sizeof *text + sender->metadata_bytes + READ_SLACK);
    if (!text)
        return fail_memory(err);
    while (sender->metadata.first) {
        struct queue_entry *piece = inbox_unhold(inbox, &sender->metadata);
        memcpy(text->data + piece->key, piece->data, piece->size);
        free(piece);
    }
    text->size = sender->metadata_bytes;
    sender->delivered_metadata_bytes = sender->metadata_bytes;
    if (sender->stage == SENDER_NEW)
        sender->shown.number = ++inbox->totals.senders;
    sender->stage = SENDER_KNOWN;
    *item = (struct udp_item){ .kind = UDP_METADATA, .sender = &sender->shown };
    lend(inbox, text, item);
    return true;
}

static void report_gap(struct inbox *inbox, struct queue *queue, const struct queue_entry *next, uint64_t now)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_LOST_PACKETS);
    notice.packets = queue->has_begun ? next->key - queue->next_key : next->key & queue->key_mask;
    notice.events = next->events_before - MIN(next->events_before, queue->events);
    if (!notice.packets)
        return;
    queue->gap_time = now;
    inbox->totals.lost_packets = add_saturating(inbox->totals.lost_packets, notice.packets);
    inbox->totals.lost_events = add_saturating(inbox->totals.lost_events, notice.events);
    char events[48] = "";
    if (notice.events)
        snprintf(events, sizeof events, " with %" PRIu64 " event%s", notice.events, plural(notice.events));
    notice_report(&inbox->settings.sink, &notice, GRAVITY_WARNING, queue->sender->shown.name,
                  RUNNEL_NO_OFFSET, "stream %" PRIu32 ": %" PRIu64 " packet%s%s did not arrive%s",
                  queue->number, notice.packets, plural(notice.packets), events,
                  queue->has_begun ? "" : ", or came before listening began");
}

static bool lacks_metadata(const struct queue *queue)
{
    return queue->first->metadata_bytes > queue->sender->delivered_metadata_bytes;
}

/* A tally takes the packet's place, so that it is reported as missing even if it was the last. */
static void give_up_packet(struct inbox *inbox, struct queue *queue)
{
    struct queue_entry *packet = inbox_unhold(inbox, queue);
    const struct queue_entry tally = { .key = add_saturating(packet->key, 1),
                                       .arrival = packet->arrival,
                                       .events_before = packet->events_before + packet->event_count };
    runnel_error ignored = { 0 };
    free(packet);
    if (!queue->first)
        inbox_hold(inbox, queue, &tally, "", 0, &ignored);
}

/* Stops waiting for whatever precedes the first entry. A packet becomes the item. */
static void release(struct inbox *inbox, struct queue *queue, uint64_t now, struct udp_item *item)
{
    if (lacks_metadata(queue)) {
        give_up_packet(inbox, queue);
        return;
    }
    if (margin_give_first(inbox, queue, item))
        return;
    struct queue_entry *entry = inbox_unhold(inbox, queue);
    if (!queue->is_timed)
        report_gap(inbox, queue, entry, now);
    queue->has_begun = true;
    queue->next_key = add_saturating(entry->key, entry->size && !queue->is_timed);
    queue->events = entry->events_before + entry->event_count;
    if (!entry->size) {
        free(entry);
        return;
    }
    inbox->totals.packets++;
    margin_note_packet(inbox, queue, entry);
    *item = (struct udp_item){ .kind = UDP_PACKET, .sender = &queue->sender->shown, .stream = queue->number };
    lend(inbox, entry, item);
}

static bool has_waited(uint64_t since, uint64_t now)
{
    return now >= since && now - since >= REORDER_WAIT;
}

static bool can_deliver(const struct queue *queue)
{
    return queue->sender->stage == SENDER_KNOWN && queue != &queue->sender->metadata;
}

static bool is_due(const struct queue *queue, uint64_t now)
{
    const struct queue_entry *first = queue->first;
    if (!first || !can_deliver(queue))
        return false;
    /* The metadata is sent again and again, so it is worth waiting for until the sender ends. */
    if (lacks_metadata(queue))
        return queue->sender->must_end ||
               (queue->sender->said_farewell && has_waited(queue->sender->last_heard, now));
    bool is_next = !queue->is_timed && first->key == queue->next_key;
    return is_next || queue->sender->must_end || has_waited(first->arrival, now);
}

static void release_due(struct inbox *inbox, uint64_t now, struct udp_item *item)
{
    for (struct queue **link = &inbox->waiting, *queue; !item->kind && (queue = *link);) {
        while (!item->kind && is_due(queue, now))
            release(inbox, queue, now, item);
        queue->is_waiting = queue->first;
        if (queue->is_waiting)
            link = &queue->next_waiting;
        else
            *link = queue->next_waiting;
    }
}

/* The queue that must release an entry early: one that is too long or, if memory is short, the largest. */
static struct queue *find_excess(const struct inbox *inbox)
{
    struct queue *largest = inbox->waiting;
    for (struct queue *queue = largest; queue; queue = queue->next_waiting) {
        if (queue->count > MOST_WAITING_IN_QUEUE)
            return queue;
        largest = queue->bytes > largest->bytes ? queue : largest;
    }
    return inbox->bytes > (inbox->settings.most_bytes ? inbox->settings.most_bytes : USUAL_MOST_BYTES)
               ? largest
               : NULL;
}

/* A packet that is dropped here, for lack of metadata, shows later as a gap. */
static void shed_excess(struct inbox *inbox, uint64_t now, struct udp_item *item)
{
    for (struct queue *queue; !item->kind && (queue = find_excess(inbox));) {
        if (can_deliver(queue))
            release(inbox, queue, now, item);
        else
            free(inbox_unhold(inbox, queue));
    }
}

static void report_unreadable(struct inbox *inbox, const struct remote_sender *sender)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    for (const struct queue *queue = sender->streams; queue; queue = queue->next_of_sender) {
        const struct queue_entry *last = queue->last;
        if (last) {
            notice.packets = add_saturating(notice.packets, add_saturating(last->key, last->size != 0));
            notice.events = add_saturating(notice.events, last->events_before + last->event_count);
        }
    }
    inbox->totals.lost_packets = add_saturating(inbox->totals.lost_packets, notice.packets);
    inbox->totals.lost_events = add_saturating(inbox->totals.lost_events, notice.events);
    if (sender->streams)
        notice_report(&inbox->settings.sink, &notice, GRAVITY_ERROR, sender->shown.name, RUNNEL_NO_OFFSET,
                      "this sender's metadata never arrived whole, so its %" PRIu64
                      " packet%s cannot be read",
                      notice.packets, plural(notice.packets));
}

static void report_silence(struct inbox *inbox, const struct remote_sender *sender, uint64_t now)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (!inbox->settings.model && !sender->said_farewell && now > sender->last_heard + DEAD_SILENCE)
        notice_report(
            &inbox->settings.sink, &notice, GRAVITY_WARNING, sender->shown.name, RUNNEL_NO_OFFSET,
            "this sender fell silent before its end; if it crashed, its last events are on its host, in "
            "ring files under $TMPDIR/" TEMPORARY_RINGS_PREFIX "*");
}

static bool give_last_margin(struct inbox *inbox, struct remote_sender *sender, struct udp_item *item)
{
    for (struct queue *queue = sender->streams; queue; queue = queue->next_of_sender)
        if (margin_give_last(inbox, queue, item))
            return true;
    return false;
}

/* Call it only when no packet is due: a sender that must end then holds none that can be delivered. */
static void end_senders(struct inbox *inbox, uint64_t now, struct udp_item *item)
{
    for (struct remote_sender *sender = inbox->senders; sender && !item->kind; sender = sender->next) {
        bool is_over = sender->must_end || (sender->said_farewell && has_waited(sender->last_heard, now));
        if (sender->stage == SENDER_GONE || !is_over)
            continue;
        if (sender->stage == SENDER_KNOWN && give_last_margin(inbox, sender, item))
            return;
        report_silence(inbox, sender, now);
        if (sender->stage == SENDER_KNOWN)
            *item = (struct udp_item){ .kind = UDP_SENDER_ENDED, .sender = &sender->shown };
        else
            report_unreadable(inbox, sender);
        inbox_dismiss(inbox, sender);
    }
}

bool inbox_take(struct inbox *inbox, uint64_t now, struct udp_item *item, runnel_error *err)
{
    free(inbox->lent);
    inbox->lent = NULL;
    *item = (struct udp_item){ .kind = UDP_NOTHING };
    for (struct remote_sender *sender = inbox->senders; sender; sender = sender->next)
        if (has_news_of_metadata(sender))
            return announce(inbox, sender, item, err);
    release_due(inbox, now, item);
    shed_excess(inbox, now, item);
    end_senders(inbox, now, item);
    return true;
}
