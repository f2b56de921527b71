/* Keeping senders, streams and entries within their bounds. */
#include "input/udp/inbox.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_MOST_SENDERS = 256 };

/* librunnel-rt sends something twice a second. When there is no room, a sender that has been quiet for this
 * long is dropped. */
#define QUIET_ENOUGH_TO_EVICT (10 * SECOND)

bool inbox_put(struct inbox *inbox, const struct datagram *datagram, runnel_error *err)
{
    return inbox->settings.model ? inbox_put_plain(inbox, datagram, err)
                                 : inbox_put_runtime(inbox, datagram, err);
}

/* Refusals are not reported under the sender's address: anyone can make up addresses without end, and a
 * handler may keep a record for each file. */
#define REFUSALS_FILE "UDP"

static bool is_new_reason(struct inbox *inbox, const char *format)
{
    for (size_t i = 0; i < inbox->reason_count; i++)
        if (inbox->reasons[i] == format)
            return false;
    if (inbox->reason_count == MOST_REASONS)
        return false;
    inbox->reasons[inbox->reason_count++] = format;
    return true;
}

__attribute__((format(printf, 4, 0))) static void ignore(struct inbox *inbox, const struct datagram *datagram,
                                                         bool is_loss, const char *format, va_list args)
{
    inbox->totals.refused++;
    if (!is_new_reason(inbox, format))
        return;
    runnel_error why = { 0 };
    error_vset(&why, RUNNEL_INVALID, format, args);
    runnel_notice notice = notice_of(is_loss ? RUNNEL_NOTICE_UNREADABLE : RUNNEL_NOTICE_IRREGULAR);
    notice_report(&inbox->settings.sink, &notice, is_loss ? GRAVITY_ERROR : GRAVITY_WARNING, REFUSALS_FILE,
                  RUNNEL_NO_OFFSET, "ignored a datagram from %s: %s", datagram->from, why.message);
}

bool inbox_refuse(struct inbox *inbox, const struct datagram *datagram, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ignore(inbox, datagram, false, format, args);
    va_end(args);
    return false;
}

bool inbox_lose(struct inbox *inbox, const struct datagram *datagram, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ignore(inbox, datagram, true, format, args);
    va_end(args);
    return false;
}

static void tell_further_refusals(const struct inbox *inbox)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    uint64_t count = inbox->totals.refused - inbox->reason_count;
    if (count)
        notice_report(&inbox->settings.sink, &notice, GRAVITY_WARNING, REFUSALS_FILE, RUNNEL_NO_OFFSET,
                      "ignored %" PRIu64 " more datagram%s, for the reasons already given", count,
                      plural(count));
}

static size_t most_senders(const struct inbox *inbox)
{
    return inbox->settings.most_senders ? inbox->settings.most_senders : USUAL_MOST_SENDERS;
}

static bool make_way(struct inbox *inbox, uint64_t now)
{
    struct remote_sender *quietest = NULL;
    for (struct remote_sender *sender = inbox->senders; sender; sender = sender->next) {
        if (sender->stage == SENDER_GONE)
            continue;
        if (sender->must_end)
            return true;
        if (!quietest || sender->last_heard < quietest->last_heard)
            quietest = sender;
    }
    if (!quietest || now - quietest->last_heard < QUIET_ENOUGH_TO_EVICT)
        return false;
    quietest->must_end = true;
    return true;
}

static void forget_oldest_gone(struct inbox *inbox)
{
    struct remote_sender **oldest = NULL;
    for (struct remote_sender **link = &inbox->senders; *link; link = &(*link)->next)
        if ((*link)->stage == SENDER_GONE)
            oldest = link;
    if (!oldest)
        return;
    struct remote_sender *sender = *oldest;
    *oldest = sender->next;
    inbox->gone_count--;
    free(sender);
}

struct remote_sender *inbox_sender(struct inbox *inbox, const struct datagram *datagram,
                                   const char key[SENDER_KEY_BYTES], runnel_error *err)
{
    struct remote_sender *sender = inbox->senders;
    /* A sender that was dropped, and then sends again, counts as a new one. */
    while (sender && (memcmp(sender->key, key, SENDER_KEY_BYTES) != 0 || sender->must_end))
        sender = sender->next;
    if (sender) {
        sender->last_heard = datagram->arrival;
        return sender;
    }
    if (inbox->sender_count >= most_senders(inbox) && !make_way(inbox, datagram->arrival)) {
        inbox_lose(inbox, datagram, "the limit of %zu senders at a time is reached", most_senders(inbox));
        return NULL;
    }
    if (inbox->gone_count > USUAL_MOST_SENDERS)
        forget_oldest_gone(inbox);
    sender = calloc(1, sizeof *sender);
    if (!sender) {
        fail_memory(err);
        return NULL;
    }
    snprintf(sender->shown.name, sizeof sender->shown.name, "%s", datagram->from);
    memcpy(sender->key, key, SENDER_KEY_BYTES);
    sender->metadata.sender = sender;
    sender->last_heard = datagram->arrival;
    sender->next = inbox->senders;
    inbox->senders = sender;
    inbox->sender_count++;
    return sender;
}

