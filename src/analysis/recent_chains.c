#include "analysis/recent_chains.h"

#include <stdlib.h>

enum { SLOT_BITS = 17, SLOTS = 1 << SLOT_BITS, MOST_BYTES = 8 << 20 };

struct recent_chain {
    struct chain_key key;
    struct stack_node *node;
    int64_t begin, end;
};

/* No multiplication waits for another, so this is much faster than hash_bytes(). A collision costs only time.
 */
static size_t slot_of(const struct chain_key *key)
{
    uint64_t hash = (uintptr_t)key->base + (uintptr_t)key->map;
    for (const struct chain_part *part = key->parts; part < key->parts + CHAIN_PARTS; part++)
        for (size_t i = 0; i + 8 <= part->size; i += 8)
            hash = (hash << 7 | hash >> 57) + load_le64(part->bytes + i) * HASH_MULTIPLIER;
    return (size_t)((hash ^ hash >> 32) * HASH_MULTIPLIER >> (64 - SLOT_BITS));
}

static bool is_same(const struct chain_key *a, const struct chain_key *b)
{
    if (a->base != b->base || a->plan != b->plan || a->model != b->model || a->map != b->map ||
        a->maps_version != b->maps_version)
        return false;
    for (const struct chain_part *of_a = a->parts, *of_b = b->parts; of_a < a->parts + CHAIN_PARTS;
         of_a++, of_b++)
        if (of_a->size != of_b->size || (of_a->size && memcmp(of_a->bytes, of_b->bytes, of_a->size) != 0))
            return false;
    return true;
}

struct stack_node *recent_chains_find(const struct recent_chains *chains, const struct chain_key *key,
                                      int64_t time)
{
    const struct recent_chain *chain = chains->slots ? chains->slots[slot_of(key)] : NULL;
    return chain && time >= chain->begin && time < chain->end && is_same(&chain->key, key) ? chain->node
                                                                                           : NULL;
}

bool recent_chains_add(struct recent_chains *chains, const struct chain_key *key, struct stack_node *node,
                       int64_t begin, int64_t end, runnel_error *err)
{
    if (chains->arena.total > MOST_BYTES)
        recent_chains_free(chains);
    if (!chains->slots && !(chains->slots = calloc(SLOTS, sizeof(struct recent_chain *))))
        return fail_memory(err);
    struct recent_chain *chain = ARENA_NEW(&chains->arena, struct recent_chain, 1, err);
    if (!chain)
        return false;
    *chain = (struct recent_chain){ *key, node, begin, end };
    for (struct chain_part *part = chain->key.parts; part < chain->key.parts + CHAIN_PARTS; part++)
        if (part->size && !(part->bytes = arena_copy(&chains->arena, part->bytes, part->size, err)))
            return false;
    chains->slots[slot_of(key)] = chain;
    return true;
}

void recent_chains_free(struct recent_chains *chains)
{
    free((void *)chains->slots);
    arena_free(&chains->arena);
    *chains = (struct recent_chains){ 0 };
}
