/* Where a live stream's bytes are, and when they came. */
#include "input/live/live_stream.h"

#include "base/array.h"
#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool live_stream_open_file(struct live_stream *live_stream, runnel_error *err)
{
    struct stat status;
    live_stream->descriptor = file_open(live_stream->path);
    if (live_stream->descriptor < 0)
        return errno != ENOENT && fail_errno(err, "open", live_stream->path);
    live_stream->feed->hub->descriptor_count++;
    if (fstat(live_stream->descriptor, &status) != 0 || status.st_dev != live_stream->inode[0] ||
        status.st_ino != live_stream->inode[1])
        live_stream_close_file(live_stream);
    return live_stream->descriptor >= 0;
}

static bool read_bytes(const struct data_file *file, uint64_t offset, uint8_t *to, size_t size,
                       runnel_error *err)
{
    const struct live_stream *live_stream = file->keeper;
    if (live_stream->is_on_disk)
        return descriptor_read(live_stream->descriptor, live_stream->path, offset, to, size, file->size, err);
    if (offset < live_stream->held_from)
        return fail(err, RUNNEL_IO, "cannot go back in the stream %s", file->path);
    memcpy(to, live_stream->held.data + (offset - live_stream->held_from), size);
    return true;
}

struct live_stream *hub_add_live_stream(struct feed *feed, struct growing_trace *trace, const char *path,
                                        const char *name, runnel_error *err)
{
    struct hub *hub = feed->hub;
    struct arena *arena = &hub->catalog->arena;
    struct data_file *file = hub_has_room(hub, err) ? ARENA_NEW(arena, struct data_file, 1, err) : NULL;
    if (!file ||
        !ARRAY_RESERVE(hub->live_streams, hub->live_stream_capacity, hub->all_live_stream_count, err))
        return NULL;
    *file = (struct data_file){
        .origin = { .name = arena_strdup(arena, name, err),
                    .shift = hub->request.clock_shift,
                    .access = hub->request.access },
        .folder = &trace->trace,
        .path = arena_strdup(arena, path, err),
        .read = read_bytes,
    };
    struct live_stream *live_stream = failed(err) ? NULL : calloc(1, sizeof *live_stream);
    if (!live_stream) {
        fail_memory(err);
        return NULL;
    }
    live_stream->next = hub->all_live_streams;
    if (live_stream->next)
        live_stream->next->link = &live_stream->next;
    live_stream->link = &hub->all_live_streams;
    hub->all_live_streams = live_stream;
    hub->all_live_stream_count++;
    live_stream->feed = feed;
    live_stream->trace = trace;
    live_stream->file = file;
    live_stream->path = file->path;
    live_stream->quiet_until = live_stream->reached = WIDE_MIN;
    live_stream->descriptor = -1;
    live_stream->size_at_stop = UINT64_MAX;
    live_stream->range = (struct packet_range){ .file = file, .end = UINT64_MAX };
    live_stream->layout = (struct layout){ .ranges = &live_stream->range, .range_count = 1 };
    hub->has_news = true;
    return file->keeper = hub->live_streams[hub->live_stream_count++] = live_stream;
}

uint8_t *live_stream_reserve(struct live_stream *live_stream, size_t size, runnel_error *err)
{
    char *to = buffer_reserve(&live_stream->held, size);
    if (!to)
        fail_memory(err);
    return (uint8_t *)to;
}

/* Arrivals that are close in time share an entry. */
static void note_arrival(struct live_stream *live_stream)
{
    uint64_t now = monotonic_now();
    uint64_t grain = feed_order_wait(live_stream->feed) / LIVE_STREAM_ARRIVALS;
    size_t count = live_stream->arrival_count;
    if (!count || (count < LIVE_STREAM_ARRIVALS && now - live_stream->arrivals[count - 1].time > grain))
        live_stream->arrivals[live_stream->arrival_count++].time = now;
    live_stream->arrivals[live_stream->arrival_count - 1].end = live_stream->file->size;
}

void live_stream_grow(struct live_stream *live_stream, uint64_t size)
{
    if (!size || live_stream->is_trimmed ||
        (live_stream->state == LIVE_STREAM_DONE && !live_stream->is_on_disk))
        return;
    if (!live_stream->is_on_disk) {
        live_stream->held.size += (size_t)size;
        live_stream->feed->hub->held_bytes += (size_t)size;
    }
    live_stream->file->size += size;
    live_stream->is_blank_searched = false;
    live_stream_wake(live_stream);
    live_stream->feed->hub->has_news = true;
    note_arrival(live_stream);
}

void live_stream_note_overwrite(struct live_stream *live_stream)
{
    live_stream_wake(live_stream);
    live_stream->looked_ahead = 0;
    live_stream->is_blank_searched = false;
    live_stream->ripe = MIN(live_stream->ripe, live_stream->passed);
    live_stream->feed->hub->has_news = true;
    note_arrival(live_stream);
}

bool live_stream_had_arrived(struct live_stream *live_stream, uint64_t end, uint64_t time)
{
    while (live_stream->arrival_count && live_stream->arrivals[0].time <= time) {
        live_stream->ripe = live_stream->arrivals[0].end;
        memmove(live_stream->arrivals, live_stream->arrivals + 1,
                --live_stream->arrival_count * sizeof *live_stream->arrivals);
    }
    return end <= live_stream->ripe;
}

void live_stream_forget(struct live_stream *live_stream, uint64_t offset)
{
    struct buffer *held = &live_stream->held;
    size_t size = (size_t)MIN(offset - MIN(offset, live_stream->held_from), (uint64_t)held->size);
    if (!size || size < held->size / 2)
        return;
    live_stream->held_from += size;
    live_stream->feed->hub->held_bytes -= size;
    held->size -= size;
    if (held->size)
        memmove(held->data, held->data + size, held->size);
    else
        buffer_free(held);
}

bool live_stream_park(struct live_stream *live_stream)
{
    bool is_queued = live_stream->state == LIVE_STREAM_QUEUED && !live_stream_may_follow(live_stream);
    live_stream->is_parked =
        live_stream->is_on_disk && !live_stream->is_past_range &&
        (is_queued || live_stream->state == LIVE_STREAM_DONE || live_stream_is_at_rest(live_stream));
    return live_stream->is_parked;
}

void live_stream_wake(struct live_stream *live_stream)
{
    struct hub *hub = live_stream->feed->hub;
    if (!live_stream->is_parked)
        return;
    live_stream->is_parked = live_stream->is_ranked = false;
    hub->live_streams[hub->live_stream_count++] = live_stream;
    hub->has_news = true;
}

void live_stream_close_file(struct live_stream *live_stream)
{
    if (live_stream->descriptor < 0)
        return;
    close(live_stream->descriptor);
    live_stream->descriptor = -1;
    live_stream->feed->hub->descriptor_count--;
}

void live_stream_free(struct live_stream *live_stream)
{
    live_stream_leave_successions(live_stream);
    *live_stream->link = live_stream->next;
    if (live_stream->next)
        live_stream->next->link = live_stream->link;
    live_stream->feed->hub->all_live_stream_count--;
    stream_close(&live_stream->stream);
    live_stream_close_file(live_stream);
    buffer_free(&live_stream->held);
    free(live_stream->batch);
    live_stream->file->keeper = NULL;
    free(live_stream);
}
