/* What the streams that one thread reads have in common: a walker, memory, descriptors and settings. */
#ifndef INPUT_READ_CONTEXT_H
#define INPUT_READ_CONTEXT_H

#include "base/map.h"
#include "ctf/decode/walk.h"
#include "input/notice.h"

#include <stdatomic.h>

struct pool;
struct seal_history;
struct window;

struct read_settings {
    const struct packet_key *key;
    size_t max_event_bytes;
    size_t window_bytes;
    size_t most_descriptors;
    atomic_ulong *kibibytes_read; /* For showing progress; may be NULL. */
    const atomic_bool *must_stop; /* It ends a scan of packet headers; may be NULL. */
    bool resyncs;
    bool allows_clear; /* Packets need not be encrypted, though there is a key. */
    bool is_eager;     /* A packet that decodes is given without waiting to see what follows it. */
};

/* Memory that events point into. It goes back to its read context once those events are no longer used. */
struct chunk {
    struct chunk *next;
    size_t capacity;
    void *owned;    /* Freed with it. */
    bool is_pinned; /* Other threads may still be given events that point into it. */
    uint64_t data[];
};

struct read_context {
    struct read_settings settings;
    struct notice_sink sink;
    struct walker walker;
    struct pool *pool; /* Restores protected packets ahead of need; may be NULL. */
    size_t packets_ahead, bytes_ahead;
    struct seal_history *seal_history; /* Of a source that grows; else NULL. */
    struct map misplaced_by_file;      /* For misplaced.c, which keeps what it finds in `arena`. */
    struct arena arena;

    /* While other threads use events, the chunks that streams have finished with wait in `retired`. */
    bool is_pinning;
    struct chunk *retired;
    size_t retired_bytes;
    struct chunk *spare; /* Of the usual window size. */
    size_t spare_bytes;

    struct window **open_windows;
    size_t open_count, next_to_close;
};

/* Has READ_SLACK bytes beyond its capacity. */
struct chunk *chunk_new(struct read_context *reading, size_t capacity, runnel_error *err);

/* `chunk` may be NULL. */
void chunk_retire(struct read_context *reading, struct chunk *chunk);

/* Hands over the retired chunks. Give them to chunks_release() once the events pinned so far are no longer
 * used. */
struct chunk *read_context_take_retired(struct read_context *reading);
void chunks_release(struct read_context *reading, struct chunk *chunks);

/* Its windows must have been closed. */
void read_context_free(struct read_context *reading);

#endif
