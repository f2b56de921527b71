#include "input/unpacker.h"

#include "base/pool.h"

#include <stdlib.h>

enum { HEAD_BYTES = 4096, MOST_BYTES_AHEAD = 24 << 20, MOST_PACKETS_AHEAD = 256 };

struct restored {
    struct buffer plain;
    uint64_t plain_bits;
    struct packet_place place; /* In a sealed trace. */
};

struct restoration {
    struct task task;
    struct restoration *next;
    uint64_t offset;
    size_t weight; /* The memory that it will hold. */
    struct packet_facts facts;
    const struct packet_key *key;
    struct restored restored;
    runnel_error error;
    uint8_t stored[];
};

static size_t stored_bytes(const struct packet_facts *facts)
{
    return (size_t)((facts->content_bits + 7) / 8);
}

static void restore_packet(const struct packet_facts *facts, const uint8_t *stored,
                           const struct packet_key *key, struct restored *restored, runnel_error *err)
{
    const struct protection *protection = &facts->protection;
    if (packet_restore(protection, stored, facts->content_bits, key, &restored->plain, &restored->plain_bits,
                       err) &&
        protection->trace_id && protection->encryption)
        restored->place = packet_get_place(protection, stored);
}

static void restore(struct task *task, unsigned worker)
{
    struct restoration *job = (struct restoration *)task;
    (void)worker;
    restore_packet(&job->facts, job->stored, job->key, &job->restored, &job->error);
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

/* Restoring ahead is only an optimisation, so its failures are ignored. They recur when that packet's turn
 * comes. */
static bool start_next(struct unpacker *unpacker, struct window *window)
{
    struct read_context *reading = window->reading;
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

static struct restoration *take_first(struct unpacker *unpacker, struct read_context *reading)
{
    struct restoration *job = unpacker->first;
    pool_wait(reading->pool, &job->task);
    unpacker->first = job->next;
    unpacker->count--;
    reading->packets_ahead--;
    reading->bytes_ahead -= job->weight;
    return job;
}

void unpacker_clear(struct unpacker *unpacker, struct read_context *reading)
{
    while (unpacker->first) {
        struct restoration *job = take_first(unpacker, reading);
        buffer_free(&job->restored.plain);
        free(job);
    }
}

static void work_ahead(struct unpacker *unpacker, struct window *window, uint64_t end)
{
    struct read_context *reading = window->reading;
    if (!reading->pool || pool_size(reading->pool) == 1 || file_is_pipe(window->file))
        return;
    while (unpacker->count < (size_t)2 * pool_size(reading->pool) &&
           reading->packets_ahead < MOST_PACKETS_AHEAD &&
           unpacker->next_offset < MIN(end, window->file_end) && start_next(unpacker, window))
        continue;
}

/* Why a packet is not worth trying to restore; NULL if it is. */
static const char *why_refused(struct window *window, const struct frame *frame, runnel_error *err)
{
    const uint64_t most = LIMIT_EVENT_BYTES + LIMIT_EVENT_BYTES / 8;
    if (!frame->facts.protection.encryption && window_needs_encryption(window))
        return window->file->origin.model->seal ? "it is not encrypted, though its trace is sealed"
                                                : "it is not encrypted, " CLEAR_IS_REFUSED;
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

/* Whether a job that ran ahead is for this packet. It read the header itself, and the file may have changed
 * since. */
static bool is_for(const struct restoration *job, const struct frame *frame)
{
    return job && job->offset == frame->offset && job->facts.stream == frame->facts.stream &&
           job->facts.protection.encryption == frame->facts.protection.encryption;
}

static bool obtain(struct unpacker *unpacker, struct window *window, const struct frame *frame, uint64_t end,
                   struct restored *restored, runnel_error *cause, runnel_error *err)
{
    struct read_context *reading = window->reading;
    if (!is_for(unpacker->first, frame)) {
        unpacker_clear(unpacker, reading);
        unpacker->next_offset = frame->stop;
    }
    bool is_under_way = unpacker->first != NULL;
    work_ahead(unpacker, window, end);
    if (is_under_way) {
        struct restoration *job = take_first(unpacker, reading);
        *restored = job->restored;
        *cause = job->error;
        free(job);
    } else if (window_cover(window, frame->offset, stored_bytes(&frame->facts), err)) {
        restore_packet(&frame->facts, window_at(window, frame->offset), reading->settings.key, restored,
                       cause);
    }
    if (cause->code == RUNNEL_NO_MEMORY)
        fail_memory(err);
    return !failed(cause) && !failed(err);
}

bool unpacker_enter(struct unpacker *unpacker, struct packet_cursor *cursor, const struct frame *frame,
                    uint64_t end, runnel_error *cause, runnel_error *err)
{
    struct window *window = cursor->window;
    struct restored restored = { 0 };
    const char *why = why_refused(window, frame, err);
    bool ok = (!why || fail(cause, RUNNEL_INVALID, "%s", why)) && !failed(err) &&
              obtain(unpacker, window, frame, end, &restored, cause, err) &&
              (!frame->facts.protection.trace_id ||
               seal_admit_packet(&unpacker->progress, window, frame, &restored.plain, &restored.place, cause,
                                 err)) &&
              packet_cursor_enter_restored(cursor, frame, &restored.plain, restored.plain_bits, err);
    buffer_free(&restored.plain);
    return ok;
}
