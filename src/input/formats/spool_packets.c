/* From a spool's sorted blocks to packets, and reading those. */
#include "input/formats/spool.h"

#include "base/array.h"

#include <stdlib.h>

enum { CURSOR_EVENTS = 128, CURSOR_BYTES = 16 << 10, MOST_MERGE_BYTES = 64 << 20, PACKET_BYTES = 128 << 10 };

/* Reads a block a few events at a time, since thousands of blocks may overlap. */
struct block_cursor {
    struct spool_block block;
    uint32_t loaded_events, loaded_bytes; /* Of the block, so far. */
    uint32_t sizes[CURSOR_EVENTS];
    size_t index, count; /* In `sizes`. */
    struct buffer events;
    size_t offset; /* In `events`. */
    uint64_t time; /* Of the event there. */
};

struct spool_packer {
    struct spool_stream *stream;
    struct block_cursor **heap; /* The earliest is first. */
    size_t heap_count, heap_capacity, heap_bytes;
    struct buffer events; /* Of the packet that is being filled. */
    uint64_t last_time, discarded;
    uint32_t sequence; /* Of the next packet. */
    bool follows_gap;
    runnel_error *err;
};

static bool list_packet(struct spool_packer *packer, uint64_t place, size_t bytes, uint64_t begin,
                        uint64_t end)
{
    struct spool_stream *stream = packer->stream;
    if (!ARRAY_RESERVE(stream->packets, stream->packet_capacity, stream->packet_count, packer->err))
        return false;
    stream->packets[stream->packet_count++] =
        (struct spool_packet){ stream->size, place, begin, end, packer->discarded, packer->sequence++ };
    stream->size += SPOOL_PACKET_HEAD_BYTES + bytes;
    packer->last_time = end;
    return true;
}

/* A gap shows only between two packets, so one at the start gets an empty packet before it. */
static bool add_packet(struct spool_packer *packer, uint64_t place, size_t bytes, uint64_t begin,
                       uint64_t end)
{
    if (packer->follows_gap && !packer->stream->packet_count && !list_packet(packer, 0, 0, begin, begin))
        return false;
    packer->sequence += packer->follows_gap;
    packer->follows_gap = false;
    return list_packet(packer, place, bytes, begin, end);
}

static bool close_packet(struct spool_packer *packer)
{
    struct store *store = &packer->stream->spool->store;
    const size_t bytes = packer->events.size;
    packer->events.size = 0;
    return buffer_check(&packer->events, packer->err) &&
           (!bytes ||
            (add_packet(packer, store->size, bytes, load_le64(packer->events.data), packer->last_time) &&
             store_add_bytes(store, packer->events.data, bytes, packer->err)));
}

/* A loss is an empty packet, which lasts from the event before it. */
static bool pack_loss(struct spool_packer *packer, uint64_t time, uint64_t count)
{
    if (!close_packet(packer))
        return false;
    packer->follows_gap |= !count;
    if (!count)
        return true;
    const uint64_t first_time = packer->stream->spool->first_time;
    const uint64_t begin = packer->stream->packet_count ? packer->last_time : first_time ? first_time : time;
    packer->discarded = add_saturating(packer->discarded, count);
    return add_packet(packer, 0, 0, begin, time);
}

static bool pack_event(struct spool_packer *packer, char *event, size_t size)
{
    const uint64_t time = MAX(load_le64(event), packer->stream->spool->first_time);
    if (load_u32(event + sizeof time, false) == SPOOL_LOSS_ID)
        return pack_loss(packer, time, load_le64(event + SPOOL_EVENT_HEADER_BYTES));
    store_le64(event, time);
    buffer_add(&packer->events, event, size);
    packer->last_time = time;
    return packer->events.size < PACKET_BYTES || close_packet(packer);
}

static bool load_events(struct spool_packer *packer, struct block_cursor *cursor)
{
    const struct store *store = &packer->stream->spool->store;
    const struct spool_block *block = &cursor->block;
    const size_t most = MIN(block->count - cursor->loaded_events, (uint32_t)CURSOR_EVENTS);
    const size_t old_capacity = cursor->events.capacity;
    if (!store_read(store, block->place + block->bytes + cursor->loaded_events * sizeof(uint32_t),
                    cursor->sizes, most * sizeof(uint32_t), packer->err))
        return false;
    uint32_t bytes = cursor->sizes[0];
    for (cursor->count = 1; cursor->count < most && bytes + cursor->sizes[cursor->count] < CURSOR_BYTES;)
        bytes += cursor->sizes[cursor->count++];
    char *to = buffer_reserve(&cursor->events, bytes);
    if (!to)
        return fail_memory(packer->err);
    packer->heap_bytes += cursor->events.capacity - old_capacity;
    if (packer->heap_bytes + packer->heap_count * sizeof *cursor > MOST_MERGE_BYTES)
        return fail(packer->err, RUNNEL_LIMIT,
                    "the events are so far out of order that sorting them passes the limit of %d MiB",
                    MOST_MERGE_BYTES >> 20);
    if (!store_read(store, block->place + cursor->loaded_bytes, to, bytes, packer->err))
        return false;
    cursor->loaded_events += (uint32_t)cursor->count;
    cursor->loaded_bytes += bytes;
    cursor->index = cursor->offset = 0;
    cursor->time = load_le64(to);
    return true;
}

/* Events of the same time keep the order in which they were added. */
static bool is_before(const struct block_cursor *a, const struct block_cursor *b)
{
    return a->time != b->time ? a->time < b->time : a->block.place < b->block.place;
}

