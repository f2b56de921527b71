#include "ctf/encode/datum.h"

#include "base/utf8.h"
#include "ctf/decode/value.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

runnel_datum runnel_datum_u64(uint64_t value)
{
    return (runnel_datum){ .kind = RUNNEL_DATUM_U64, .as.u64 = value };
}

runnel_datum runnel_datum_i64(int64_t value)
{
    return (runnel_datum){ .kind = RUNNEL_DATUM_I64, .as.i64 = value };
}

runnel_datum runnel_datum_double(double value)
{
    return (runnel_datum){ .kind = RUNNEL_DATUM_DOUBLE, .as.real = value };
}

runnel_datum runnel_datum_text(const char *text)
{
    return (runnel_datum){ .kind = text ? RUNNEL_DATUM_TEXT : RUNNEL_DATUM_NULL,
                           .as.text = text,
                           .size = text ? strlen(text) : 0 };
}

runnel_datum runnel_datum_bytes(const void *bytes, size_t size)
{
    return (runnel_datum){ .kind = RUNNEL_DATUM_BYTES, .as.bytes = bytes, .size = size };
}

runnel_datum runnel_datum_list(const runnel_datum *items, size_t count)
{
    return (runnel_datum){ .kind = RUNNEL_DATUM_LIST, .as.items = items, .size = count };
}

runnel_datum runnel_datum_named(const char *name, runnel_datum value)
{
    value.name = name;
    return value;
}

void report_mismatch(runnel_error *err, const struct field_class *cls, const char *wanted,
                     const runnel_datum *datum)
{
    static const char *const names[] = {
        "no value", "an integer", "an integer", "a floating point number",
        "a number", "text",       "bytes",      "a list",
    };
    bool is_spelt = datum->kind == RUNNEL_DATUM_DECIMAL || datum->kind == RUNNEL_DATUM_TEXT;
    report_field(err, RUNNEL_INVALID, cls, "takes %s, but was given %s%s%.*s%s", wanted,
                 (size_t)datum->kind < COUNT_OF(names) ? names[datum->kind] : "an unknown kind of value",
                 is_spelt ? ": \"" : "", is_spelt ? (int)MIN(datum->size, 40) : 0,
                 is_spelt && datum->size ? datum->as.text : "", is_spelt ? "\"" : "");
}

static bool has_text(const runnel_datum *datum, const char *text)
{
    return datum->kind == RUNNEL_DATUM_TEXT && datum->size == strlen(text) &&
           (!datum->size || memcmp(datum->as.text, text, datum->size) == 0);
}

static bool has_only(const char *text, size_t size, const char *allowed)
{
    for (size_t i = 0; i < size; i++)
        if (!text[i] || !strchr(allowed, text[i]))
            return false;
    return size > 0;
}

bool datum_is_integer(const runnel_datum *datum, struct arena *arena, struct integer *value,
                      runnel_error *err)
{
    if (datum->kind == RUNNEL_DATUM_U64 || datum->kind == RUNNEL_DATUM_I64) {
        *value = datum->kind == RUNNEL_DATUM_U64 ? integer_from_u64(datum->as.u64)
                                                 : integer_from_i64(datum->as.i64);
        return true;
    }
    if (datum->kind != RUNNEL_DATUM_DECIMAL || !datum->size)
        return false;
    bool negative = datum->as.text[0] == '-';
    const char *digits = datum->as.text + negative;
    return has_only(digits, datum->size - negative, "0123456789") &&
           integer_parse(digits, datum->size - negative, 10, negative, arena, value, err);
}

bool datum_to_integer(const runnel_datum *datum, const struct field_class *cls, struct arena *arena,
                      struct integer *value, runnel_error *err)
{
    if (datum_is_integer(datum, arena, value, err))
        return true;
    bool has_labels = field_is_integer(cls) && cls->mapping_count;
    for (size_t i = 0; has_labels && i < cls->mapping_count; i++) {
        if (cls->mappings[i].set.count && has_text(datum, cls->mappings[i].label)) {
            *value = cls->mappings[i].set.ranges[0].low;
            return true;
        }
    }
    for (size_t i = 0; datum->kind == RUNNEL_DATUM_LIST && cls->mapping_count && i < datum->size; i++) {
        const runnel_datum *item = &datum->as.items[i];
        if (item->name && strcmp(item->name, "value") == 0 && datum_is_integer(item, arena, value, err))
            return true;
    }
    return fail_mismatch(err, cls, has_labels ? "an integer or one of its labels" : "an integer", datum);
}

