/* Putting one value of any class in a column. */
#ifndef OUTPUT_ARROW_CELL_H
#define OUTPUT_ARROW_CELL_H

#include "base/scan.h"
#include "ctf/decode/value.h"
#include "output/arrow/column.h"

void cell_add(struct column *column, size_t row, const struct route *route, const struct value *value,
              struct buffer *scratch);

/* Whether one load gives what the column stores of it. */
static inline bool cell_is_word(const struct field_class *cls, const struct shape *shape)
{
    if (!field_is_narrow(cls) || cls->reverse_bits)
        return false;
    if (shape->kind == SHAPE_FLOAT)
        return shape->width == 4 ? field_is_binary32(cls) : field_is_binary64(cls);
    return shape->kind == SHAPE_INTEGER && !field_is_boolean(cls);
}

/* How to read such a field, apart from its class so that a loop keeps it in registers. */
struct word_form {
    unsigned bits;
    bool big_endian;
    uint64_t sign;
};

static inline struct word_form word_form_of(const struct field_class *cls)
{
    bool is_signed = cls->is_signed && cls->kind != FIELD_FLOAT;
    return (struct word_form){ cls->bits, cls->big_endian, is_signed ? UINT64_C(1) << (cls->bits - 1) : 0 };
}

static ALWAYS_INLINE uint64_t word_read(struct word_form form, const uint8_t *base, uint64_t position)
{
    return extend_sign_bit(bits_read(base, position, form.bits, form.big_endian), form.sign);
}

static ALWAYS_INLINE void word_store(void *to, size_t index, unsigned width, uint64_t word)
{
    if (width == 8)
        ((uint64_t *)to)[index] = word;
    else if (width == 4)
        ((uint32_t *)to)[index] = (uint32_t)word;
    else if (width == 2)
        ((uint16_t *)to)[index] = (uint16_t)word;
    else
        ((uint8_t *)to)[index] = (uint8_t)word;
}

void cell_add_long_text(struct buffer *out, const uint8_t *text, size_t most);

/* Appends UTF-8 up to its first zero or `most` bytes, made valid. READ_SLACK bytes follow it. */
static ALWAYS_INLINE void cell_add_text(struct buffer *out, const uint8_t *text, size_t most)
{
    char *to = buffer_reserve(out, 2 * (size_t)SCAN_WIDTH);
    size_t size = vector_first(vector_load(text) <= 0);
    if (size == SCAN_WIDTH)
        size += vector_first(vector_load(text + SCAN_WIDTH) <= 0);
    if (LIKELY(to && (size >= most || !text[size]))) {
        memcpy(to, text, 2 * (size_t)SCAN_WIDTH);
        out->size += MIN(size, most);
    } else {
        cell_add_long_text(out, text, most);
    }
}

#endif
