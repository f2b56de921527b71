/* Reading and merging on a second thread, for a cursor that follows threads.
 *
 * That thread fills a job with merged events while the calling thread follows those of the job before. What a
 * batch means for the system, and its notices, wait in the job until the calling thread reaches that batch.
 * So everything happens in the order that one thread would give. One job is under way at a time, and while
 * it is, the lanes and the read context are its alone. */
#include "trace/cursor_private.h"

#include <stdlib.h>

enum {
    JOB_EVENTS = 32768,
    JOB_BATCHES = 512,
    JOB_NOTICES = 64,
    JOB_PINNED_BYTES = 2 << 20,
};

/* What one stream read, before unwanted classes were dropped. */
struct read_batch {
    size_t lane;
    const runnel_event *events;
    size_t count;
    size_t merged_before; /* How many of the job's events were merged before it was read. */
    size_t notice_end;    /* The job's notices up to this one were raised by then. */
    bool is_merged;       /* If not, it is the job's last, and the calling thread goes on from it. */
};

struct job {
    struct task task;
    struct cursor *cursor;
    struct stream *stream; /* The one being read. */
    size_t read_count, merged_count, batch_count, notice_count;
    struct array notices;
    struct chunk *chunks; /* No later job points into them. */
    runnel_error error;
    bool is_last; /* Every lane has ended. */
    struct read_batch batches[JOB_BATCHES];
    runnel_event read[JOB_EVENTS + RUN_ROOM], merged[JOB_EVENTS + RUN_ROOM];
};

struct read_ahead {
    struct pool *pool;
    struct job *given, *next;
    bool is_next_started;
    size_t events_given, batches_given, notices_given;
    struct job jobs[2];
};

/* A stream may skip any number of packets in one call, each with a notice, so it is stopped after some. */
static void keep_notice(void *context, const runnel_notice *notice)
{
    struct job *job = context;
    runnel_notice *slot = ARRAY_AT(&job->notices, runnel_notice, job->notice_count);
    if (!slot) {
        fail_memory(&job->error);
        return;
    }
    *slot = *notice;
    if (++job->notice_count >= JOB_NOTICES)
        job->stream->stop = (struct stream_place){ job->stream->range, 0 };
}

static size_t read_stream(struct job *job, struct stream *stream, runnel_event *events)
{
    const struct notice_sink sink = stream->sink;
    const struct stream_place stop = stream->stop;
    job->stream = stream;
    stream->sink = (struct notice_sink){ keep_notice, job, sink.is_validating };
    size_t count = stream_read(stream, events, job->cursor->trace->batch_room, &job->error);
    stream->sink = sink;
    stream->stop = stop;
    return count;
}

/* Whatever one processor writes and another reads is slow for both, so most batches leave only their ends. */
static void keep_batch(struct job *job, size_t lane, const runnel_event *events, size_t count, bool is_merged)
{
    runnel_event *copy = job->read + job->read_count;
    if (is_merged && count > 2 && system_needs_only_ends(events, count, job->stream->losses.events != 0)) {
        copy[0] = events[0];
        copy[1] = events[count - 1];
        count = 2;
    } else {
        memcpy(copy, events, count * sizeof *events);
    }
    job->read_count += count;
    job->batches[job->batch_count++] =
        (struct read_batch){ lane, copy, count, job->merged_count, job->notice_count, is_merged };
}

/* Gives the drained lane its next batch. False if that takes the calling thread. */
static bool refill(struct job *job)
{
    struct cursor *cursor = job->cursor;
    const size_t index = cursor->merge.drained;
    struct merge_lane *lane = &cursor->lanes[index];
    runnel_event events[RUN_ROOM];
    size_t count = read_stream(job, lane->stream, events);
    size_t kept = count && !failed(&job->error)
                      ? following_keep_known(cursor, &lane->range, events, count, lane->batch)
                      : 0;
    keep_batch(job, index, events, count, kept != 0);
    if (!kept)
        return false;
    lanes_offer_batch(cursor, index, kept);
    merge_resume(&cursor->merge);
    return true;
}

static bool has_room(const struct job *job)
{
    return job->merged_count < JOB_EVENTS && job->read_count < JOB_EVENTS && job->batch_count < JOB_BATCHES &&
           job->notice_count < JOB_NOTICES && job->cursor->reading.retired_bytes < JOB_PINNED_BYTES;
}

