#include "input/rings/tail.h"

#include "base/path.h"
#include "base/text.h"
#include "input/files.h"
#include "input/rings/mapping.h"
#include "rt/store.h"

#include <stdlib.h>

enum { SEARCH_BYTES = 4096 };

static bool keep_packet(void *context, const struct packet_head *head, const void *events, size_t size)
{
    struct tail *tail = context;
    struct buffer *packets = &tail->streams[le32_get(&head->stream)].packets;
    buffer_add(packets, head, sizeof *head);
    buffer_add(packets, events, size);
    return true;
}

bool tail_open(struct tail *tail, const char *path, runnel_error *err)
{
    *tail = (struct tail){ .drain = { .view = &tail->view, .handler = keep_packet, .context = tail } };
    tail->streams = calloc(TAIL_STREAMS, sizeof *tail->streams);
    return (tail->streams || fail_memory(err)) && ring_view_open(&tail->view, path, err);
}

void tail_close(struct tail *tail)
{
    for (size_t i = 0; tail->streams && i < TAIL_STREAMS; i++)
        buffer_free(&tail->streams[i].packets);
    free(tail->streams);
    drain_free(&tail->drain);
    view_close(&tail->view);
}

bool tail_resume_after(struct tail *tail, const struct packet_head *head, runnel_error *err)
{
    const struct progress *progress = drain_progress(&tail->drain, le32_get(&head->stream));
    return (progress && progress->sequence && progress->sequence - 1 > le64_get(&head->sequence)) ||
           drain_resume_after(&tail->drain, head, err);
}

bool tail_take(struct tail *tail, runnel_error *err)
{
    for (uint32_t i = 0; i < TAIL_STREAMS; i++)
        if (drain_progress(&tail->drain, i))
            tail->streams[i].start = *drain_progress(&tail->drain, i);
    drain_snapshot(&tail->drain, err);
    for (uint32_t i = 0; i < TAIL_STREAMS; i++) {
        struct tail_stream *stream = &tail->streams[i];
        const struct progress *progress = drain_progress(&tail->drain, i);
        stream->has_gap = progress && progress->skipped > stream->start.skipped;
        if (!buffer_check(&stream->packets, err))
            buffer_free(&stream->packets);
    }
    return !failed(err);
}

bool tail_completes(const struct tail *tail, const char *stream_path)
{
    const char *name = path_base_name(stream_path);
    if (!starts_with(name, STREAM_PREFIX))
        return false;
    unsigned long index = strtoul(name + strlen(STREAM_PREFIX), NULL, 10);
    return index < TAIL_STREAMS && tail->streams[index].packets.size && !tail->streams[index].has_gap;
}

static bool read_stored(int descriptor, uint64_t offset, void *to, size_t size)
{
    return descriptor_read(descriptor, "", offset, to, size, 0, &(runnel_error){ 0 });
}

/* The next offset at which a packet may start, after one at which none does. */
static uint64_t skip_damage(int descriptor, uint64_t offset, uint64_t size)
{
    char bytes[SEARCH_BYTES];
    le32 magic;
    le32_set(&magic, PACKET_HEAD_MAGIC);
    const size_t got = (size_t)MIN(size - offset - 1, sizeof bytes);
    if (got < sizeof magic || !read_stored(descriptor, offset + 1, bytes, got))
        return size;
    const char *found = memmem(bytes, got, &magic, sizeof magic);
    return offset + 1 + (found ? (size_t)(found - bytes) : got - sizeof magic + 1);
}

struct stored_end stored_end_find(int descriptor, uint64_t size)
{
    struct stored_end end = { .is_cut = size < sizeof end.last };
    struct packet_head head;
    size_t bytes;
    for (uint64_t offset = 0;
         offset + sizeof head <= size && read_stored(descriptor, offset, &head, sizeof head);) {
        bool is_sound = packet_head_is_sound(&head, &bytes);
        if (is_sound && bytes <= size - offset) {
            offset += bytes;
            end = (struct stored_end){ true, head, offset, offset < size && size - offset < sizeof head };
        } else {
            end.is_cut |= is_sound && offset == end.whole_bytes;
            offset = skip_damage(descriptor, offset, size);
        }
    }
    return end;
}

struct stored_end stored_end_of_file(const char *path, uint64_t size)
{
    struct entry entry;
    const int descriptor = entry_is_file(path, &entry) ? descriptor_open_file(path) : -1;
    if (descriptor < 0)
        return (struct stored_end){ 0 };
    const struct stored_end end = stored_end_find(descriptor, MIN(size, entry.size));
    descriptor_close(descriptor);
    return end;
}

static bool resume_after_entry(void *tail, const char *path, const char *name, runnel_error *err)
{
    if (!starts_with(name, STREAM_PREFIX))
        return true;
    const struct stored_end end = stored_end_of_file(path, UINT64_MAX);
    return !end.has_packet || tail_resume_after(tail, &end.last, err);
}

bool tail_resume_after_folder(struct tail *tail, const char *folder, runnel_error *err)
{
    runnel_error failure = { 0 };
    folder_visit(folder, resume_after_entry, tail, &failure);
    return failure.code != RUNNEL_NO_MEMORY || fail_memory(err);
}
