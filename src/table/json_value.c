/* Values as JSON. */
#include "table/values.h"

bool json_shows_scope(const struct field_class *root)
{
    for (size_t i = 0; root && i < root->member_count; i++)
        if (member_is_shown(&root->members[i]))
            return true;
    return false;
}

static void add_integer(const struct pen *pen, const struct value *value)
{
    int64_t narrow;
    bool is_quoted = pen->quotes_wide_integers && !value_i64(value, &narrow);
    buffer_add(pen->out, "\"", is_quoted);
    add_decimal(pen->out, value);
    buffer_add(pen->out, "\"", is_quoted);
}

static NEVER_INLINE void add_labelled(const struct pen *pen, const struct value *value)
{
    struct buffer *out = pen->out;
    struct value_words room;
    const struct integer number = value_integer(value, &room);
    const char *separator = "";
    buffer_add_text(out, "{\"value\":");
    add_integer(pen, value);
    buffer_add_text(out, ",\"labels\":[");
    for (size_t i = 0; i < value->cls->mapping_count; i++) {
        if (!value_has_label(value, &number, &value->cls->mappings[i]))
            continue;
        buffer_add_text(out, separator);
        json_add_string(out, value->cls->mappings[i].label);
        separator = ",";
    }
    buffer_add_text(out, "]}");
}

static void add_members(const struct pen *pen, const struct value *value)
{
    const char *separator = "";
    buffer_add_char(pen->out, '{');
    for (size_t i = 0; i < value->count; i++) {
        const struct member *member = &value->cls->members[i];
        if (!member_is_shown(member))
            continue;
        const struct value child = value_child(value, i);
        buffer_add_text(pen->out, separator);
        json_add_string(pen->out, member->name);
        buffer_add_char(pen->out, ':');
        json_add_value(pen, &child);
        separator = ",";
    }
    buffer_add_char(pen->out, '}');
}

static void add_elements(const struct pen *pen, const struct value *value)
{
    buffer_add_char(pen->out, '[');
    for (uint64_t i = 0; i < value->count && !pen->out->exhausted; i++) {
        const struct value element = value_child(value, i);
        if (i)
            buffer_add_char(pen->out, ',');
        json_add_value(pen, &element);
    }
    buffer_add_char(pen->out, ']');
}

static void add_quoted(const struct pen *pen, const struct value *value)
{
    buffer_add_char(pen->out, '"');
    if (value->cls->kind == FIELD_BLOB)
        add_hex_bytes(pen->out, value, "");
    else
        add_escaped_value(pen, ESCAPE_JSON, value);
    buffer_add_char(pen->out, '"');
}

void json_add_value(const struct pen *pen, const struct value *value)
{
    const struct field_class *cls = value->cls;
    bool holds_one = cls->kind == FIELD_VARIANT || cls->kind == FIELD_OPTIONAL;
    if (cls->kind == FIELD_NULL || (holds_one && !value->count)) {
        buffer_add_text(pen->out, "null");
    } else if (holds_one) {
        const struct value held = value_child(value, 0);
        json_add_value(pen, &held);
    } else if (field_is_text(cls) || cls->kind == FIELD_BLOB) {
        add_quoted(pen, value);
    } else if (cls->kind == FIELD_ARRAY) {
        add_elements(pen, value);
    } else if (cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION) {
        add_members(pen, value);
    } else if (cls->kind == FIELD_FLOAT) {
        add_float_shortest(pen->out, value, "\"");
    } else if (field_is_boolean(cls)) {
        buffer_add_text(pen->out, value_is_true(value) ? "true" : "false");
    } else {
        (cls->mapping_count ? add_labelled : add_integer)(pen, value);
    }
}
