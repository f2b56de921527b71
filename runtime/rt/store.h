/* The folder of one trace, which is valid after each packet. It appears with the first one. */
#ifndef RT_STORE_H
#define RT_STORE_H

#include "rt/quota.h"

/* Fill in the members up to `err`, and zero the rest. It holds no descriptor, and needs no freeing. */
struct trace_store {
    const char *parent, *name;
    const struct metadata_text *metadata; /* It may grow, and is then stored again before the next packet. */
    uint64_t rotate_bytes; /* Not 0: the folder holds chunks, each a trace of about this size. */
    struct quota *quota;   /* For the chunks, or NULL. */
    bool is_private;       /* The folder and its files are for their owner alone. */
    runnel_error *err;

    uint32_t chunk_count;

    /* Of the last chunk. */
    uint64_t chunk_bytes;
    size_t metadata_bytes;
    struct event_total events;
};

/* Each is followed by a number. */
#define CHUNK_PREFIX "chunk-"
#define STREAM_PREFIX "stream-"

/* Appends to a stream's file, all or nothing. */
bool store_append(struct trace_store *store, uint32_t stream, struct iovec *parts, int count);

/* A packet_handler, whose context is a store. */
bool store_packet(void *store, const struct packet_head *head, const void *events, size_t size);

/* Makes the folder, and brings its metadata up to date. */
bool store_begin(struct trace_store *store);

/* Gives a stream's file new contents, all at once. */
bool store_replace(struct trace_store *store, uint32_t stream, const void *bytes, size_t size);

/* Leaves the last chunk to the quota, if there is one. The count of the trace's lost events goes with it. */
bool store_end(struct trace_store *store, uint64_t lost_events);

bool store_has_chunk(const struct trace_store *store, uint32_t chunk);

/* Removes a chunk, and the trace's folder with its last one. If the store has no chunks, `chunk` is ignored.
 */
void store_remove(const struct trace_store *store, uint32_t chunk);

#endif
