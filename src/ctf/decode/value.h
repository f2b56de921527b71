/* A field of one event or packet: its class and where it is. Bits are read only when asked for. */
#ifndef CTF_DECODE_VALUE_H
#define CTF_DECODE_VALUE_H

#include "base/float.h"
#include "base/limits.h"
#include "ctf/model/field.h"

struct value {
    const struct field_class *cls; /* NULL for a scope that is absent. A missing field is of FIELD_NULL. */
    const uint8_t *base;           /* Where the packet's first byte is, or would be. */
    uint64_t position;             /* Bits from `base`. */
    /* Bytes of a BLOB, of a variable-length number, or of a string without its terminator. Otherwise its
     * children: members, elements, the one option of a variant, or what an optional holds. */
    uint64_t count;
    const struct value *children; /* NULL where they are all of a fixed size: see value_child(). */
};

/* Room for the widest number. */
struct value_words {
    uint64_t words[LIMIT_FIELD_BITS / 64 + 2];
};

/* The value of a class of a fixed size. */
static inline struct value value_at(const struct field_class *cls, const uint8_t *base, uint64_t position)
{
    bool has_members = cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION;
    return (struct value){ cls, base, position, has_members ? cls->member_count : cls->length, NULL };
}

/* `index` is below `count`. */
static inline struct value value_child(const struct value *value, uint64_t index)
{
    if (value->children)
        return value->children[index];
    if (value->cls->kind == FIELD_ARRAY) {
        const struct field_class *element = field_element(value->cls);
        return value_at(element, value->base, value->position + index * field_stride(element));
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a value with children has a class */
    const struct field_class *member = value->cls->members[index].cls;
    return value_at(member, value->base, value->position + member->offset);
}

static inline const uint8_t *value_bytes(const struct value *value)
{
    return value->base + (value->position >> 3);
}

/* The bits of a number, whether its length is fixed or variable. */
static inline uint64_t value_width(const struct value *value)
{
    return field_has_fixed_bits(value->cls) ? value->cls->bits : value->count * 7;
}

static inline bool value_is_whole_number(const struct value *value)
{
    return value->cls && field_is_number(value->cls) && value->cls->kind != FIELD_FLOAT;
}

/* Covers the bits of a number, up to 64. */
static inline uint64_t value_mask(const struct value *value)
{
    return value_width(value) - 1 < 64 ? low_mask((unsigned)value_width(value)) : UINT64_MAX;
}

/* Whether field_read() can read it. */
static inline bool field_is_narrow(const struct field_class *cls)
{
    return field_has_fixed_bits(cls) && cls->bits - 1 < 64;
}

/* Whether it is narrow, and one little-endian load from its first byte holds all its bits, in order. */
static inline bool field_takes_one_load(const struct field_class *cls)
{
    return field_is_narrow(cls) && !cls->big_endian && !cls->reverse_bits &&
           (cls->bits <= 57 || cls->alignment % 8 == 0);
}

/* A fixed-length field of 1 to 64 bits, sign-extended if it is signed. */
static ALWAYS_INLINE uint64_t field_read(const struct field_class *cls, const uint8_t *base,
                                         uint64_t position)
{
    uint64_t raw = bits_read(base, position, cls->bits, cls->big_endian);
    if (UNLIKELY(cls->reverse_bits))
        raw = bits_reverse(raw, cls->bits);
    return cls->is_signed ? (uint64_t)sign_extend(raw, cls->bits) : raw;
}

/* These take any integer, bit array or boolean, of any width. */
size_t value_raw_words(const struct value *value, struct value_words *out); /* Returns how many. */
struct integer value_integer(const struct value *value, struct value_words *room);
bool value_u64(const struct value *value, uint64_t *out); /* False if it does not fit. */
bool value_i64(const struct value *value, int64_t *out);
bool value_is_true(const struct value *value);
bool value_has_label(const struct value *value, const struct integer *number, const struct mapping *mapping);

static inline bool field_is_binary32(const struct field_class *cls)
{
    return cls->kind == FIELD_FLOAT && cls->bits == 32 && cls->exponent_bits == 8;
}

static inline bool field_is_binary64(const struct field_class *cls)
{
    return cls->kind == FIELD_FLOAT && cls->bits == 64 && cls->exponent_bits == 11;
}

static inline float float_from_bits(uint64_t bits)
{
    uint32_t low = (uint32_t)bits;
    float number;
    memcpy(&number, &low, sizeof number);
    return number;
}

static inline double double_from_bits(uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

struct float_bits value_float_bits(const struct value *value, struct value_words *room);
double value_double(const struct value *value);

/* Any number, rounded if need be. False for anything else. */
bool value_as_double(const struct value *value, double *number);

/* Whether it is shown as text: a string, or an array of characters. */
static inline bool field_is_text(const struct field_class *cls)
{
    return cls->kind == FIELD_STRING || field_is_character_array(cls);
}

/* Text up to its first zero unit, with READ_SLACK readable bytes after it. UTF-8 is given as stored, valid
 * or not. Other encodings are converted into `scratch`, each bad unit becoming U+FFFD. */
const uint8_t *value_text(const struct value *value, struct buffer *scratch, size_t *size);

/* The bytes of a string that come before its first zero unit; `size` rounded down to a unit if it has none.
 */
size_t text_length(const uint8_t *text, size_t size, unsigned unit_bytes);

#endif
