/* The bytes of a recording, at any offset. A pipe is stored first. */
#ifndef INPUT_FORMATS_SOURCE_H
#define INPUT_FORMATS_SOURCE_H

#include "base/store.h"

struct source {
    const char *path; /* Borrowed. */
    uint64_t size;

    /* Private. */
    bool is_open, is_pipe;
    int descriptor;
    struct store copy; /* Of a pipe. */
};

/* Whether it names a FIFO. */
bool path_is_pipe(const char *path);

/* Whatever happens, call source_close(), which also takes a zeroed source. */
bool source_open(struct source *source, const char *path, runnel_error *err);
void source_close(struct source *source);

/* Reads up to `size` of the first bytes. */
bool source_peek(struct source *source, uint8_t *start, size_t size, runnel_error *err);

/* Reads a pipe to its end, and does nothing to a file. `start` is what source_peek() gave. */
bool source_store(struct source *source, const uint8_t *start, runnel_error *err);

static inline bool source_holds(const struct source *source, uint64_t offset, uint64_t size)
{
    return offset <= source->size && size <= source->size - offset;
}

/* Reads all `size` bytes. If they are not all there, it fails with RUNNEL_INVALID. */
bool source_read(const struct source *source, uint64_t offset, void *to, size_t size, runnel_error *err);

#endif
