/* Writing decoded values as the fields that they were translated to. What keeps its bits is copied. */
#ifndef CTF_ENCODE_TRANSCODE_H
#define CTF_ENCODE_TRANSCODE_H

#include "ctf/decode/value.h"
#include "ctf/encode/put.h"

struct transcoder {
    struct bit_writer *out;
    const struct scope_translation *scope;
    bool big_endian; /* Of the fields that share bytes. */
    struct buffer *scratch;
    runnel_error *err;
};

/* `value` is of a class in the transcoder's scope. */
bool transcode(const struct transcoder *job, const struct value *value);

/* Whether a number of up to 64 bits keeps its format, if not its place or its order. */
static inline bool is_same_number(const struct field_class *from, const struct field_class *to)
{
    return field_is_narrow(from) && to->bits == from->bits && to->exponent_bits == from->exponent_bits;
}

/* Whether bits from `start` on may be copied, given a copy alignment. */
static inline bool can_copy(const struct bit_writer *out, uint64_t start, uint32_t alignment)
{
    return alignment && !((out->position - start) & (alignment - 1));
}

#endif
