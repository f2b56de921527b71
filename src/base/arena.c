#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

struct arena_block {
    struct arena_block *previous;
    size_t size;
    uint64_t data[];
};

static bool add_block(struct arena *arena, size_t needed, runnel_error *err)
{
    size_t size = MAX(needed, MIN(arena->total + FIRST_BLOCK, (size_t)LARGEST_BLOCK));
    if (arena->limit && size > arena->limit - arena->total)
        return fail(err, RUNNEL_LIMIT, "this needs more than the limit of %zu MiB of memory",
                    arena->limit >> 20);
    struct arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return fail_memory(err);
    block->previous = arena->blocks;
    block->size = size;
    arena->blocks = block;
    arena->next = (char *)block->data;
    arena->room = size;
    arena->total += size;
    return true;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size, runnel_error *err)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        fail_memory(err);
        return NULL;
    }
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if ((bytes > arena->room || !arena->next) && !add_block(arena, bytes, err))
        return NULL;
    void *memory = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return memset(memory, 0, bytes);
}

void *arena_copy(struct arena *arena, const void *data, size_t size, runnel_error *err)
{
    void *copy = arena_alloc(arena, size + 1, 1, err);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text, runnel_error *err)
{
    return arena_copy(arena, text, strlen(text), err);
}

char *arena_printf(struct arena *arena, runnel_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_alloc(arena, size, 1, err);
    if (!text)
        return NULL;
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void *arena_append(struct arena *arena, void *items, size_t *count, size_t size, runnel_error *err)
{
    char *array;
    memcpy(&array, items, sizeof array);
    bool is_full = (*count & (*count - 1)) == 0;
    if (is_full) {
        char *larger = arena_alloc(arena, *count ? *count * 2 : 1, size, err);
        if (!larger)
            return NULL;
        if (*count)
            memcpy(larger, array, *count * size);
        array = larger;
        memcpy(items, &array, sizeof array);
    }
    return memset(array + (*count)++ * size, 0, size);
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *previous = block->previous;
        free(block);
        block = previous;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (!kept)
        return;
    free_blocks(kept->previous);
    kept->previous = NULL;
    arena->next = (char *)kept->data;
    arena->room = arena->total = kept->size;
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct arena){ .limit = arena->limit };
}
