#include "ctf/decode/value.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "ctf/decode/message.h"

#include <math.h>

static size_t read_fixed_words(const struct value *value, uint64_t *words)
{
    const struct field_class *cls = value->cls;
    size_t count = (cls->bits + 63) / 64;
    bool low_bits_first = cls->big_endian == cls->reverse_bits;
    for (size_t i = 0; i < count; i++) {
        uint64_t below = i * 64;
        unsigned bits = (unsigned)MIN(64, cls->bits - below);
        uint64_t offset = low_bits_first ? below : cls->bits - below - bits;
        uint64_t word = bits_read(value->base, value->position + offset, bits, cls->big_endian);
        words[i] = cls->reverse_bits ? bits_reverse(word, bits) : word;
    }
    return count;
}

static size_t read_leb128_words(const struct value *value, uint64_t *words)
{
    size_t count = (size_t)(value->count * 7 + 63) / 64;
    memset(words, 0, count * sizeof *words);
    for (size_t i = 0; i < value->count; i++) {
        uint64_t group = value_bytes(value)[i] & 0x7F;
        size_t word = i * 7 / 64, shift = i * 7 % 64;
        words[word] |= group << shift;
        if (shift > 64 - 7)
            words[word + 1] |= group >> (64 - shift);
    }
    return count;
}

size_t value_raw_words(const struct value *value, struct value_words *out)
{
    return field_has_fixed_bits(value->cls) ? read_fixed_words(value, out->words)
                                            : read_leb128_words(value, out->words);
}

struct integer value_integer(const struct value *value, struct value_words *room)
{
    size_t count = value_raw_words(value, room);
    uint64_t *words = room->words;
    unsigned top_bits = (unsigned)((value_width(value) - 1) % 64) + 1;
    bool negative = count && value->cls->is_signed && words[count - 1] >> (top_bits - 1) & 1;
    if (negative) {
        words[count - 1] = (uint64_t)sign_extend(words[count - 1], top_bits);
        bool carry = true;
        for (size_t i = 0; i < count; i++) {
            words[i] = ~words[i] + carry;
            carry = carry && !words[i];
        }
    }
    return integer_from_words(words, count, negative);
}

bool value_u64(const struct value *value, uint64_t *out)
{
    if (LIKELY(field_is_narrow(value->cls))) {
        *out = field_read(value->cls, value->base, value->position);
        return !value->cls->is_signed || *out <= INT64_MAX;
    }
    struct value_words room;
    struct integer number = value_integer(value, &room);
    return integer_to_u64(&number, out);
}

bool value_i64(const struct value *value, int64_t *out)
{
    if (LIKELY(field_is_narrow(value->cls))) {
        *out = (int64_t)field_read(value->cls, value->base, value->position);
        return value->cls->is_signed || *out >= 0;
    }
    struct value_words room;
    struct integer number = value_integer(value, &room);
    return integer_to_i64(&number, out);
}

bool value_is_true(const struct value *value)
{
    uint64_t number;
    return !value_u64(value, &number) || number;
}

static bool has_bit_in(const struct integer *number, const struct range *range)
{
    uint64_t first, last, end = ((uint64_t)number->high_count + 1) * 64;
    if (!integer_to_u64(&range->low, &first))
        return false;
    if (!integer_to_u64(&range->high, &last) || last >= end)
        last = end - 1;
    for (uint64_t bit = first; bit <= last; bit = (bit | 63) + 1) {
        unsigned bits = (unsigned)(MIN(last, bit | 63) - bit) + 1;
        if (integer_word(number, (size_t)(bit / 64)) >> bit % 64 & low_mask(bits))
            return true;
    }
    return false;
}

bool value_has_label(const struct value *value, const struct integer *number, const struct mapping *mapping)
{
    if (field_is_integer(value->cls))
        return range_set_holds(&mapping->set, number);
    for (size_t i = 0; i < mapping->set.count; i++)
        if (has_bit_in(number, &mapping->set.ranges[i]))
            return true;
    return false;
}

struct float_bits value_float_bits(const struct value *value, struct value_words *room)
{
    value_raw_words(value, room);
    return (struct float_bits){ room->words, value->cls->bits, value->cls->exponent_bits };
}

double value_double(const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (field_is_binary64(cls))
        return double_from_bits(field_read(cls, value->base, value->position));
    if (field_is_binary32(cls))
        return float_from_bits(field_read(cls, value->base, value->position));
    struct value_words room;
    struct float_bits bits = value_float_bits(value, &room);
    return float_to_double(&bits);
}

size_t text_length(const uint8_t *text, size_t size, unsigned unit_bytes)
{
    if (unit_bytes == 1) {
        size_t zero = scan_zero(text, size);
        return MIN(zero, size);
    }
    size_t length = 0;
    while (size - length >= unit_bytes && memcmp(text + length, "\0\0\0", unit_bytes) != 0)
        length += unit_bytes;
    return length;
}

static void gather_characters(const struct value *value, struct buffer *out)
{
    for (uint64_t i = 0; i < value->count; i++) {
        struct value element = value_child(value, i);
        char character = (char)field_read(element.cls, element.base, element.position);
        if (!character)
            return;
        buffer_add_char(out, character);
    }
}

static void convert_to_utf8(const struct value *value, struct buffer *out)
{
    enum encoding encoding = value->cls->encoding;
    unsigned unit_bytes = encoding_unit_bytes(encoding);
    size_t size = text_length(value_bytes(value), (size_t)value->count, unit_bytes);
    bool is_cut = size < value->count && value->count - size < unit_bytes;
    bool big_endian = encoding == ENCODING_UTF16BE || encoding == ENCODING_UTF32BE;
    utf8_add_units(out, value_bytes(value), size, unit_bytes, big_endian);
    if (is_cut)
        buffer_add_text(out, UTF8_REPLACEMENT);
}

const uint8_t *value_text(const struct value *value, struct buffer *scratch, size_t *size)
{
    static const uint8_t nothing[READ_SLACK];
    if (field_is_byte_string(value->cls) && !value->children) {
        *size = text_length(value_bytes(value), (size_t)value->count, 1);
        return value_bytes(value);
    }
    scratch->size = 0;
    if (value->cls->kind == FIELD_STRING && value->children)
        message_format(scratch, value->cls->message_format, value->children,
                       value->cls->parent->member_count - 1);
    else if (value->cls->kind == FIELD_STRING)
        convert_to_utf8(value, scratch);
    else
        gather_characters(value, scratch);
    char *slack = buffer_reserve(scratch, READ_SLACK);
    *size = slack ? scratch->size : 0;
    if (slack)
        memset(slack, 0, READ_SLACK);
    return slack ? (const uint8_t *)scratch->data : nothing;
}

static NEVER_INLINE double whole_number_as_double(const struct value *value)
{
    struct value_words room;
    const struct integer whole = value_integer(value, &room);
    size_t top = whole.high_count;
    double magnitude = ldexp((double)integer_word(&whole, top), (int)(64 * top));
    if (top)
        magnitude += ldexp((double)integer_word(&whole, top - 1), (int)(64 * top - 64));
    return whole.negative ? -magnitude : magnitude;
}

bool value_as_double(const struct value *value, double *number)
{
    if (value_is_whole_number(value))
        *number = whole_number_as_double(value);
    else if (value->cls && value->cls->kind == FIELD_FLOAT)
        *number = value_double(value);
    else
        return false;
    return true;
}
