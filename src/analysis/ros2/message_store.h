/* The latest messages, for the subscriptions that will take them. No event says that a message has reached
 * its last subscriber, so each stays until MOST_STORED_MESSAGES later ones have come. */
#ifndef ANALYSIS_ROS2_MESSAGE_STORE_H
#define ANALYSIS_ROS2_MESSAGE_STORE_H

#include "base/array.h"

enum { MOST_STORED_MESSAGES = 1 << 17 };

/* One end of a message's way: its publication, or the start of a callback that took it. */
struct message_end {
    int64_t time;
    int64_t path_began; /* When the first topic of the path was published; TIME_NONE if it is not on it. */
    const char *topic, *node; /* NULL if they are not known. */
    bool is_selected;
};

struct message_key {
    uint64_t scope;  /* What the number counts in. */
    uint64_t number; /* A timestamp, an address or a slot. */
};

struct stored_message {
    struct message_key key;
    struct message_end end;

    /* Private. */
    uint64_t older; /* The serial of the next in its bucket. */
    bool is_oldest; /* Of its key, for certain. */
};

/* A zeroed store is empty. */
struct message_store {
    struct stored_message *ring;
    uint64_t *buckets; /* The serial of the newest in each. Serials count from 1. */
    uint64_t count, greatest_number;
};

bool message_store_add(struct message_store *store, struct message_key key, const struct message_end *end,
                       runnel_error *err);

/* The newest of that key that is older than `after`, which may be NULL; NULL if there is none. It lasts until
 * the next is added. */
struct stored_message *message_store_find(const struct message_store *store, struct message_key key,
                                          const struct stored_message *after);

/* Takes the newest of that key out. False if there is none. */
bool message_store_remove(struct message_store *store, struct message_key key, struct message_end *end);

void message_store_free(struct message_store *store);

#endif
