/* Any value as text or as JSON. Templates come here for what they have no quicker way to write. */
#ifndef OUTPUT_VALUES_H
#define OUTPUT_VALUES_H

#include "decode/value.h"
#include "output/escape.h"
#include "output/style.h"
#include "table/field_columns.h"

/* Where values are written. A failed allocation sticks to `out`. */
struct pen {
    struct buffer *out;
    struct buffer *scratch;
    const struct style *style; /* JSON needs none. */
};

void text_add_value(const struct pen *pen, const struct value *value);

/* `name = `, if the style shows the names of that scope. */
void text_add_member_name(const struct pen *pen, const char *name, enum scope scope);
bool text_shows_names(const struct style *style, enum scope scope);

/* babeltrace2 hides the integers that it has turned into times, sizes and counters. */
bool text_shows(const struct field_class *cls);

void json_add_value(const struct pen *pen, const struct value *value);

/* Whether a scope is there and has a member to show. */
bool json_shows_scope(const struct field_class *root);

/* Parts that formats share. */
void add_decimal(struct buffer *out, const struct value *value);
void add_float_shortest(struct buffer *out, const struct value *value, const char *quote);
void add_hex_bytes(struct buffer *out, const struct value *value, const char *before_each);
void add_escaped_value(const struct pen *pen, enum escaping escaping, const struct value *value);

#endif