static bool open_block(struct spool_packer *packer, const struct spool_block *block)
{
    if (!ARRAY_RESERVE(packer->heap, packer->heap_capacity, packer->heap_count, packer->err))
        return false;
    struct block_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return fail_memory(packer->err);
    cursor->block = *block;
    cursor->time = block->begin;
    size_t at = packer->heap_count++;
    for (; at && is_before(cursor, packer->heap[(at - 1) / 2]); at = (at - 1) / 2)
        packer->heap[at] = packer->heap[(at - 1) / 2];
    packer->heap[at] = cursor;
    return load_events(packer, cursor);
}

static void sift_down(struct spool_packer *packer)
{
    struct block_cursor **heap = packer->heap, *cursor = heap[0];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < packer->heap_count; at = child) {
        child += child + 1 < packer->heap_count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], cursor))
            break;
        heap[at] = heap[child];
    }
    heap[at] = cursor;
}

static void close_first_block(struct spool_packer *packer)
{
    struct block_cursor *cursor = packer->heap[0];
    packer->heap[0] = packer->heap[--packer->heap_count];
    packer->heap_bytes -= cursor->events.capacity;
    buffer_free(&cursor->events);
    free(cursor);
}

static bool pack_earliest(struct spool_packer *packer)
{
    struct block_cursor *cursor = packer->heap[0];
    const size_t size = cursor->sizes[cursor->index++];
    if (!pack_event(packer, cursor->events.data + cursor->offset, size))
        return false;
    cursor->offset += size;
    if (cursor->index < cursor->count)
        cursor->time = load_le64(cursor->events.data + cursor->offset);
    else if (cursor->loaded_events == cursor->block.count)
        close_first_block(packer);
    else if (!load_events(packer, cursor))
        return false;
    if (packer->heap_count)
        sift_down(packer);
    return true;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct spool_block *a = left, *b = right;
    return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(a->place, b->place);
}

/* Whether a block, which no earlier one overlaps, can be a packet as it is. `next` may be NULL. */
static bool stands_alone(const struct spool *spool, const struct spool_block *block,
                         const struct spool_block *next)
{
    return !block->has_loss && block->begin >= spool->first_time &&
           (!next || block->end < next->begin || (block->end == next->begin && block->place < next->place));
}

static bool pack_blocks(struct spool_packer *packer)
{
    const struct spool_stream *stream = packer->stream;
    for (size_t i = 0; i < stream->block_count; i++) {
        const struct spool_block *block = &stream->blocks[i];
        const struct block_cursor start = { .block = *block, .time = block->begin };
        while (packer->heap_count && is_before(packer->heap[0], &start))
            if (!pack_earliest(packer))
                return false;
        if (packer->heap_count ||
            !stands_alone(stream->spool, block, i + 1 < stream->block_count ? block + 1 : NULL))
            open_block(packer, block);
        else if (close_packet(packer))
            add_packet(packer, block->place, block->bytes, block->begin, block->end);
        if (failed(packer->err))
            return false;
    }
    while (packer->heap_count)
        if (!pack_earliest(packer))
            return false;
    return close_packet(packer) && (!packer->follows_gap || !stream->packet_count ||
                                    add_packet(packer, 0, 0, packer->last_time, packer->last_time));
}

static bool finish_stream(struct spool_stream *stream, runnel_error *err)
{
    struct spool_packer packer = { .stream = stream, .err = err };
    if (!spool_store_block(stream, err))
        return false;
    buffer_free(&stream->events);
    buffer_free(&stream->sizes);
    if (stream->block_count)
        qsort(stream->blocks, stream->block_count, sizeof *stream->blocks, compare_blocks);
    bool ok = pack_blocks(&packer);
    while (packer.heap_count)
        close_first_block(&packer);
    free(packer.heap);
    buffer_free(&packer.events);
    return ok;
}

bool spool_finish(struct spool *spool, runnel_error *err)
{
    spool->most_bytes = 0;
    for (size_t i = 0; i < spool->stream_count; i++)
        if (!finish_stream(spool->streams[i], err))
            return false;
    return true;
}

static size_t packet_at(const struct spool_stream *stream, uint64_t offset)
{
    size_t low = 0, high = stream->packet_count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(stream->packets[middle].offset <= offset ? &low : &high) = middle;
    }
    return low;
}

static void make_head(const struct spool_stream *stream, const struct spool_packet *packet, uint64_t bytes,
                      uint8_t head[SPOOL_PACKET_HEAD_BYTES])
{
    const uint64_t words[] = {
        PACKET_MAGIC | (uint64_t)stream->class_id << 32,
        stream->id,
        packet->begin,
        packet->end,
        8 * bytes | 8 * bytes << 32,
        packet->discarded,
        packet->sequence | (uint64_t)stream->cpu << 32,
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        store_le64(head + 8 * i, words[i]);
}

bool spool_stream_read(const struct spool_stream *stream, uint64_t offset, uint8_t *to, size_t size,
                       runnel_error *err)
{
    for (size_t index = packet_at(stream, offset); size;) {
        const struct spool_packet *packet = &stream->packets[index];
        const uint64_t end = index + 1 < stream->packet_count ? packet[1].offset : stream->size;
        const size_t within = (size_t)(offset - packet->offset);
        size_t step = (size_t)MIN(end - offset, (uint64_t)size);
        if (within < SPOOL_PACKET_HEAD_BYTES) {
            uint8_t head[SPOOL_PACKET_HEAD_BYTES];
            make_head(stream, packet, end - packet->offset, head);
            step = MIN(step, sizeof head - within);
            memcpy(to, head + within, step);
        } else if (!store_read(&stream->spool->store, packet->place + within - SPOOL_PACKET_HEAD_BYTES, to,
                               step, err)) {
            return false;
        }
        to += step;
        size -= step;
        offset += step;
        index += offset == end;
    }
    return true;
}
