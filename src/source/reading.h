/* What the streams that one thread reads have in common: a walker, memory, descriptors and settings. */
#ifndef SOURCE_READING_H
#define SOURCE_READING_H

#include "decode/walk.h"
#include "source/notice.h"

#include <stdatomic.h>

struct pool;
struct seal_history;
struct window;

struct reading_settings {
    const struct packet_key *key;
    size_t max_event_bytes;
    size_t window_bytes;
    size_t most_descriptors;
    atomic_ulong *kibibytes_read; /* For showing progress; may be NULL. */
    bool resyncs;
    bool allows_clear; /* Packets need not be encrypted, though there is a key. */
    bool is_eager;     /* A packet that decodes is given without waiting to see what follows it. */
};

/* Memory that events point into. It goes back to its reading once no one uses those events. */
struct chunk {
    struct chunk *next;
    size_t capacity;
    void *owned;  /* Freed with it. */
    bool is_lent; /* Other threads may still be given events that point into it. */
    uint64_t data[];
};

struct reading {
    struct reading_settings settings;
    struct notice_sink sink;
    struct walker walker;
    struct pool *pool; /* Restores protected packets ahead of need; may be NULL. */
    size_t packets_ahead, bytes_ahead;
    struct seal_history *seal_history; /* Of a source that grows; else NULL. */

    /* While events are lent to other threads, lent chunks that streams are done with wait in `retired`. */
    bool is_lending;
    struct chunk *retired;
    size_t retired_bytes;
    struct chunk *spare; /* Of the usual window size. */
    size_t spare_count;

    struct window **open_windows;
    size_t open_count, next_to_close;
};

/* Has READ_SLACK bytes beyond its capacity. */
struct chunk *chunk_new(struct reading *reading, size_t capacity, runnel_error *err);

/* `chunk` may be NULL. */
void chunk_retire(struct reading *reading, struct chunk *chunk);

/* Hands over the retired chunks, to be given to chunks_release() when the events lent so far are done with.
 */
struct chunk *reading_take_retired(struct reading *reading);
void chunks_release(struct reading *reading, struct chunk *chunks);

/* Its windows must have been closed. */
void reading_free(struct reading *reading);

#endif
