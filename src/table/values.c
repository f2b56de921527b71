/* The parts of values that several formats write alike. */
#include "table/values.h"

#include "base/number.h"

#include <math.h>

static NEVER_INLINE void add_wide_decimal(struct buffer *out, const struct value *value)
{
    struct value_words room;
    const struct integer number = value_integer(value, &room);
    integer_print(out, &number);
}

void add_decimal(struct buffer *out, const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (!field_is_narrow(cls)) {
        add_wide_decimal(out, value);
        return;
    }
    uint64_t number = field_read(cls, value->base, value->position);
    char *to = buffer_reserve(out, NUMBER_ROOM);
    if (to)
        buffer_commit(out, cls->is_signed ? put_i64(to, (int64_t)number) : put_u64(to, number));
}

void add_float_shortest(struct buffer *out, const struct value *value, const char *quote)
{
    struct value_words room;
    const struct float_bits bits = value_float_bits(value, &room);
    if (float_is_finite(&bits)) {
        float_print_shortest(out, &bits);
        return;
    }
    double number = float_to_double(&bits);
    buffer_printf(out, "%s%s%s", quote, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity", quote);
}

void add_hex_bytes(struct buffer *out, const struct value *value, const char *before_each)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = value_bytes(value);
    size_t gap = strlen(before_each);
    char *to = buffer_reserve(out, (size_t)value->count * (gap + 2));
    if (!to)
        return;
    for (size_t i = 0; i < value->count; i++) {
        for (size_t j = 0; j < gap; j++)
            *to++ = before_each[j];
        *to++ = digits[bytes[i] >> 4];
        *to++ = digits[bytes[i] & 15];
    }
    buffer_commit(out, to);
}

void add_escaped_value(const struct pen *pen, enum escaping escaping, const struct value *value)
{
    size_t size;
    const uint8_t *text = value_text(value, pen->scratch, &size);
    pen->out->exhausted |= pen->scratch->exhausted;
    escape_add(pen->out, escaping, text, size);
}
