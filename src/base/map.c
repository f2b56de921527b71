#include "base/map.h"

#include "base/bits.h"

static uint64_t mix(uint64_t value)
{
    value *= HASH_MULTIPLIER;
    value ^= value >> 32;
    value *= UINT64_C(0xD1342543DE82EF95);
    return value ^ value >> 29;
}

/* Every byte of a key of under eight, by loads that overlap. */
static uint64_t load_short(const unsigned char *bytes, size_t size)
{
    if (size >= 4)
        return (uint64_t)load_u32(bytes, false) << 32 | load_u32(bytes + size - 4, false);
    return size ? (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1] : 0;
}

uint64_t hash_bytes(uint64_t seed, const unsigned char *bytes, size_t size)
{
    uint64_t hash = seed * (2 * size + 1);
    if (size < 8)
        return mix(hash ^ load_short(bytes, size));
    for (size_t done = 0; done + 8 < size; done += 8)
        hash = mix(hash ^ load_le64(bytes + done));
    return mix(hash ^ load_le64(bytes + size - 8));
}

static bool holds_key(const struct map_entry *entry, const void *key, size_t key_size)
{
    if (entry->key_size != key_size)
        return false;
    /* Most keys are one number or one address. */
    return key_size == 8 ? load_le64(entry->key) == load_le64(key) : memcmp(entry->key, key, key_size) == 0;
}

static struct map_entry *find_entry(const struct map *map, const void *key, size_t key_size)
{
    size_t mask = map->capacity - 1;
    for (size_t i = (size_t)hash_bytes(map->seed, key, key_size) & mask;; i = (i + 1) & mask) {
        struct map_entry *entry = &map->entries[i];
        if (!entry->key || holds_key(entry, key, key_size))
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
    /* The seed comes from an address, which differs between runs, so nobody can craft a trace whose names all
     * collide. */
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
