/* Values as babeltrace2 prints them. */
#include "output/text/text_value.h"

#include "base/number.h"

static void add_coloured(const struct pen *pen, const char *colour, const char *text)
{
    buffer_add_text(pen->out, colour);
    buffer_add_text(pen->out, text);
    buffer_add_text(pen->out, pen->style->colours.reset);
}

bool text_shows_names(const struct style *style, enum scope scope)
{
    return style->names & (scope == SCOPE_PAYLOAD ? NAMES_PAYLOAD : NAMES_CONTEXT);
}

void text_add_member_name(const struct pen *pen, const char *name, enum scope scope)
{
    if (!text_shows_names(pen->style, scope))
        return;
    buffer_add_text(pen->out, pen->style->colours.field_name);
    style_add_unquoted(pen->style, pen->out, name);
    buffer_add_text(pen->out, pen->style->colours.reset);
    buffer_add_text(pen->out, " = ");
}

bool text_shows(const struct field_class *cls)
{
    if (field_is_integer(cls))
        return cls->is_target || !(cls->roles || cls->clock);
    if (cls->roles && cls->scope < SCOPE_EVENT_HEADER)
        return false;
    for (size_t i = 0; i < cls->member_count; i++)
        if (text_shows(cls->members[i].cls))
            return true;
    return !cls->member_count;
}

/* The bits of a number in two's complement, with `digit_bits` to a digit. */
static NEVER_INLINE void add_digits(struct buffer *out, const struct value *value, unsigned digit_bits)
{
    struct value_words raw;
    size_t count = value_raw_words(value, &raw);
    uint64_t own = value_width(value);
    bool is_negative = value->cls->is_signed && own && raw.words[(own - 1) / 64] >> (own - 1) % 64 & 1;
    uint64_t width = field_has_fixed_bits(value->cls) ? own : MAX(own, 64);
    uint64_t end = width == 64 ? width : (width + digit_bits - 1) / digit_bits * digit_bits;
    bool has_digit = digit_bits == 1;
    for (uint64_t digit = (width + digit_bits - 1) / digit_bits; digit--;) {
        unsigned number = 0;
        for (uint64_t bit = MIN((digit + 1) * digit_bits, end); bit-- > digit * digit_bits;)
            number = 2 * number + (bit < own && bit / 64 < count ? (raw.words[bit / 64] >> bit % 64 & 1) != 0
                                                                 : is_negative);
        has_digit |= number || !digit;
        if (has_digit)
            buffer_add_char(out, "0123456789ABCDEF"[number]);
    }
}

static void add_hex(struct buffer *out, const struct value *value)
{
    const struct field_class *cls = value->cls;
    buffer_add_text(out, "0x");
    char *to = buffer_reserve(out, NUMBER_ROOM);
    if (to && field_is_narrow(cls))
        buffer_commit(out, put_hex(to, field_read(cls, value->base, value->position) &
                                           low_mask((cls->bits + 3) & ~3U)));
    else
        add_digits(out, value, 4);
}

static void add_number(const struct pen *pen, const struct value *value)
{
    const struct field_class *cls = value->cls;
    buffer_add_text(pen->out, pen->style->colours.bold);
    if (field_is_boolean(cls)) {
        buffer_add_text(pen->out, value_is_true(value) ? "true" : "false");
    } else if (cls->base == 16 || !field_is_integer(cls)) {
        add_hex(pen->out, value);
    } else if (cls->base == 2 || cls->base == 8) {
        buffer_add_text(pen->out, cls->base == 2 ? "0b" : "0");
        add_digits(pen->out, value, cls->base == 2 ? 1 : 3);
    } else {
        add_decimal(pen->out, value);
    }
    buffer_add_text(pen->out, pen->style->colours.reset);
}

static NEVER_INLINE void add_float(const struct pen *pen, const struct value *value)
{
    struct value_words room;
    const struct float_bits bits = value_float_bits(value, &room);
    buffer_add_text(pen->out, pen->style->colours.bold);
    float_print_general(pen->out, &bits);
    buffer_add_text(pen->out, pen->style->colours.reset);
}

static void add_label(const struct pen *pen, const char *separator, const char *label)
{
    buffer_add_text(pen->out, separator);
    buffer_add_text(pen->out, pen->style->colours.bold);
    buffer_add_char(pen->out, '"');
    escape_add_text(pen->out, ESCAPE_TEXT, label);
    buffer_add_char(pen->out, '"');
    buffer_add_text(pen->out, pen->style->colours.reset);
}

