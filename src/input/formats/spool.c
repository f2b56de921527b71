/* From events to sorted blocks. spool_packets.c makes packets of those. */
#include "input/formats/spool.h"

#include "base/array.h"

#include <inttypes.h>
#include <stdlib.h>

/* The streams share the first, so that memory does not grow with the number of CPUs. */
enum { ALL_BLOCKS_BYTES = 16 << 20, MOST_BLOCK_BYTES = 240 << 10 };

struct spool *spool_new(runnel_error *err)
{
    struct spool *spool = calloc(1, sizeof *spool);
    if (!spool)
        fail_memory(err);
    return spool;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    for (size_t i = 0; i < spool->stream_count; i++) {
        struct spool_stream *stream = spool->streams[i];
        buffer_free(&stream->events);
        buffer_free(&stream->sizes);
        free(stream->blocks);
        free(stream->packets);
    }
    store_free(&spool->store);
    arena_free(&spool->arena);
    free(spool);
}

struct spool_stream *spool_add_stream(struct spool *spool, const struct stream_class *cls, const char *name,
                                      uint32_t id, uint32_t cpu, runnel_error *err)
{
    if (spool->stream_count == SPOOL_MOST_STREAMS) {
        error_set(err, RUNNEL_LIMIT, "the recording has more than the limit of %d streams",
                  SPOOL_MOST_STREAMS);
        return NULL;
    }
    struct spool_stream *stream = ARENA_NEW(&spool->arena, struct spool_stream, 1, err);
    name = arena_strdup(&spool->arena, name, err);
    if (!stream || !name || !ARENA_PUSH(&spool->arena, spool->streams, spool->stream_count, stream, err))
        return NULL;
    *stream =
        (struct spool_stream){ .spool = spool,
                               .name = name,
                               .class_id = (uint32_t)cls->id,
                               .id = id,
                               .cpu = field_member(cls->packet_context, "cpu_id") ? cpu : SPOOL_NO_CPU };
    spool->block_bytes = MIN(ALL_BLOCKS_BYTES / spool->stream_count, (size_t)MOST_BLOCK_BYTES);
    return stream;
}

struct sort_key {
    uint64_t time;
    uint32_t offset, size;
};

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

static bool sort_block(struct spool_stream *stream, size_t count, runnel_error *err)
{
    uint32_t *sizes = (uint32_t *)(void *)stream->sizes.data;
    struct sort_key *keys = malloc(count * sizeof *keys + stream->events.size);
    if (!keys)
        return fail_memory(err);
    const char *unsorted = memcpy(keys + count, stream->events.data, stream->events.size);
    for (uint32_t i = 0, offset = 0; i < count; offset += sizes[i++])
        keys[i] = (struct sort_key){ load_le64(unsorted + offset), offset, sizes[i] };
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0, offset = 0; i < count; offset += sizes[i++]) {
        memcpy(stream->events.data + offset, unsorted + keys[i].offset, keys[i].size);
        sizes[i] = keys[i].size;
    }
    stream->last_time = keys[count - 1].time;
    free(keys);
    return true;
}

bool spool_store_block(struct spool_stream *stream, runnel_error *err)
{
    struct spool *spool = stream->spool;
    const size_t count = stream->sizes.size / sizeof(uint32_t);
    if (!count)
        return true;
    if (spool->most_bytes && spool->store.size > spool->most_bytes)
        return fail(err, RUNNEL_LIMIT,
                    "the events take more than %" PRIu64 " MiB, which is the limit for a file of this size",
                    spool->most_bytes >> 20);
    if ((stream->is_unsorted && !sort_block(stream, count, err)) ||
        !ARRAY_RESERVE(stream->blocks, stream->block_capacity, stream->block_count, err))
        return false;
    stream->blocks[stream->block_count++] = (struct spool_block){ .place = spool->store.size,
                                                                  .begin = load_le64(stream->events.data),
                                                                  .end = stream->last_time,
                                                                  .bytes = (uint32_t)stream->events.size,
                                                                  .count = (uint32_t)count,
                                                                  .has_loss = stream->has_loss };
    buffer_add(&stream->events, stream->sizes.data, stream->sizes.size);
    if (!buffer_check(&stream->events, err) ||
        !store_add_bytes(&spool->store, stream->events.data, stream->events.size, err))
        return false;
    if (stream->events.capacity > 4 * spool->block_bytes)
        buffer_free(&stream->events);
    stream->events.size = stream->sizes.size = 0;
    stream->last_time = 0;
    stream->is_unsorted = stream->has_loss = false;
    return true;
}

bool spool_add_loss(struct spool_stream *stream, uint64_t time, uint64_t count, runnel_error *err)
{
    uint8_t *to = spool_begin_event(stream, sizeof count, err);
    if (!to)
        return false;
    store_le64(to, count);
    spool_end_event(stream, SPOOL_LOSS_ID, time, to + sizeof count);
    stream->has_loss = true;
    return true;
}

bool spool_add_gap(struct spool_stream *stream, runnel_error *err)
{
    const bool is_stored = !stream->events.size && stream->block_count;
    return spool_add_loss(stream, is_stored ? stream->blocks[stream->block_count - 1].end : stream->last_time,
                          0, err);
}