struct queue *inbox_stream(struct inbox *inbox, const struct datagram *datagram, struct remote_sender *sender,
                           uint64_t class_id, uint64_t id, runnel_error *err)
{
    for (struct queue *queue = sender->streams; queue; queue = queue->next_of_sender)
        if (queue->id == id && queue->class_id == class_id && !queue->is_for_cpu)
            return queue;
    return inbox_add_stream(inbox, datagram, sender, class_id, id, err);
}

struct queue *inbox_add_stream(struct inbox *inbox, const struct datagram *datagram,
                               struct remote_sender *sender, uint64_t class_id, uint64_t id,
                               runnel_error *err)
{
    if (inbox->stream_count >= MOST_STREAMS || sender->stream_count > MOST_LANES) {
        inbox_lose(inbox, datagram, "the limit of %d streams, or %d of one sender, is reached", MOST_STREAMS,
                   MOST_LANES);
        return NULL;
    }
    struct queue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        fail_memory(err);
        return NULL;
    }
    *queue = (struct queue){ .sender = sender,
                             .next_of_sender = sender->streams,
                             .class_id = class_id,
                             .id = id,
                             .number = sender->stream_count++,
                             .key_mask = UINT64_MAX };
    sender->streams = queue;
    inbox->stream_count++;
    return queue;
}

static size_t cost_of(const struct queue_entry *entry)
{
    return sizeof *entry + entry->size + READ_SLACK;
}

/* A tally sorts before the packet with the same key, since it describes the packets before that. */
static int compare(const struct queue_entry *a, const struct queue_entry *b)
{
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->size != 0) - (b->size != 0);
}

bool inbox_hold(struct inbox *inbox, struct queue *queue, const struct queue_entry *like, const void *data,
                size_t size, runnel_error *err)
{
    struct queue_entry *before = queue->last;
    while (before && compare(before, like) > 0)
        before = before->previous;
    bool is_held = before && !compare(before, like) && !queue->is_timed;
    if (is_held || like->key < queue->next_key) {
        inbox->totals.repeated += like->size && queue != &queue->sender->metadata;
        return true;
    }
    struct queue_entry *entry = malloc(cost_of(like));
    if (!entry)
        return fail_memory(err);
    *entry = *like;
    memcpy(entry->data, data, size);
    memset(entry->data + size, 0, entry->size - size + READ_SLACK);
    entry->previous = before;
    entry->next = before ? before->next : queue->first;
    *(before ? &before->next : &queue->first) = entry;
    *(entry->next ? &entry->next->previous : &queue->last) = entry;
    queue->count++;
    queue->bytes += cost_of(entry);
    inbox->bytes += cost_of(entry);
    if (!queue->is_waiting) {
        queue->is_waiting = true;
        queue->next_waiting = inbox->waiting;
        inbox->waiting = queue;
    }
    return true;
}

struct queue_entry *inbox_unhold(struct inbox *inbox, struct queue *queue)
{
    struct queue_entry *entry = queue->first;
    queue->first = entry->next;
    *(entry->next ? &entry->next->previous : &queue->last) = NULL;
    queue->count--;
    queue->bytes -= cost_of(entry);
    inbox->bytes -= cost_of(entry);
    return entry;
}

void inbox_dismiss(struct inbox *inbox, struct remote_sender *sender)
{
    for (struct queue **link = &inbox->waiting, *queue; (queue = *link);) {
        if (queue->sender != sender) {
            link = &queue->next_waiting;
            continue;
        }
        *link = queue->next_waiting;
        while (queue->first)
            free(inbox_unhold(inbox, queue));
    }
    for (struct queue *queue; (queue = sender->streams); free(queue))
        sender->streams = queue->next_of_sender;
    free(sender->log);
    sender->log = NULL;
    sender->stage = SENDER_GONE;
    inbox->stream_count -= sender->stream_count;
    inbox->sender_count--;
    inbox->gone_count++;
}

void inbox_flush(struct inbox *inbox)
{
    tell_further_refusals(inbox);
    for (struct remote_sender *sender = inbox->senders; sender; sender = sender->next)
        sender->must_end = true;
}

void inbox_free(struct inbox *inbox)
{
    for (struct remote_sender *sender; (sender = inbox->senders); free(sender)) {
        if (sender->stage != SENDER_GONE)
            inbox_dismiss(inbox, sender);
        inbox->senders = sender->next;
    }
    free(inbox->lent);
    decoder_free(&inbox->decoder);
}
