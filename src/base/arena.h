/* Memory that is freed all at once. A zeroed arena is empty and has no limit. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"

#include <string.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;  /* Free bytes in the current block, from `next` on. */
    size_t total; /* Bytes allocated from the system so far. */
    size_t limit; /* The most that `total` may reach; 0 for no limit. */
};

/* Zeroed, and aligned for any integer or pointer. NULL with `err` set if there is no room. */
void *arena_alloc(struct arena *arena, size_t count, size_t size, runnel_error *err);
#define ARENA_NEW(arena, type, count, err) ((type *)arena_alloc(arena, count, sizeof(type), err))

/* A copy with a null byte after it. */
void *arena_copy(struct arena *arena, const void *data, size_t size, runnel_error *err);
char *arena_strdup(struct arena *arena, const char *text, runnel_error *err);
char *arena_printf(struct arena *arena, runnel_error *err, const char *format, ...) PRINTF_LIKE(3);

/* Appends a zeroed element to an array that only this call has ever grown, and returns it.
 * `items` is the address of the array's pointer. Elements move when the count passes a power of two. */
void *arena_append(struct arena *arena, void *items, size_t *count, size_t size, runnel_error *err);
#define ARENA_APPEND(arena, type, items, count, err)                                                         \
    ((type *)arena_append(arena, (void *)&(items), &(count), sizeof(type), err))

/* The same for an element whose value is known. False if there is no room. */
#define ARENA_PUSH(arena, items, count, item, err)                                                           \
    arena_push(arena, (void *)&(items), &(count), (__typeof__(*(items))[]){ item },                          \
               sizeof(__typeof__(*(items))), err)

static inline bool arena_push(struct arena *arena, void *items, size_t *count, const void *item, size_t size,
                              runnel_error *err)
{
    void *slot = arena_append(arena, items, count, size, err);
    return slot && memcpy(slot, item, size);
}

/* Forgets every allocation, and keeps one block for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