/* Going through a double would round twice on the way to 32 bits. */
static bool parse_decimal(const runnel_datum *datum, const struct field_class *cls, double *value,
                          runnel_error *err)
{
    if (!has_only(datum->as.text, datum->size, "0123456789+-.eE"))
        return fail_mismatch(err, cls, "a number", datum);
    struct buffer copy = { 0 };
    buffer_add(&copy, datum->as.text, datum->size);
    const char *text = buffer_text(&copy);
    locale_t plain = buffer_check(&copy, err) ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (plain) {
        char *end;
        *value = field_is_binary32(cls) ? strtof_l(text, &end, plain) : strtod_l(text, &end, plain);
        if (*end)
            report_mismatch(err, cls, "a number", datum);
        else if (isinf(*value))
            report_field(err, RUNNEL_INVALID, cls, "cannot hold so large a number as %.40s", text);
        freelocale(plain);
    }
    buffer_free(&copy);
    return plain ? !failed(err) : fail_memory(err);
}

static bool to_double(const runnel_datum *datum, const struct field_class *cls, double *value,
                      runnel_error *err)
{
    if (datum->kind == RUNNEL_DATUM_DECIMAL)
        return parse_decimal(datum, cls, value, err);
    if (datum->kind == RUNNEL_DATUM_DOUBLE)
        *value = datum->as.real;
    else if (datum->kind == RUNNEL_DATUM_U64 || datum->kind == RUNNEL_DATUM_I64)
        *value = datum->kind == RUNNEL_DATUM_U64 ? (double)datum->as.u64 : (double)datum->as.i64;
    else if (has_text(datum, "Infinity") || has_text(datum, "-Infinity"))
        *value = datum->as.text[0] == '-' ? -INFINITY : INFINITY;
    else if (has_text(datum, "NaN"))
        *value = NAN;
    else
        return fail_mismatch(err, cls, "a number", datum);
    return true;
}

bool datum_put_float(const runnel_datum *datum, const struct field_class *cls, const struct field_class *to,
                     struct bit_writer *out, runnel_error *err)
{
    double value = 0;
    uint64_t word;
    if (!to_double(datum, cls, &value, err))
        return false;
    memcpy(&word, &value, sizeof word);
    return put_float(out, to, &(struct float_bits){ &word, 64, 11 }, err);
}

static bool widen_text(const runnel_datum *datum, enum encoding encoding, struct buffer *out)
{
    const uint8_t *text = datum->as.bytes;
    for (size_t at = 0, size; at < datum->size; at += size) {
        size = utf8_character_size(text + at, datum->size - at);
        if (!size)
            return false;
        uint32_t code = size == 1 ? text[at] : text[at] & 0x7FU >> size;
        for (size_t i = 1; i < size; i++)
            code = code << 6 | (text[at + i] & 0x3FU);
        if (code > 0xFFFF && encoding_unit_bytes(encoding) == 2) {
            add_code_unit(out, 0xD800 | (code - 0x10000) >> 10, encoding);
            code = 0xDC00 | (code & 0x3FF);
        }
        add_code_unit(out, code, encoding);
    }
    return true;
}

static bool parse_hexadecimal(const runnel_datum *datum, struct buffer *out)
{
    for (size_t i = 0; i + 1 < datum->size; i += 2) {
        unsigned high = digit_value(datum->as.text[i]), low = digit_value(datum->as.text[i + 1]);
        if (high > 15 || low > 15)
            return false;
        buffer_add_char(out, (char)(high << 4 | low));
    }
    return datum->size % 2 == 0;
}

bool datum_to_bytes(const runnel_datum *datum, const struct field_class *cls, struct buffer *scratch,
                    runnel_datum *bytes, runnel_error *err)
{
    bool is_blob = cls->kind == FIELD_BLOB;
    *bytes = *datum;
    scratch->size = 0;
    scratch->exhausted = false;
    if (is_blob && datum->kind == RUNNEL_DATUM_BYTES)
        return true;
    if (datum->kind != RUNNEL_DATUM_TEXT || (is_blob && !parse_hexadecimal(datum, scratch)))
        return fail_mismatch(err, cls, is_blob ? "bytes, or pairs of hexadecimal digits" : "text", datum);
    if (!is_blob && datum->size && memchr(datum->as.text, 0, datum->size))
        return fail_field(err, RUNNEL_INVALID, cls, "cannot hold a null character, which would end the text");
    if (!is_blob && encoding_unit_bytes(cls->encoding) == 1)
        return true;
    if (!is_blob && !widen_text(datum, cls->encoding, scratch))
        return fail_field(err, RUNNEL_INVALID, cls, "was given text that is not valid UTF-8");
    *bytes = runnel_datum_bytes(scratch->data, scratch->size);
    return buffer_check(scratch, err);
}
