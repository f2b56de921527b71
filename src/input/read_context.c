#include "input/read_context.h"

#include <stdlib.h>

/* Enough for all the small windows that a job had pinned. Freed and allocated again, often by another thread,
 * those would leave holes in the heap. */
enum { MOST_SPARE_BYTES = 2 << 20 };

struct chunk *chunk_new(struct read_context *reading, size_t capacity, runnel_error *err)
{
    struct chunk *chunk = reading->spare;
    if (chunk && chunk->capacity == capacity) {
        reading->spare = chunk->next;
        reading->spare_bytes -= capacity;
    } else {
        chunk = malloc(sizeof *chunk + capacity + READ_SLACK);
    }
    if (chunk)
        *chunk = (struct chunk){ .capacity = capacity };
    else
        fail_memory(err);
    return chunk;
}

void chunk_retire(struct read_context *reading, struct chunk *chunk)
{
    if (!chunk)
        return;
    if (!chunk->is_pinned) {
        chunks_release(reading, chunk);
        return;
    }
    chunk->next = reading->retired;
    reading->retired = chunk;
    reading->retired_bytes += chunk->capacity;
}

struct chunk *read_context_take_retired(struct read_context *reading)
{
    struct chunk *chunks = reading->retired;
    reading->retired = NULL;
    reading->retired_bytes = 0;
    return chunks;
}

void chunks_release(struct read_context *reading, struct chunk *chunks)
{
    while (chunks) {
        struct chunk *chunk = chunks;
        chunks = chunk->next;
        if (chunk->owned || chunk->capacity != reading->settings.window_bytes ||
            reading->spare_bytes >= MOST_SPARE_BYTES) {
            free(chunk->owned);
            free(chunk);
            continue;
        }
        chunk->next = reading->spare;
        reading->spare = chunk;
        reading->spare_bytes += chunk->capacity;
    }
}

void read_context_free(struct read_context *reading)
{
    reading->spare_bytes = MOST_SPARE_BYTES;
    chunks_release(reading, read_context_take_retired(reading));
    chunks_release(reading, reading->spare);
    free(reading->open_windows);
    arena_free(&reading->arena);
    walker_free(&reading->walker);
    *reading = (struct read_context){ 0 };
}
