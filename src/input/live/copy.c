/* Storing a copy of what the live streams have read, for jobs that need finished traces. */
#include "base/file.h"
#include "base/path.h"
#include "base/tree.h"
#include "input/live/live_stream.h"
#include "input/scratch.h"
#include "rt/system.h"

#include <fcntl.h>
#include <unistd.h>

#define TOP_TRACE "trace"

enum { STEP_BYTES = 32 << 10, MOST_NAME_BYTES = 1024, MOST_PART_BYTES = 200 };

/* Makes a safe path from a name that may come from the network. No component of it is empty, hidden, "..", or
 * "metadata". */
static void make_safe(const char *name, char safe[MOST_NAME_BYTES])
{
    size_t size = 0, part = 0;
    for (; *name && size + 2 < MOST_NAME_BYTES; name++) {
        if (*name == '/' ? !part : part == MOST_PART_BYTES)
            continue;
        bool is_reserved =
            !part && (*name == '.' || (strcspn(name, "/") == 8 && strncmp(name, "metadata", 8) == 0));
        safe[size++] = (char)(is_reserved ? '_' : *name);
        part = *name == '/' ? 0 : part + 1;
    }
    if (!part)
        safe[size++] = '_';
    safe[size] = '\0';
}

/* Traces that had one name at different times each get a folder. */
static const char *claim_folder(const struct live_stream *live_stream, const char *below, runnel_error *err)
{
    struct hub *hub = live_stream->feed->hub;
    struct arena *arena = &hub->catalog->arena;
    const char *root = hub->settings.copy_folder;
    const char *folder = below ? path_join(arena, root, below, err) : NULL;
    const struct growing_trace *owner = folder ? map_get_text(&hub->copies, folder) : NULL;
    if (owner && owner != live_stream->trace)
        folder = arena_printf(arena, err, "%s/trace-%zu/", root, live_stream->trace->trace.index);
    return folder && tree_make(folder, err) &&
                   map_put_text(&hub->copies, arena, folder, live_stream->trace, err)
               ? folder
               : NULL;
}

static bool choose_path(struct live_stream *live_stream, runnel_error *err)
{
    struct arena *arena = &live_stream->feed->hub->catalog->arena;
    char name[MOST_NAME_BYTES];
    make_safe(live_stream->file->origin.name, name);
    /* A trace at the top would hide the others. */
    bool is_at_top = !strchr(name, '/');
    const char *folder =
        claim_folder(live_stream, is_at_top ? TOP_TRACE "/" : path_folder(arena, name, err), err);
    const char *path = folder ? path_join(arena, folder, path_base_name(name), err) : NULL;
    if (path && access(path, F_OK) == 0)
        path = arena_printf(arena, err, "%s-%zu", path, live_stream->file->origin.index);
    live_stream->copy_path = path;
    return path != NULL;
}

/* Appends the bytes from `start` to `end` to the copy. */
static bool copy_bytes(struct live_stream *live_stream, uint64_t start, uint64_t end, runnel_error *err)
{
    int descriptor = open(live_stream->copy_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return fail_errno(err, "write", live_stream->copy_path);
    uint8_t bytes[STEP_BYTES];
    for (size_t size; start < end && !failed(err); start += size, live_stream->copied += size) {
        size = (size_t)MIN(end - start, (uint64_t)sizeof bytes);
        if (live_stream->file->read(live_stream->file, start, bytes, size, err) &&
            scratch_encrypt(live_stream->feed->hub->settings.copy_key, live_stream->copy_path,
                            live_stream->copied, bytes, size, err) &&
            !write_parts(descriptor, &(struct iovec){ bytes, size }, 1))
            fail_errno(err, "write", live_stream->copy_path);
    }
    if (close(descriptor) != 0)
        fail_errno(err, "write", live_stream->copy_path);
    return !failed(err);
}

/* The copy loses the names and the history by which a sealed packet is refused, so it gets only the packets
 * that were admitted. */
static bool copies_by_packet(const struct live_stream *live_stream)
{
    return live_stream->feed->hub->settings.copy_key && live_stream->file->origin.model->seal;
}

bool live_stream_copy(struct live_stream *live_stream, runnel_error *err)
{
    if (!live_stream->feed->hub->settings.copy_folder || live_stream->copied == live_stream->passed ||
        failed(err))
        return !failed(err);
    return (live_stream->copy_path || choose_path(live_stream, err)) &&
           (copies_by_packet(live_stream) ||
            copy_bytes(live_stream, live_stream->copied, live_stream->passed, err));
}

bool live_stream_copy_packet(struct live_stream *live_stream, runnel_error *err)
{
    const struct frame *frame = &live_stream->stream.frame;
    return !live_stream->copy_path || !copies_by_packet(live_stream) ||
           copy_bytes(live_stream, frame->offset, MIN(frame->stop, live_stream->passed), err);
}

const char *hub_finish_copies(struct hub *hub, runnel_error *err)
{
    for (size_t i = 0; i < hub->copies.capacity && !failed(err); i++) {
        const struct map_entry *entry = &hub->copies.entries[i];
        if (!entry->key)
            continue;
        size_t size;
        const char *bytes = trace_model_bytes(entry->value, &size);
        const char *path = path_join(&hub->catalog->arena, entry->key, "metadata", err);
        if (path)
            file_replace(path, bytes, size, err);
    }
    const char *top =
        failed(err) ? NULL : path_join(&hub->catalog->arena, hub->settings.copy_folder, TOP_TRACE "/", err);
    if (!top)
        return NULL;
    return hub->copies.count == 1 && map_get_text(&hub->copies, top) ? TOP_TRACE : "";
}
