#include "source/unpacker.h"

#include "base/pool.h"

#include <stdlib.h>

enum { HEAD_BYTES = 4096, MOST_BYTES_AHEAD = 24 << 20, MOST_PACKETS_AHEAD = 256 };

struct restoration {
    struct task task;
    struct restoration *next;
    uint64_t offset;
    size_t weight; /* The memory that it will hold. */
    struct packet_facts facts;
    const struct packet_key *key;
    struct buffer plain;
    uint64_t plain_bits;
    runnel_error error;
    uint8_t stored[];
};

static size_t stored_bytes(const struct packet_facts *facts)
{
    return (size_t)((facts->content_bits + 7) / 8);
}

static void restore(struct task *task, unsigned worker)
{
    struct restoration *job = (struct restoration *)task;
    (void)worker;
    packet_restore(&job->facts.protection, job->stored, job->facts.content_bits, job->key, &job->plain,
                   &job->plain_bits, &job->error);
}

static bool read_next_head(const struct unpacker *unpacker, struct window *window, struct packet_facts *facts,
                           size_t *weight, runnel_error *err)
{
    uint8_t head[HEAD_BYTES + READ_SLACK] = { 0 };
    size_t size = HEAD_BYTES;
    const struct data_file *file = window->file;
    if (!window_peek(window, unpacker->next_offset, head, &size, err) ||
        !packet_read_facts(&window->reading->walker.decoder, file->origin.model, file->named_class, head,
                           size, facts))
        return false;
    const struct protection *protection = &facts->protection;
    if (!packet_is_protected(protection) || facts->total_bytes > window->file_end - unpacker->next_offset)
        return false;
    uint64_t plain = protection->compression ? load_le64(head + facts->head_bits / 8) : facts->content_bits;
    uint64_t total = plain / 8 + facts->total_bytes;
    *weight = (size_t)total;
    return total + window->reading->bytes_ahead <= MOST_BYTES_AHEAD;
}

/* Working ahead is optional: whatever stops it is met again when that packet's turn comes. */
static bool start_next(struct unpacker *unpacker, struct window *window)
{
    struct reading *reading = window->reading;
    runnel_error ignored = { 0 };
    struct packet_facts facts;
    size_t weight;
    if (!read_next_head(unpacker, window, &facts, &weight, &ignored))
        return false;
    size_t size = stored_bytes(&facts);
    struct restoration *job = malloc(sizeof *job + size + READ_SLACK);
    if (!job || !window_peek(window, unpacker->next_offset, job->stored, &size, &ignored)) {
        free(job);
        return false;
    }
    *job = (struct restoration){
        .task.run = restore,
        .offset = unpacker->next_offset,
        .weight = weight,
        .facts = facts,
        .key = reading->settings.key,
    };
    *(unpacker->first ? &unpacker->last->next : &unpacker->first) = job;
    unpacker->last = job;
    unpacker->count++;
    unpacker->next_offset += facts.total_bytes;
    reading->packets_ahead++;
    reading->bytes_ahead += weight;
    pool_submit(reading->pool, &job->task);
    return true;
}

static struct restoration *take_first(struct unpacker *unpacker, struct reading *reading)
{
    struct restoration *job = unpacker->first;
    pool_wait(reading->pool, &job->task);
    unpacker->first = job->next;
    unpacker->count--;
    reading->packets_ahead--;
    reading->bytes_ahead -= job->weight;
    return job;
}

void unpacker_clear(struct unpacker *unpacker, struct reading *reading)
{
    while (unpacker->first) {
        struct restoration *job = take_first(unpacker, reading);
        buffer_free(&job->plain);
        free(job);
    }
}

static void work_ahead(struct unpacker *unpacker, struct window *window, uint64_t end)
{
    struct reading *reading = window->reading;
    if (!reading->pool || pool_size(reading->pool) == 1 || file_is_pipe(window->file))
        return;
    while (unpacker->count < (size_t)2 * pool_size(reading->pool) &&
           reading->packets_ahead < MOST_PACKETS_AHEAD &&
           unpacker->next_offset < MIN(end, window->file_end) && start_next(unpacker, window))
        continue;
}

/* Why a protected packet cannot be in memory whole; NULL if it can. */
static const char *why_not_whole(struct window *window, const struct frame *frame, runnel_error *err)
{
    const uint64_t most = LIMIT_EVENT_BYTES + LIMIT_EVENT_BYTES / 8;
    if (frame->facts.content_bits == PACKET_UNSIZED)
        return "it is protected, yet has no size";
    uint64_t size = (frame->facts.content_bits + 7) / 8;
    if (size > most)
        return "it is larger than the limit for a protected packet";
    if (file_is_pipe(window->file))
        window_cover(window, frame->offset, (size_t)size, err);
    return frame->offset + size > MIN(frame->stop, window->file_end)
               ? "it is protected and cut short, so none of it can be restored"
               : NULL;
}

static bool obtain(struct unpacker *unpacker, struct window *window, const struct frame *frame, uint64_t end,
                   struct buffer *plain, uint64_t *plain_bits, runnel_error *cause, runnel_error *err)
{
    struct reading *reading = window->reading;
    if (!unpacker->first || unpacker->first->offset != frame->offset) {
        unpacker_clear(unpacker, reading);
        unpacker->next_offset = frame->stop;
    }
    bool is_under_way = unpacker->first != NULL;
    work_ahead(unpacker, window, end);
    if (is_under_way) {
        struct restoration *job = take_first(unpacker, reading);
        *plain = job->plain;
        *plain_bits = job->plain_bits;
        *cause = job->error;
        free(job);
    } else if (window_cover(window, frame->offset, stored_bytes(&frame->facts), err)) {
        packet_restore(&frame->facts.protection, window_at(window, frame->offset), frame->facts.content_bits,
                       reading->settings.key, plain, plain_bits, cause);
    }
    if (cause->code == RUNNEL_NO_MEMORY)
        fail_memory(err);
    return !failed(cause) && !failed(err);
}

bool unpacker_enter(struct unpacker *unpacker, struct cursor *cursor, const struct frame *frame, uint64_t end,
                    runnel_error *cause, runnel_error *err)
{
    struct buffer plain = { 0 };
    uint64_t plain_bits = 0;
    const char *why = why_not_whole(cursor->window, frame, err);
    bool ok = (!why || fail(cause, RUNNEL_INVALID, "%s", why)) && !failed(err) &&
              obtain(unpacker, cursor->window, frame, end, &plain, &plain_bits, cause, err) &&
              cursor_enter_restored(cursor, frame, &plain, plain_bits, err);
    buffer_free(&plain);
    return ok;
}