static void fill(struct task *task, unsigned worker)
{
    (void)worker;
    struct job *job = (struct job *)task;
    struct cursor *cursor = job->cursor;
    const runnel_event *run[RUN_ROOM];
    chunks_release(&cursor->reading, job->chunks);
    job->read_count = job->merged_count = job->batch_count = job->notice_count = 0;
    while (!job->is_last && has_room(job) && (cursor->merge.drained == MERGE_NONE || refill(job))) {
        size_t count = merge_take(&cursor->merge, run, RUN_ROOM);
        for (size_t i = 0; i < count; i++)
            job->merged[job->merged_count + i] = *run[i];
        job->merged_count += count;
        job->is_last = !count;
    }
    job->chunks = read_context_take_retired(&cursor->reading);
}

bool read_ahead_start(struct cursor *cursor, runnel_error *err)
{
    struct read_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead || !(ahead->pool = pool_new(2, err))) {
        free(ahead);
        return fail_memory(err);
    }
    ahead->given = &ahead->jobs[0];
    ahead->next = &ahead->jobs[1];
    for (size_t i = 0; i < 2; i++) {
        ahead->jobs[i].task.run = fill;
        ahead->jobs[i].cursor = cursor;
    }
    cursor->ahead = ahead;
    cursor->reading.is_pinning = true;
    for (size_t i = 0; i < cursor->trace->layouts.count; i++)
        if (cursor->lanes[i].batch)
            stream_pin(cursor->lanes[i].stream);
    return true;
}

void read_ahead_stop(struct cursor *cursor)
{
    struct read_ahead *ahead = cursor->ahead;
    if (!ahead)
        return;
    pool_wait(ahead->pool, &ahead->next->task);
    pool_free(ahead->pool);
    for (size_t i = 0; i < 2; i++) {
        chunks_release(&cursor->reading, ahead->jobs[i].chunks);
        array_free(&ahead->jobs[i].notices);
    }
    free(ahead);
    cursor->ahead = NULL;
    cursor->reading.is_pinning = false;
}

/* Takes the next job, and starts the one after it if the lanes are ready for that. */
static void take_next_job(struct read_ahead *ahead)
{
    struct job *job = ahead->next;
    if (ahead->is_next_started)
        pool_wait(ahead->pool, &job->task);
    else
        fill(&job->task, 0);
    ahead->next = ahead->given;
    ahead->given = job;
    ahead->events_given = ahead->batches_given = ahead->notices_given = 0;
    ahead->is_next_started =
        !job->is_last && (!job->batch_count || job->batches[job->batch_count - 1].is_merged);
    if (ahead->is_next_started)
        pool_submit(ahead->pool, &ahead->next->task);
}

static void give_batch(struct cursor *cursor, const struct read_batch *batch, runnel_error *err)
{
    struct read_ahead *ahead = cursor->ahead;
    const struct job *job = ahead->given;
    const struct notice_sink *sink = &cursor->reading.sink;
    for (; ahead->notices_given < batch->notice_end; ahead->notices_given++)
        sink->handler(sink->context, (const runnel_notice *)job->notices.items + ahead->notices_given);
    if (!batch->is_merged && failed(&job->error))
        fail_with(err, &job->error);
    if (!cursor_check(cursor, err))
        return;
    if (batch->is_merged)
        following_add_batch(cursor, &cursor->lanes[batch->lane].state, batch->events, batch->count, err);
    else
        lanes_resume_with(cursor, batch->events, batch->count, err);
}

static void prefetch_batch(const struct read_batch *batch)
{
    const char *packet = batch->count ? (const char *)batch->events->packet : NULL;
    for (size_t i = 0; packet && i < sizeof(struct packet); i += 64)
        __builtin_prefetch(packet + i);
}

static size_t give_events(struct cursor *cursor, size_t count)
{
    struct read_ahead *ahead = cursor->ahead;
    const runnel_event *events = ahead->given->merged + ahead->events_given;
    /* The bytes are in the other processor's cache, and are quicker to fetch together than one by one. */
    for (size_t i = 0; i < count; i++) {
        cursor->run[i] = &events[i];
        __builtin_prefetch(events[i].packet->base + events[i].body / 8);
    }
    if (ahead->batches_given < ahead->given->batch_count)
        prefetch_batch(&ahead->given->batches[ahead->batches_given]);
    ahead->events_given += count;
    return count;
}

size_t read_ahead_merge(struct cursor *cursor, size_t room, runnel_error *err)
{
    struct read_ahead *ahead = cursor->ahead;
    while (!failed(err)) {
        const struct job *job = ahead->given;
        const struct read_batch *batch =
            ahead->batches_given < job->batch_count ? &job->batches[ahead->batches_given] : NULL;
        size_t left = (batch ? batch->merged_before : job->merged_count) - ahead->events_given;
        if (left)
            return give_events(cursor, MIN(left, room));
        if (batch) {
            ahead->batches_given++;
            give_batch(cursor, batch, err);
        } else if (job->is_last) {
            break;
        } else {
            take_next_job(ahead);
        }
    }
    return 0;
}
