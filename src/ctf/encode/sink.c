#include "ctf/encode/sink.h"

#include <stdlib.h>

/* Packets that follow each other in one file. */
struct output_block {
    struct task task;
    const struct sink *sink;
    struct stream_file *file;
    uint64_t class_id, stream_id;
    struct buffer packets, entries;
    struct buffer stored, scratch;
    runnel_error error;
};

static struct protection protection_of(const struct output_block *block, const struct blanks *blanks)
{
    const struct field_class *checksum = blanks->classes[BLANK_CHECKSUM];
    struct protection protection = block->sink->schemes;
    protection.clear_bits = blanks->head_bits;
    protection.trace_id = block->file->sealed_trace;
    if (checksum) {
        protection.checksum_position = blanks->positions[BLANK_CHECKSUM];
        protection.checksum_bits = checksum->fixed_bits;
        protection.checksum_is_integer = checksum->kind == FIELD_INTEGER;
        protection.checksum_big_endian = checksum->big_endian;
    }
    return protection;
}

static bool pack_packet(struct output_block *block, const uint8_t *plain, struct packet_entry *entry)
{
    const struct protection protection = protection_of(block, &entry->blanks);
    if (!packet_pack(&protection, plain, entry->content_bits, &block->scratch, &entry->content_bits,
                     &block->error))
        return false;
    uint8_t *stored = (uint8_t *)block->scratch.data;
    entry->total_bits = (uint64_t)block->scratch.size * 8;
    packet_fill(stored, &entry->blanks, BLANK_TOTAL, entry->total_bits);
    packet_fill(stored, &entry->blanks, BLANK_CONTENT, entry->content_bits);
    if (!protection.encryption && !packet_seal(&protection, stored, entry->content_bits, NULL, &block->error))
        return false;
    buffer_add(&block->stored, stored, block->scratch.size);
    return buffer_check(&block->stored, &block->error);
}

static void pack_packets(struct output_block *block)
{
    struct packet_entry *entries = (struct packet_entry *)(void *)block->entries.data;
    const uint8_t *plain = (const uint8_t *)block->packets.data;
    block->stored.size = 0;
    for (size_t i = 0; i < block->entries.size / sizeof *entries; i++) {
        size_t size = (size_t)(entries[i].total_bits / 8);
        if (!pack_packet(block, plain, &entries[i]))
            return;
        plain += size;
    }
}

/* A packet's tag covers its offset, which is known only once the blocks before it have been compressed. */
static bool encrypt_packets(struct output_block *block, runnel_error *err)
{
    const struct packet_entry *entries = (const struct packet_entry *)(void *)block->entries.data;
    uint8_t *stored = (uint8_t *)block->stored.data;
    struct packet_place place = { .offset = block->file->size };
    memcpy(place.stream, block->file->sealed_stream, sizeof place.stream);
    for (size_t i = 0; i < block->entries.size / sizeof *entries; i++) {
        const struct protection protection = protection_of(block, &entries[i].blanks);
        packet_set_place(&protection, stored, &place);
        if (!packet_seal(&protection, stored, entries[i].content_bits, block->sink->key, err))
            return false;
        stored += entries[i].total_bits / 8;
        place.offset += entries[i].total_bits / 8;
    }
    return true;
}

static void run_block(struct task *task, unsigned worker)
{
    (void)worker;
    struct output_block *block = (struct output_block *)task;
    if (packet_is_protected(&block->sink->schemes))
        pack_packets(block);
    else
        file_write_at(block->file->path, block->file->size, &block->packets, &block->error);
}

static bool append(const char *path, uint64_t *size, const struct buffer *bytes, runnel_error *err)
{
    if (!buffer_check(bytes, err) || !file_write_at(path, *size, bytes, err))
        return false;
    *size += bytes->size;
    return true;
}

/* The index comes second, so that it never lists a packet that is not there. */
static bool store_block(struct output_block *block, runnel_error *err)
{
    struct stream_file *file = block->file;
    if (failed(&block->error))
        return fail_with(err, &block->error);
    if (block->sink->schemes.encryption && !encrypt_packets(block, err))
        return false;
    const uint64_t offset = file->size;
    if (!packet_is_protected(&block->sink->schemes))
        file->size += block->packets.size;
    else if (!append(file->path, &file->size, &block->stored, err))
        return false;
    if (!file->index_path)
        return true;
    block->scratch.size = 0;
    index_add_records(&block->scratch, &block->entries, offset, block->class_id, block->stream_id);
    return append(file->index_path, &file->index_size, &block->scratch, err);
}

static bool retire_oldest(struct sink *sink, runnel_error *err)
{
    struct output_block *block = &sink->blocks[sink->oldest];
    pool_wait(sink->pool, &block->task);
    sink->oldest = (sink->oldest + 1) % sink->block_count;
    sink->pending_count--;
    return !failed(err) && store_block(block, err);
}

static void trade(struct buffer *full, struct buffer *spent)
{
    struct buffer taken = *full;
    *full = *spent;
    full->size = 0;
    *spent = taken;
}

/* Blocks that need no compression or encryption are written one at a time, since two threads that write to
 * one file only contend for its lock. */
static size_t most_pending(const struct sink *sink)
{
    const size_t threads = pool_size(sink->pool);
    return threads > 1 && packet_is_protected(&sink->schemes) ? 2 * threads : 1;
}

bool sink_take(struct sink *sink, struct packer *packer, struct stream_file *file, runnel_error *err)
{
    if (!packer->entries.size)
        return true;
    if (!sink->blocks) {
        sink->block_count = most_pending(sink);
        sink->blocks = calloc(sink->block_count, sizeof *sink->blocks);
        if (!sink->blocks)
            return fail_memory(err);
    }
    if (sink->pending_count == sink->block_count && !retire_oldest(sink, err))
        return false;
    struct output_block *block = &sink->blocks[(sink->oldest + sink->pending_count++) % sink->block_count];
    trade(&packer->out.buffer, &block->packets);
    trade(&packer->entries, &block->entries);
    block->task.run = run_block;
    block->sink = sink;
    block->file = file;
    block->class_id = packer->stream->to->id;
    block->stream_id = packer->stream_id;
    pool_submit(sink->pool, &block->task);
    return pool_size(sink->pool) > 1 || retire_oldest(sink, err);
}

bool sink_drain(struct sink *sink, runnel_error *err)
{
    while (sink->pending_count)
        retire_oldest(sink, err);
    return !failed(err);
}

void sink_free(struct sink *sink)
{
    for (size_t i = 0; sink->blocks && i < sink->block_count; i++) {
        struct output_block *block = &sink->blocks[i];
        buffer_free(&block->packets);
        buffer_free(&block->entries);
        buffer_free(&block->stored);
        buffer_free(&block->scratch);
    }
    free(sink->blocks);
    sink->blocks = NULL;
}
