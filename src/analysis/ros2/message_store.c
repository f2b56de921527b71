#include "analysis/ros2/message_store.h"

#include "base/bits.h"

#include <stdlib.h>

/* A search gives up after so many, so that keys which collide cannot make matching quadratic. */
enum { BUCKET_BITS = 17, MOST_SEARCHED = 64 };

static uint64_t *bucket_of(const struct message_store *store, struct message_key key)
{
    return &store
                ->buckets[(key.number + key.scope * HASH_MULTIPLIER) * HASH_MULTIPLIER >> (64 - BUCKET_BITS)];
}

/* NULL once a later message has taken its place. */
static struct stored_message *message_of(const struct message_store *store, uint64_t serial)
{
    return serial && store->count - serial < MOST_STORED_MESSAGES
               ? &store->ring[serial % MOST_STORED_MESSAGES]
               : NULL;
}

bool message_store_add(struct message_store *store, struct message_key key, const struct message_end *end,
                       runnel_error *err)
{
    if (!store->ring) {
        store->ring = malloc(MOST_STORED_MESSAGES * sizeof *store->ring);
        store->buckets = calloc((size_t)1 << BUCKET_BITS, sizeof *store->buckets);
    }
    if (!store->ring || !store->buckets) {
        message_store_free(store);
        return fail_memory(err);
    }
    uint64_t *bucket = bucket_of(store, key);
    /* Most timestamps are later than all before, which spares a search among messages that left the cache. */
    store->ring[++store->count % MOST_STORED_MESSAGES] =
        (struct stored_message){ key, *end, *bucket, key.number > store->greatest_number };
    store->greatest_number = MAX(store->greatest_number, key.number);
    *bucket = store->count;
    return true;
}

/* The link, from this one on, that leads to a message of that key; NULL if there is none. */
static uint64_t *find_link(const struct message_store *store, struct message_key key, uint64_t *link)
{
    struct stored_message *message;
    for (size_t i = 0; i < MOST_SEARCHED && (message = message_of(store, *link)); i++, link = &message->older)
        if (message->key.number == key.number && message->key.scope == key.scope)
            return link;
    return NULL;
}

struct stored_message *message_store_find(const struct message_store *store, struct message_key key,
                                          const struct stored_message *after)
{
    if (after && after->is_oldest)
        return NULL;
    uint64_t first = after ? after->older : store->count ? *bucket_of(store, key) : 0;
    const uint64_t *link = find_link(store, key, &first);
    return link ? message_of(store, *link) : NULL;
}

bool message_store_remove(struct message_store *store, struct message_key key, struct message_end *end)
{
    uint64_t *link = store->count ? find_link(store, key, bucket_of(store, key)) : NULL;
    const struct stored_message *message = link ? message_of(store, *link) : NULL;
    if (!message)
        return false;
    *end = message->end;
    *link = message->older;
    return true;
}

void message_store_free(struct message_store *store)
{
    free(store->ring);
    free(store->buckets);
    *store = (struct message_store){ 0 };
}
