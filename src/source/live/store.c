/* Where a track's bytes are, and when they came. */
#include "source/live/track.h"

#include "base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool track_open_file(struct track *track, runnel_error *err)
{
    struct stat status;
    track->descriptor = open(track->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (track->descriptor < 0)
        return errno != ENOENT && fail_errno(err, "open", track->path);
    track->feed->hub->descriptor_count++;
    if (fstat(track->descriptor, &status) != 0 || status.st_dev != track->inode[0] ||
        status.st_ino != track->inode[1])
        track_close_file(track);
    return track->descriptor >= 0;
}

static bool read_bytes(const struct data_file *file, uint64_t offset, uint8_t *to, size_t size,
                       runnel_error *err)
{
    const struct track *track = file->keeper;
    if (track->is_on_disk)
        return descriptor_read(track->descriptor, track->path, offset, to, size, file->size, err);
    if (offset < track->held_from)
        return fail(err, RUNNEL_IO, "cannot go back in the stream %s", file->path);
    memcpy(to, track->held.data + (offset - track->held_from), size);
    return true;
}

struct track *hub_add_track(struct feed *feed, struct growing_trace *trace, const char *path,
                            const char *name, runnel_error *err)
{
    struct hub *hub = feed->hub;
    struct arena *arena = &hub->catalog->arena;
    struct data_file *file = hub_has_room(hub, err) ? ARENA_NEW(arena, struct data_file, 1, err) : NULL;
    if (!file || !TABLE_RESERVE(hub->tracks, hub->track_capacity, hub->all_track_count, err))
        return NULL;
    *file = (struct data_file){
        .origin = { .name = arena_strdup(arena, name, err),
                    .shift = hub->request.clock_shift,
                    .viewer = hub->request.viewer },
        .trace = &trace->trace,
        .path = arena_strdup(arena, path, err),
        .read = read_bytes,
    };
    struct track *track = failed(err) ? NULL : calloc(1, sizeof *track);
    if (!track) {
        fail_memory(err);
        return NULL;
    }
    track->next = hub->all_tracks;
    if (track->next)
        track->next->link = &track->next;
    track->link = &hub->all_tracks;
    hub->all_tracks = track;
    hub->all_track_count++;
    track->feed = feed;
    track->trace = trace;
    track->file = file;
    track->path = file->path;
    track->quiet_until = track->reached = WIDE_MIN;
    track->descriptor = -1;
    track->size_at_stop = UINT64_MAX;
    track->span = (struct span){ .file = file, .end = UINT64_MAX };
    track->layout = (struct layout){ .spans = &track->span, .span_count = 1 };
    hub->has_news = true;
    return file->keeper = hub->tracks[hub->track_count++] = track;
}

uint8_t *track_reserve(struct track *track, size_t size, runnel_error *err)
{
    char *to = buffer_reserve(&track->held, size);
    if (!to)
        fail_memory(err);
    return (uint8_t *)to;
}

/* Arrivals that are close in time share an entry. */
static void note_arrival(struct track *track)
{
    const struct hub *hub = track->feed->hub;
    uint64_t now = monotonic_now();
    uint64_t grain =
        (hub->settings.order_wait ? hub->settings.order_wait : track->feed->order_wait) / TRACK_ARRIVALS;
    size_t count = track->arrival_count;
    if (!count || (count < TRACK_ARRIVALS && now - track->arrivals[count - 1].time > grain))
        track->arrivals[track->arrival_count++].time = now;
    track->arrivals[track->arrival_count - 1].end = track->file->size;
}

void track_grow(struct track *track, uint64_t size)
{
    if (!size || track->is_trimmed || (track->state == TRACK_DONE && !track->is_on_disk))
        return;
    if (!track->is_on_disk) {
        track->held.size += (size_t)size;
        track->feed->hub->held_bytes += (size_t)size;
    }
    track->file->size += size;
    track->is_blank_searched = false;
    track_wake(track);
    track->feed->hub->has_news = true;
    note_arrival(track);
}

void track_note_overwrite(struct track *track)
{
    track_wake(track);
    track->scouted = 0;
    track->is_blank_searched = false;
    track->ripe = MIN(track->ripe, track->passed);
    track->feed->hub->has_news = true;
    note_arrival(track);
}

bool track_had_arrived(struct track *track, uint64_t end, uint64_t time)
{
    while (track->arrival_count && track->arrivals[0].time <= time) {
        track->ripe = track->arrivals[0].end;
        memmove(track->arrivals, track->arrivals + 1, --track->arrival_count * sizeof *track->arrivals);
    }
    return end <= track->ripe;
}

void track_forget(struct track *track, uint64_t offset)
{
    struct buffer *held = &track->held;
    size_t size = (size_t)MIN(offset - MIN(offset, track->held_from), (uint64_t)held->size);
    if (!size || size < held->size / 2)
        return;
    track->held_from += size;
    track->feed->hub->held_bytes -= size;
    held->size -= size;
    if (held->size)
        memmove(held->data, held->data + size, held->size);
    else
        buffer_free(held);
}

bool track_park(struct track *track)
{
    bool is_queued = track->state == TRACK_QUEUED && !track_may_follow(track);
    track->is_parked = track->is_on_disk && !track->is_past_range &&
                       (is_queued || track->state == TRACK_DONE || track_is_at_rest(track));
    return track->is_parked;
}

void track_wake(struct track *track)
{
    struct hub *hub = track->feed->hub;
    if (!track->is_parked)
        return;
    track->is_parked = track->is_ranked = false;
    hub->tracks[hub->track_count++] = track;
    hub->has_news = true;
}

void track_close_file(struct track *track)
{
    if (track->descriptor < 0)
        return;
    close(track->descriptor);
    track->descriptor = -1;
    track->feed->hub->descriptor_count--;
}

void track_free(struct track *track)
{
    track_leave_successions(track);
    *track->link = track->next;
    if (track->next)
        track->next->link = track->link;
    track->feed->hub->all_track_count--;
    stream_close(&track->stream);
    track_close_file(track);
    buffer_free(&track->held);
    free(track->batch);
    track->file->keeper = NULL;
    free(track);
}
