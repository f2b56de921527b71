/* The folder of one trace, which is valid after each packet. It appears with the first one. */
#ifndef RT_STORE_H
#define RT_STORE_H

#include "rt/system.h"

/* Fill in the members up to `err`, and zero the rest. It holds no descriptor, and needs no freeing. */
struct store {
    const char *parent, *name;
    const char *metadata;
    size_t metadata_bytes;
    uint64_t rotate_bytes; /* Not 0: the folder holds chunks, each a trace of about this size. */
    bool is_private;       /* The folder and its files are for their owner alone. */
    runnel_error *err;

    uint32_t chunk_count;
    uint64_t chunk_bytes;
};

/* Each is followed by a number. */
#define CHUNK_PREFIX "chunk-"
#define STREAM_PREFIX "stream-"

/* Appends to a stream's file, all or nothing. */
bool store_append(struct store *store, uint32_t stream, struct iovec *parts, int count);

/* A packet_handler, whose context is a store. */
bool store_packet(void *store, const struct packet_head *head, const void *events, size_t size);

/* Makes the folder now, unless it has been made. */
bool store_begin(struct store *store);

/* Removes the folder of a store that has no chunks. */
void store_remove(const struct store *store);

#endif
