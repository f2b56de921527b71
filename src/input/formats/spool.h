/* A spool takes a recording's events in any order, and gives each stream back as CTF packets in order of
 * time.
 *
 * A stream's events gather in a *block*, which is sorted and stored when it is full. At the end, most blocks
 * become packets as they are. Only those that overlap in time, or hold a loss, are merged and stored again.
 * Packet headers are made as they are read. */
#ifndef INPUT_FORMATS_SPOOL_H
#define INPUT_FORMATS_SPOOL_H

#include "base/store.h"
#include "ctf/model/model.h"

enum {
    SPOOL_MOST_STREAMS = 8192,
    SPOOL_MOST_EVENT_BYTES = 1 << 20,
    SPOOL_EVENT_HEADER_BYTES = 12, /* A time of 64 bits and an id of 32, little-endian. */
    SPOOL_PACKET_HEAD_BYTES = 56,  /* See declare.c. */
};

#define SPOOL_NO_CPU UINT32_MAX

/* In a block, a loss is an event of this id. Its payload is its count, or 0 for a gap. */
#define SPOOL_LOSS_ID UINT32_MAX

/* Stored events in order of time. Their sizes follow them in the store, as the host's 32-bit integers. */
struct spool_block {
    uint64_t place; /* In the store. */
    uint64_t begin, end;
    uint32_t bytes, count;
    bool has_loss;
};

struct spool_packet {
    uint64_t offset; /* In its stream. */
    uint64_t place;  /* Of its events, in the store. */
    uint64_t begin, end, discarded;
    uint32_t sequence;
};

struct spool_stream {
    struct spool *spool;
    const char *name;
    uint32_t class_id, id, cpu;
    uint64_t size; /* Of its packets, once the spool is finished. */

    /* Private. */
    struct buffer events, sizes; /* The block that is being filled. */
    uint64_t last_time;
    bool is_unsorted, has_loss;
    struct spool_block *blocks;
    size_t block_count, block_capacity;
    struct spool_packet *packets;
    size_t packet_count, packet_capacity;
};

struct spool {
    struct spool_stream **streams;
    size_t stream_count;
    /* A front end may set this. Earlier events get this time: they tell the state at the start. */
    uint64_t first_time;
    uint64_t most_bytes; /* So may this: a limit on what the events take, or 0. */

    /* Private. */
    struct arena arena;
    struct store store;
    size_t block_bytes;
};

struct spool *spool_new(runnel_error *err);
void spool_free(struct spool *spool);

/* `cls` is from declare_stream_class(). `name` is copied, and is the stream's file name in a converted trace.
 * Events of the same time come in the order of `id`. `cpu` is ignored if the class has none. */
struct spool_stream *spool_add_stream(struct spool *spool, const struct stream_class *cls, const char *name,
                                      uint32_t id, uint32_t cpu, runnel_error *err);

bool spool_store_block(struct spool_stream *stream, runnel_error *err);

/* Starts an event, and returns room for `most` bytes of its fields and READ_SLACK more; or NULL. Nothing is
 * added until spool_end_event(), so an event that turns out to be bad is simply not ended. */
static ALWAYS_INLINE uint8_t *spool_begin_event(struct spool_stream *stream, size_t most, runnel_error *err)
{
    if (UNLIKELY(stream->events.size >= stream->spool->block_bytes) && !spool_store_block(stream, err))
        return NULL;
    char *room = buffer_reserve(&stream->events, SPOOL_EVENT_HEADER_BYTES + most + READ_SLACK);
    if (LIKELY(room && buffer_reserve(&stream->sizes, sizeof(uint32_t))))
        return (uint8_t *)room + SPOOL_EVENT_HEADER_BYTES;
    fail_memory(err);
    return NULL;
}

/* `end` is where its fields end, at most SPOOL_MOST_EVENT_BYTES on. `time` counts the stream's clock. */
static ALWAYS_INLINE void spool_end_event(struct spool_stream *stream, uint32_t id, uint64_t time,
                                          const uint8_t *end)
{
    char *start = stream->events.data + stream->events.size;
    const uint32_t size = (uint32_t)((const char *)end - start);
    const uint32_t stored_id = HOST_IS_BIG_ENDIAN ? __builtin_bswap32(id) : id;
    store_le64(start, time);
    memcpy(start + sizeof time, &stored_id, sizeof stored_id);
    memcpy(stream->sizes.data + stream->sizes.size, &size, sizeof size);
    stream->sizes.size += sizeof size;
    stream->events.size += size;
    stream->is_unsorted |= time < stream->last_time;
    stream->last_time = time;
}

/* The tracer discarded `count` events between the stream's event before `time`, and `time`. Add it before the
 * event of that time. */
bool spool_add_loss(struct spool_stream *stream, uint64_t time, uint64_t count, runnel_error *err);

/* Damage took an unknown number of events after the one that was added last. That becomes a step in the
 * packets' sequence numbers, so analyses and converted traces know of it. */
bool spool_add_gap(struct spool_stream *stream, runnel_error *err);

/* From spool_packets.c. After spool_finish() nothing can be added, and any thread may read. */
bool spool_finish(struct spool *spool, runnel_error *err);
bool spool_stream_read(const struct spool_stream *stream, uint64_t offset, uint8_t *to, size_t size,
                       runnel_error *err);

#endif
