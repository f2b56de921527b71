#include "base/map.h"

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9E3779B97F4A7C15);
    value ^= value >> 32;
    value *= UINT64_C(0xD1342543DE82EF95);
    return value ^ value >> 29;
}

static uint64_t hash_bytes(uint64_t seed, const unsigned char *bytes, size_t size)
{
    uint64_t hash = seed + size;
    for (; size >= 8; bytes += 8, size -= 8) {
        uint64_t word;
        memcpy(&word, bytes, 8);
        hash = mix(hash ^ word);
    }
    uint64_t rest = 0;
    for (size_t i = 0; i < size; i++)
        rest = rest << 8 | bytes[i];
    return mix(hash ^ rest);
}

static struct map_entry *find_entry(const struct map *map, const void *key, size_t key_size)
{
    size_t mask = map->capacity - 1;
    for (size_t i = (size_t)hash_bytes(map->seed, key, key_size) & mask;; i = (i + 1) & mask) {
        struct map_entry *entry = &map->entries[i];
        if (!entry->key || (entry->key_size == key_size && memcmp(entry->key, key, key_size) == 0))
            return entry;
    }
}

void *map_get(const struct map *map, const void *key, size_t key_size)
{
    return map->count ? find_entry(map, key, key_size)->value : NULL;
}

static bool grow(struct map *map, struct arena *arena, runnel_error *err)
{
    struct map larger = { .count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8 };
    larger.entries = ARENA_NEW(arena, struct map_entry, larger.capacity, err);
    if (!larger.entries)
        return false;
    /* The address differs between runs, so a trace cannot be made of names that all collide. */
    larger.seed = mix((uintptr_t)larger.entries);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *find_entry(&larger, map->entries[i].key, map->entries[i].key_size) = map->entries[i];
    *map = larger;
    return true;
}

bool map_put(struct map *map, struct arena *arena, const void *key, size_t key_size, const void *value,
             runnel_error *err)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map, arena, err))
        return false;
    struct map_entry *entry = find_entry(map, key, key_size);
    map->count += !entry->key;
    *entry = (struct map_entry){ key, key_size, (void *)value };
    return true;
}
