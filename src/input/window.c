#include "input/window.h"

#include <errno.h>
#include <stdlib.h>

void window_open(struct window *window, struct read_context *reading, const struct data_file *file,
                 size_t step)
{
    *window = (struct window){
        .reading = reading,
        .file = file,
        .step = step,
        .file_end = file->size,
        .pin = UINT64_MAX,
        .descriptor = -1,
    };
}

static void close_descriptor(struct window *window)
{
    struct read_context *reading = window->reading;
    descriptor_close(window->descriptor);
    window->descriptor = -1;
    if (file_is_pipe(window->file))
        return;
    struct window *last = reading->open_windows[--reading->open_count];
    reading->open_windows[window->slot] = last;
    last->slot = window->slot;
}

void window_close(struct window *window)
{
    if (!window->file)
        return;
    if (window->descriptor >= 0)
        close_descriptor(window);
    chunk_retire(window->reading, window->chunk);
    *window = (struct window){ 0 };
}

static void close_another(struct read_context *reading)
{
    close_descriptor(reading->open_windows[reading->next_to_close++ % reading->open_count]);
}

static bool open_pipe(struct window *window, runnel_error *err)
{
    const char *path = window->file->path;
    window->descriptor = descriptor_open_pipe(path);
    return window->descriptor >= 0 || fail_errno(err, "open", path);
}

static bool open_descriptor(struct window *window, runnel_error *err)
{
    struct read_context *reading = window->reading;
    if (window->descriptor >= 0)
        return true;
    if (file_is_pipe(window->file))
        return open_pipe(window, err);
    if (!reading->open_windows)
        reading->open_windows = calloc(reading->settings.most_descriptors, sizeof(struct window *));
    if (!reading->open_windows)
        return fail_memory(err);
    if (reading->open_count == reading->settings.most_descriptors)
        close_another(reading);
    while ((window->descriptor = descriptor_open_file(window->file->path)) < 0) {
        if ((errno != EMFILE && errno != ENFILE) || !reading->open_count)
            return fail_errno(err, "open", window->file->path);
        close_another(reading);
    }
    window->slot = reading->open_count++;
    reading->open_windows[window->slot] = window;
    return true;
}

static bool read_exactly(struct window *window, uint64_t offset, uint8_t *to, size_t size, runnel_error *err)
{
    const struct data_file *file = window->file;
    if (size && file->read)
        return file->read(file, offset, to, size, err);
    return !size || (open_descriptor(window, err) && descriptor_read(window->descriptor, file->path, offset,
                                                                     to, size, window->file_end, err));
}

/* Makes the window start at `start`, with room for `capacity` bytes, keeping what it has from there on. */
static bool slide(struct window *window, uint64_t start, size_t capacity, runnel_error *err)
{
    struct chunk *old = window->chunk;
    size_t kept = old && start >= window->start ? window_left(window, start) : 0;
    capacity = MAX(capacity, kept);
    bool is_reusable = old && !old->is_pinned && old->capacity >= capacity &&
                       old->capacity / 4 <= MAX(capacity, window->step);
    struct chunk *chunk = is_reusable ? old : chunk_new(window->reading, capacity, err);
    if (!chunk)
        return false;
    if (kept)
        memmove(chunk->data, window_at(window, start), kept);
    if (!is_reusable)
        chunk_retire(window->reading, old);
    window->chunk = chunk;
    window->start = start;
    window->size = kept;
    return true;
}

static bool move_in_file(struct window *window, uint64_t offset, size_t size, runnel_error *err)
{
    offset = MIN(offset, window->file_end);
    /* A window that was sized for single headers takes larger steps once it has to read through padding or
     * damage. */
    const size_t onward_step = MIN(window->reading->settings.window_bytes, (size_t)LEAST_ONWARD_STEP);
    if (window->step < onward_step && window_holds(window, offset, 0))
        window->step = MIN(8 * window->step, onward_step);
    size_t wanted = (size_t)MIN((uint64_t)MAX(size, window->step), window->file_end - offset);
    if (window_holds(window, offset, MIN(size, wanted)))
        return true;
    if (!slide(window, offset, wanted, err))
        return false;
    size_t missing = wanted - MIN(wanted, window->size);
    if (!read_exactly(window, offset + window->size, (uint8_t *)window->chunk->data + window->size, missing,
                      err))
        return false;
    window->size += missing;
    if (window->reading->settings.kibibytes_read)
        *window->reading->settings.kibibytes_read += (missing + 512) >> 10;
    return true;
}

/* Takes what the pipe has, and waits only while the window ends before `end`. */
static bool read_pipe(struct window *window, uint64_t end, runnel_error *err)
{
    struct chunk *chunk = window->chunk;
    while (window->start + window->size < end && window->size < chunk->capacity) {
        size_t got = chunk->capacity - window->size;
        if (!descriptor_read_next(window->descriptor, window->file->path,
                                  (uint8_t *)chunk->data + window->size, &got, err))
            return false;
        if (got == 0) {
            window->file_end = window->start + window->size;
            break;
        }
        window->size += got;
    }
    return true;
}

static bool move_in_pipe(struct window *window, uint64_t offset, size_t size, runnel_error *err)
{
    if (offset < window->start)
        return fail(err, RUNNEL_IO, "cannot go back in the pipe %s", window->file->path);
    if (!open_descriptor(window, err))
        return false;
    uint64_t keep_from = window->pin < offset && window_can_peek(window, offset) ? window->pin : offset;
    while (!window_holds(window, offset, size) && (window->file_end == SIZE_UNKNOWN || !window->chunk)) {
        uint64_t start = MAX(window->start, MIN(keep_from, window->start + window->size));
        size_t needed = start < keep_from ? 0 : (size_t)(offset + size - start);
        /* Grow by half, so that many small requests do not each copy what is pinned. */
        size_t capacity = MAX(needed + needed / 2, window->step);
        if (!slide(window, start, capacity, err) || !read_pipe(window, offset + size, err))
            return false;
    }
    return true;
}

bool window_move(struct window *window, uint64_t offset, size_t size, runnel_error *err)
{
    const struct chunk *old = window->chunk;
    uint64_t old_start = window->start;
    size_t old_size = window->size;
    if (!(file_is_pipe(window->file) ? move_in_pipe : move_in_file)(window, offset, size, err))
        return false;
    /* Other threads may be reading the slack of a chunk that did not change. */
    if (window->chunk != old || window->start != old_start || window->size != old_size)
        memset((uint8_t *)window->chunk->data + window->size, 0, READ_SLACK);
    return true;
}

bool window_peek(struct window *window, uint64_t offset, void *to, size_t *size, runnel_error *err)
{
    if (file_is_pipe(window->file) && !window_cover(window, offset, *size, err))
        return false;
    *size = (size_t)MIN((uint64_t)*size, window->file_end - MIN(offset, window->file_end));
    if (!window_holds(window, offset, *size))
        return read_exactly(window, offset, to, *size, err);
    memcpy(to, window_at(window, offset), *size);
    return true;
}
