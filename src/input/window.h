/* The part of a file that is in memory. Reading is by pread, so a file that shrinks is an error and not a
 * signal, and memory stays flat whatever the size of a file or of a packet. */
#ifndef INPUT_WINDOW_H
#define INPUT_WINDOW_H

#include "input/files.h"
#include "input/read_context.h"
#include "input/trace_folder.h"

/* A smaller step grows up to this one, or to the usual size of a window, as the file is read on. */
enum { LEAST_ONWARD_STEP = 16 << 10 };

struct window {
    struct read_context *reading;
    const struct data_file *file;
    size_t step;       /* How much to read at once. */
    uint64_t file_end; /* SIZE_UNKNOWN until a pipe has ended. */
    /* A pipe cannot go back, so the window keeps what follows this offset, up to a limit. */
    uint64_t pin;

    uint64_t start; /* The offset of what is in memory. */
    size_t size;
    struct chunk *chunk;

    /* -1 while closed. The read context closes some files, to stay within its share of descriptors. */
    int descriptor;
    size_t slot;
};

/* The window must not move in memory until it is closed. */
void window_open(struct window *window, struct read_context *reading, const struct data_file *file,
                 size_t step);
void window_close(struct window *window);

bool window_move(struct window *window, uint64_t offset, size_t size, runnel_error *err);

static inline bool window_holds(const struct window *window, uint64_t offset, size_t size)
{
    return window->chunk && offset >= window->start && offset + size <= window->start + window->size;
}

/* Brings in `size` bytes from `offset`, or as many as the file has. Earlier pointers may become invalid. */
static inline bool window_cover(struct window *window, uint64_t offset, size_t size, runnel_error *err)
{
    return window_holds(window, offset, size) || window_move(window, offset, size, err);
}

/* How many bytes are in memory from an offset that was covered. */
static inline size_t window_left(const struct window *window, uint64_t offset)
{
    return offset - window->start < window->size ? (size_t)(window->start + window->size - offset) : 0;
}

static inline const uint8_t *window_at(const struct window *window, uint64_t offset)
{
    return (const uint8_t *)window->chunk->data + MIN(offset - window->start, window->size);
}

/* Where the byte at `offset` would be if the window reached back to it. */
static inline const uint8_t *window_base(const struct window *window, uint64_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the chunk. */
    return (const uint8_t *)((uintptr_t)window->chunk->data + (uintptr_t)(offset - window->start));
}

/* The earliest offset that can still be read. */
static inline uint64_t window_earliest(const struct window *window)
{
    return file_is_pipe(window->file) ? window->start : 0;
}

enum { MOST_PINNED_BYTES = 32 << 20 };

/* How far ahead a pipe can look and still come back to its pin. A file has no such limit. */
static inline uint64_t window_horizon(const struct window *window)
{
    return file_is_pipe(window->file) ? add_saturating(window->pin, MOST_PINNED_BYTES) : UINT64_MAX;
}

static inline bool window_can_peek(const struct window *window, uint64_t offset)
{
    return offset <= window_horizon(window);
}

/* Copies up to `*size` bytes, fewer at the end of the file. A file's window stays where it is. */
bool window_peek(struct window *window, uint64_t offset, void *to, size_t *size, runnel_error *err);

#endif