static NEVER_INLINE void add_enumeration(const struct pen *pen, const struct value *value)
{
    struct value_words room;
    const struct integer number = value_integer(value, &room);
    bool has_label = false;
    buffer_add_text(pen->out, "( ");
    for (size_t i = 0; i < value->cls->mapping_count; i++) {
        if (!value_has_label(value, &number, &value->cls->mappings[i]))
            continue;
        add_label(pen, has_label ? ", " : "", value->cls->mappings[i].label);
        has_label = true;
    }
    if (!has_label)
        add_coloured(pen, pen->style->colours.unknown, "<unknown>");
    buffer_add_text(pen->out, " : container = ");
    add_number(pen, value);
    buffer_add_text(pen->out, " )");
}

/* The set flag that comes next in alphabetical order; NULL after the last. */
static const char *next_flag(const struct value *value, const struct integer *number, const char *after)
{
    const char *next = NULL;
    for (size_t i = 0; i < value->cls->mapping_count; i++) {
        const struct mapping *flag = &value->cls->mappings[i];
        if ((!after || strcmp(flag->label, after) > 0) && (!next || strcmp(flag->label, next) < 0) &&
            value_has_label(value, number, flag))
            next = flag->label;
    }
    return next;
}

static NEVER_INLINE void add_bit_map(const struct pen *pen, const struct value *value)
{
    struct value_words room;
    const struct integer number = value_integer(value, &room);
    const char *last = NULL;
    add_number(pen, value);
    for (const char *flag; (flag = next_flag(value, &number, last)) != NULL; last = flag)
        add_label(pen, last ? ", " : " { ", flag);
    if (last)
        buffer_add_text(pen->out, " }");
}

static void add_string(const struct pen *pen, const struct value *value)
{
    buffer_add_text(pen->out, pen->style->colours.bold);
    buffer_add_char(pen->out, '"');
    add_escaped_value(pen, ESCAPE_TEXT, value);
    buffer_add_char(pen->out, '"');
    buffer_add_text(pen->out, pen->style->colours.reset);
}

static void add_members(const struct pen *pen, const struct value *value)
{
    const char *separator = " ";
    buffer_add_char(pen->out, '{');
    for (size_t i = 0; i < value->count; i++) {
        const struct member *member = &value->cls->members[i];
        if (!member->name || !text_shows(member->cls))
            continue;
        const struct value child = value_child(value, i);
        buffer_add_text(pen->out, separator);
        text_add_member_name(pen, member->name, value->cls->scope);
        text_add_value(pen, &child);
        separator = ", ";
    }
    buffer_add_text(pen->out, " }");
}

static void add_elements(const struct pen *pen, const struct value *value)
{
    bool has_indexes = text_shows_names(pen->style, value->cls->scope);
    buffer_add_char(pen->out, '[');
    for (uint64_t i = 0; i < value->count; i++) {
        char *to = buffer_reserve(pen->out, 2 * (size_t)NUMBER_ROOM);
        if (!to)
            return;
        to = stpcpy(to, i ? ", " : " ");
        buffer_commit(pen->out, has_indexes ? stpcpy(put_u64(stpcpy(to, "["), i), "] = ") : to);
        const struct value element = value_child(value, i);
        text_add_value(pen, &element);
    }
    buffer_add_text(pen->out, " ]");
}

static void add_braced(const struct pen *pen, const struct value *value)
{
    if (value->cls->kind == FIELD_BLOB) {
        buffer_add_char(pen->out, '{');
        add_hex_bytes(pen->out, value, " ");
    } else {
        buffer_add_text(pen->out, "{ ");
        const struct value held = value_child(value, 0);
        text_add_value(pen, &held);
    }
    buffer_add_text(pen->out, " }");
}

void text_add_value(const struct pen *pen, const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (cls->kind == FIELD_NULL || (cls->kind == FIELD_OPTIONAL && !value->count))
        buffer_add_text(pen->out, "<none>");
    else if (cls->kind == FIELD_VARIANT || cls->kind == FIELD_OPTIONAL || cls->kind == FIELD_BLOB)
        add_braced(pen, value);
    else if (cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION)
        add_members(pen, value);
    else if (cls->kind == FIELD_ARRAY)
        add_elements(pen, value);
    else if (cls->kind == FIELD_STRING)
        add_string(pen, value);
    else if (cls->kind == FIELD_FLOAT)
        add_float(pen, value);
    else if (cls->mapping_count)
        (field_is_integer(cls) ? add_enumeration : add_bit_map)(pen, value);
    else
        add_number(pen, value);
}
