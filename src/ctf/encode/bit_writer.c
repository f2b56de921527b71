#include "ctf/encode/bit_writer.h"

#include "base/limits.h"

enum { WRITE_SLACK = 16 };

/* Room for an event of the largest size after a packet's worth of others. */
#define LARGEST_PACKET_BITS ((uint64_t)LIMIT_EVENT_BYTES * 2 * 8)

bool bits_grow(struct bit_writer *out, uint64_t bits, runnel_error *err)
{
    if (bits > LARGEST_PACKET_BITS - out->position)
        return fail(err, RUNNEL_LIMIT, "the event is larger than the limit of %d MiB",
                    LIMIT_EVENT_BYTES >> 20);
    uint8_t *packet =
        (uint8_t *)buffer_reserve(&out->buffer, (size_t)((out->position + bits) / 8) + 1 + WRITE_SLACK);
    out->buffer.exhausted = false; /* The caller rewinds, and may go on with a smaller event. */
    if (!packet)
        return fail_memory(err);
    out->packet = packet;
    out->room =
        MIN((uint64_t)(out->buffer.capacity - out->buffer.size - WRITE_SLACK) * 8, LARGEST_PACKET_BITS);
    return true;
}

bool bits_start_packet(struct bit_writer *out, runnel_error *err)
{
    out->position = 0;
    if (!bits_grow(out, 0, err))
        return false;
    out->packet[0] = 0;
    return true;
}

bool bits_end_packet(struct bit_writer *out, uint64_t total_bits, runnel_error *err)
{
    if (!bits_pad(out, total_bits - out->position, err))
        return false;
    out->buffer.size += (size_t)(total_bits / 8);
    return true;
}

bool bits_pad(struct bit_writer *out, uint64_t bits, runnel_error *err)
{
    if (!bits_reserve(out, bits, err))
        return false;
    if (bits > 64)
        memset(out->packet + (out->position >> 3) + 1, 0, (size_t)(bits / 8) + 1);
    bits_skip_short(out, bits);
    return true;
}

/* The first `bits` bits of a byte, for 0 to 7. */
static uint8_t leading_mask(unsigned bits, bool big_endian)
{
    return (uint8_t)(big_endian ? 0xFF00U >> bits : (1U << bits) - 1);
}

bool bits_copy(struct bit_writer *out, const struct bit_run *run, bool big_endian, runnel_error *err)
{
    if (!bits_reserve(out, run->end - run->start, err))
        return false;
    uint8_t *to = out->packet + (out->position >> 3);
    const uint8_t *from = run->base + (run->start >> 3);
    size_t last = (size_t)((run->end >> 3) - (run->start >> 3));
    uint8_t first = to[0] | (from[0] & (uint8_t)~leading_mask(run->start & 7, big_endian));
    if (last < WRITE_SLACK)
        memcpy(to, from, WRITE_SLACK);
    else
        memcpy(to, from, last + 1);
    to[0] = first;
    to[last] = (last ? from[last] : first) & leading_mask(run->end & 7, big_endian);
    out->position += run->end - run->start;
    return true;
}

void bits_patch(uint8_t *packet, uint64_t position, uint64_t value, unsigned bits, bool big_endian)
{
    if (bits == 64 && position % 8 == 0) {
        store_le64(packet + position / 8, big_endian ? __builtin_bswap64(value) : value);
        return;
    }
    uint8_t bytes[9] = { 0 }, covered[9] = { 0 };
    struct bit_writer field = { .packet = bytes, .position = position & 7 };
    struct bit_writer mask = { .packet = covered, .position = position & 7 };
    bits_put(&field, value & low_mask(bits), bits, big_endian);
    bits_put(&mask, low_mask(bits), bits, big_endian);
    uint8_t *at = packet + position / 8;
    for (size_t i = 0; i * 8 < field.position; i++)
        at[i] = (uint8_t)((at[i] & ~covered[i]) | bytes[i]);
}
