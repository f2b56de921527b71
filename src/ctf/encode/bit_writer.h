/* Writing a packet's fields at any bit position, in either byte order. */
#ifndef CTF_ENCODE_BIT_WRITER_H
#define CTF_ENCODE_BIT_WRITER_H

#include "base/bits.h"
#include "base/buffer.h"

/* The packet grows in the reserved room after the buffer's content. The byte that `position` is in has only
 * zeros from there on, so a field is merged into it with no mask. */
struct bit_writer {
    struct buffer buffer;
    uint8_t *packet;
    uint64_t position, room; /* In bits, from the packet's start. */
};

/* Bits of another packet, with READ_SLACK bytes after them. */
struct bit_run {
    const uint8_t *base;
    uint64_t start, end;
};

bool bits_start_packet(struct bit_writer *out, runnel_error *err);

/* Pads the packet to `total_bits`, a multiple of 8, and makes it part of the buffer's content. */
bool bits_end_packet(struct bit_writer *out, uint64_t total_bits, runnel_error *err);

bool bits_grow(struct bit_writer *out, uint64_t bits, runnel_error *err);

/* The put calls need room made by this one. */
static ALWAYS_INLINE bool bits_reserve(struct bit_writer *out, uint64_t bits, runnel_error *err)
{
    return LIKELY(bits < out->room - out->position) || bits_grow(out, bits, err);
}

/* `bits` is 1 to 64, and `value` has no others set. */
static ALWAYS_INLINE void bits_put(struct bit_writer *out, uint64_t value, unsigned bits, bool big_endian)
{
    uint8_t *at = out->packet + (out->position >> 3);
    unsigned shift = (unsigned)out->position & 7;
    out->position += bits;
    if (big_endian) {
        value <<= 64 - bits;
        store_le64(at, at[0] | __builtin_bswap64(value >> shift));
        at[8] = (uint8_t)(value << (8 - shift));
    } else {
        store_le64(at, at[0] | value << shift);
        at[8] = (uint8_t)(value >> 1 >> (63 - shift));
    }
}

/* At a byte boundary. */
static inline void bits_put_bytes(struct bit_writer *out, const void *data, size_t size)
{
    uint8_t *at = out->packet + (out->position >> 3);
    out->position += (uint64_t)size * 8;
    if (size)
        memcpy(at, data, size);
    at[size] = 0;
}

/* Writes zero bits: at most 64, unless the caller has cleared the rest. */
static ALWAYS_INLINE void bits_skip_short(struct bit_writer *out, uint64_t bits)
{
    store_le64(out->packet + (out->position >> 3) + 1, 0);
    out->position += bits;
}

bool bits_pad(struct bit_writer *out, uint64_t bits, runnel_error *err);

static ALWAYS_INLINE bool bits_align(struct bit_writer *out, uint64_t alignment, runnel_error *err)
{
    uint64_t bits = (0 - out->position) & (alignment - 1);
    /* Whether there is any padding is hard to predict, so the usual amounts take no branch. */
    if (UNLIKELY(bits > 64 || out->room - out->position <= 64))
        return bits_pad(out, bits, err);
    bits_skip_short(out, bits);
    return true;
}

/* The run must start as far into its byte as the writer is. `big_endian` is the order of its partial bytes.
 */
bool bits_copy(struct bit_writer *out, const struct bit_run *run, bool big_endian, runnel_error *err);

/* Replaces a field that was written before with the low bits of `value`. */
void bits_patch(uint8_t *packet, uint64_t position, uint64_t value, unsigned bits, bool big_endian);

struct bit_mark {
    uint64_t position;
    uint8_t byte;
};

static inline struct bit_mark bits_mark(const struct bit_writer *out)
{
    return (struct bit_mark){ out->position, out->packet[out->position >> 3] };
}

static inline void bits_rewind(struct bit_writer *out, struct bit_mark mark)
{
    out->position = mark.position;
    out->packet[mark.position >> 3] = mark.byte;
}

#endif
