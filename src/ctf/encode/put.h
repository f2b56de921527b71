/* Writing one number or one run of bytes as a field of the written model. Each call aligns first. */
#ifndef CTF_ENCODE_PUT_H
#define CTF_ENCODE_PUT_H

#include "base/float.h"
#include "ctf/encode/bit_writer.h"
#include "ctf/encode/translation.h"

/* Fails with a message that starts, for example, `the payload field "a.b" `. */
COLD void report_field(runnel_error *err, runnel_code code, const struct field_class *cls, const char *format,
                       ...) PRINTF_LIKE(4);
#define fail_field(...) (report_field(__VA_ARGS__), false)

/* For a class of 1 to 64 bits; higher bits of `value` are dropped. */
static ALWAYS_INLINE bool put_low_bits(struct bit_writer *out, const struct field_class *to, uint64_t value,
                                       runnel_error *err)
{
    if (!bits_align(out, to->alignment, err) || !bits_reserve(out, 64, err))
        return false;
    value = UNLIKELY(to->reverse_bits) ? bits_reverse(value, to->bits) : value & low_mask(to->bits);
    bits_put(out, value, to->bits, to->big_endian);
    return true;
}

/* For a class of any fixed length. The least significant word comes first. */
bool put_words(struct bit_writer *out, const struct field_class *to, const uint64_t *words,
               runnel_error *err);

/* For an integer, a bit array or a boolean, of fixed or variable length. A value that does not fit fails. */
bool check_integer_fits(const struct field_class *to, const struct integer *value, runnel_error *err);
bool put_integer(struct bit_writer *out, const struct field_class *to, const struct integer *value,
                 runnel_error *err);

/* Leaves room for an integer whose value, of up to 64 bits, is given later. `*position` says where. */
bool put_blank(struct bit_writer *out, const struct field_class *to, uint64_t *position, runnel_error *err);
bool fill_blank(struct bit_writer *out, const struct field_class *to, uint64_t position,
                const struct integer *value, runnel_error *err);

/* Rounds to nearest. A finite value that would become infinite fails. */
bool put_float(struct bit_writer *out, const struct field_class *to, const struct float_bits *value,
               runnel_error *err);

/* `size` bytes, then zeros up to `total`. */
bool put_bytes(struct bit_writer *out, const void *data, size_t size, uint64_t total, runnel_error *err);

void add_code_unit(struct buffer *out, uint32_t unit, enum encoding encoding);

/* What the translation added before a field, and the field's alignment. `key` is a length, the index of an
 * option, or whether an optional is there. */
bool put_additions(struct bit_writer *out, const struct placement *placement, uint64_t key,
                   runnel_error *err);

static inline bool put_lead(struct bit_writer *out, const struct placement *placement, uint64_t key,
                            runnel_error *err)
{
    if (UNLIKELY(placement->key || placement->presence) && !put_additions(out, placement, key, err))
        return false;
    return bits_align(out, placement->to->alignment, err);
}

/* In place of a field that is flagged as missing. */
bool put_absence(struct bit_writer *out, const struct placement *placement, runnel_error *err);

#endif
