/* A hash table from bytes to pointers, in an arena. A zeroed map is empty. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/arena.h"

#include <string.h>

struct map_entry {
    const void *key; /* NULL in a free entry. */
    size_t key_size;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
    uint64_t seed;
};

/* It also tells damaged bytes from sound ones, but not forged ones. */
uint64_t hash_bytes(uint64_t seed, const unsigned char *bytes, size_t size);

/* NULL if the key is absent. */
void *map_get(const struct map *map, const void *key, size_t key_size);

/* Adds or replaces. The key is not copied, and must last as long as the map. */
bool map_put(struct map *map, struct arena *arena, const void *key, size_t key_size, const void *value,
             runnel_error *err);

static inline void *map_get_text(const struct map *map, const char *key)
{
    return map_get(map, key, strlen(key));
}

static inline bool map_put_text(struct map *map, struct arena *arena, const char *key, const void *value,
                                runnel_error *err)
{
    return map_put(map, arena, key, strlen(key), value, err);
}

#endif
