#include "ctf/encode/put.h"

#include "ctf/decode/value.h"

#include <inttypes.h>

enum { BLANK_LEB128_BYTES = 10 };

void report_field(runnel_error *err, runnel_code code, const struct field_class *cls, const char *format, ...)
{
    struct buffer path = { 0 }, text = { 0 };
    field_print_path(&path, cls);
    buffer_printf(&text, cls->parent ? "the %s field \"%.100s\" " : "the %s %s", scope_name(cls->scope),
                  buffer_text(&path));
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    const char *message = buffer_text(&text);
    if (buffer_check(&path, err) && buffer_check(&text, err))
        error_set(err, code, "%s", message);
    buffer_free(&path);
    buffer_free(&text);
}

bool put_words(struct bit_writer *out, const struct field_class *to, const uint64_t *words, runnel_error *err)
{
    if (!bits_align(out, to->alignment, err) || !bits_reserve(out, to->bits, err))
        return false;
    size_t count = (to->bits + 63) / 64;
    bool low_bits_first = to->big_endian == to->reverse_bits;
    for (size_t i = 0; i < count; i++) {
        size_t index = low_bits_first ? i : count - 1 - i;
        unsigned bits = (unsigned)MIN(64, to->bits - index * 64);
        uint64_t word = to->reverse_bits ? bits_reverse(words[index], bits) : words[index] & low_mask(bits);
        bits_put(out, word, bits, to->big_endian);
    }
    return true;
}

static void twos_complement(const struct integer *value, uint64_t *words, size_t count)
{
    bool carry = true;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = integer_word(value, i);
        words[i] = value->negative ? ~word + carry : word;
        carry = carry && !word;
    }
}

static void store_leb128(uint8_t *to, size_t size, const struct integer *value)
{
    struct value_words room;
    twos_complement(value, room.words, size * 7 / 64 + 2);
    for (size_t i = 0; i < size; i++) {
        size_t word = i * 7 / 64, shift = i * 7 % 64;
        uint64_t group = room.words[word] >> shift | room.words[word + 1] << 1 << (63 - shift);
        to[i] = (uint8_t)((group & 0x7F) | (i + 1 < size ? 0x80 : 0));
    }
}

static bool put_leb128(struct bit_writer *out, const struct integer *value, size_t size, runnel_error *err)
{
    if (!put_bytes(out, NULL, 0, size, err))
        return false;
    store_leb128(out->packet + out->position / 8 - size, size, value);
    return true;
}

bool check_integer_fits(const struct field_class *to, const struct integer *value, runnel_error *err)
{
    uint32_t bits = field_is_leb128(to) ? LIMIT_FIELD_BITS / 7 * 7 : to->bits;
    if (integer_fits(value, bits, to->is_signed))
        return true;
    struct buffer digits = { 0 };
    integer_print(&digits, value);
    const char *text = buffer_text(&digits);
    if (buffer_check(&digits, err))
        report_field(err, RUNNEL_INVALID, to, "cannot hold %.40s%s: it is %s, of %s%" PRIu32 " bit%s", text,
                     digits.size > 40 ? "..." : "", to->is_signed ? "signed" : "unsigned",
                     field_is_leb128(to) ? "at most " : "", bits, bits == 1 ? "" : "s");
    buffer_free(&digits);
    return false;
}

static NEVER_INLINE bool put_wide_integer(struct bit_writer *out, const struct field_class *to,
                                          const struct integer *value, runnel_error *err)
{
    struct value_words room;
    twos_complement(value, room.words, (to->bits + 63) / 64);
    return put_words(out, to, room.words, err);
}

bool put_integer(struct bit_writer *out, const struct field_class *to, const struct integer *value,
                 runnel_error *err)
{
    if (!check_integer_fits(to, value, err))
        return false;
    if (field_is_leb128(to)) {
        size_t size = (size_t)value->high_count * 9 + 1;
        while (!integer_fits(value, size * 7, to->is_signed))
            size++;
        return put_leb128(out, value, size, err);
    }
    return to->bits <= 64 ? put_low_bits(out, to, value->negative ? 0 - value->low : value->low, err)
                          : put_wide_integer(out, to, value, err);
}

bool put_blank(struct bit_writer *out, const struct field_class *to, uint64_t *position, runnel_error *err)
{
    const struct integer zero = { 0 };
    *position = align_up(out->position, to->alignment);
    return field_is_leb128(to) ? put_leb128(out, &zero, BLANK_LEB128_BYTES, err)
                               : put_integer(out, to, &zero, err);
}

bool fill_blank(struct bit_writer *out, const struct field_class *to, uint64_t position,
                const struct integer *value, runnel_error *err)
{
    if (!check_integer_fits(to, value, err))
        return false;
    if (field_is_leb128(to)) {
        store_leb128(out->packet + position / 8, BLANK_LEB128_BYTES, value);
        return true;
    }
    uint64_t word = value->negative ? 0 - value->low : value->low;
    for (uint32_t below = 0; below < to->bits; below += 64, word = value->negative ? UINT64_MAX : 0) {
        unsigned bits = MIN(64, to->bits - below);
        uint32_t offset = to->big_endian == to->reverse_bits ? below : to->bits - below - bits;
        bits_patch(out->packet, position + offset, to->reverse_bits ? bits_reverse(word, bits) : word, bits,
                   to->big_endian);
    }
    return true;
}

bool put_float(struct bit_writer *out, const struct field_class *to, const struct float_bits *value,
               runnel_error *err)
{
    if (value->bits == to->bits && value->exponent_bits == to->exponent_bits)
        return put_words(out, to, value->words, err);
    uint64_t words[(1 + FLOAT_MAX_EXPONENT_BITS + FLOAT_MAX_FRACTION_BITS + 63) / 64];
    if (!float_convert(value, to->bits, to->exponent_bits, words) && float_is_finite(value) &&
        !float_is_finite(&(struct float_bits){ words, to->bits, to->exponent_bits }))
        return fail_field(err, RUNNEL_INVALID, to, "cannot hold so large a number in its %" PRIu32 " bits",
                          to->bits);
    return put_words(out, to, words, err);
}

bool put_bytes(struct bit_writer *out, const void *data, size_t size, uint64_t total, runnel_error *err)
{
    if (!bits_align(out, 8, err) || !bits_reserve(out, multiply_saturating(total, 8), err))
        return false;
    bits_put_bytes(out, data, size);
    return size == total || bits_pad(out, (total - size) * 8, err);
}

void add_code_unit(struct buffer *out, uint32_t unit, enum encoding encoding)
{
    unsigned size = encoding_unit_bytes(encoding);
    bool big_endian = encoding == ENCODING_UTF16BE || encoding == ENCODING_UTF32BE;
    for (unsigned i = 0; i < size; i++)
        buffer_add_char(out, (char)(unit >> 8 * (big_endian ? size - 1 - i : i)));
}

static bool put_key(struct bit_writer *out, const struct field_class *key, uint64_t value, runnel_error *err)
{
    struct integer number = integer_from_u64(value);
    return !key || put_integer(out, key, &number, err);
}

bool put_additions(struct bit_writer *out, const struct placement *placement, uint64_t key, runnel_error *err)
{
    return (!placement->wrapper || bits_align(out, placement->wrapper->alignment, err)) &&
           put_key(out, placement->key, key, err) && put_key(out, placement->presence, 1, err);
}

bool put_absence(struct bit_writer *out, const struct placement *placement, runnel_error *err)
{
    return put_key(out, placement->key, 0, err) && put_key(out, placement->presence, 0, err);
}
