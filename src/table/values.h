/* Any value as JSON, and the parts that other formats share with that. */
#ifndef TABLE_VALUES_H
#define TABLE_VALUES_H

#include "base/escape.h"
#include "ctf/decode/value.h"
#include "table/field_columns.h"

struct style;

/* Where values are written. A failed allocation sticks to `out`. */
struct pen {
    struct buffer *out;
    struct buffer *scratch;
    const struct style *style; /* JSON needs none. */
    bool quotes_wide_integers; /* In JSON: those that do not fit in 64 signed bits. */
};

void json_add_value(const struct pen *pen, const struct value *value);

/* Whether a scope is there and has a member to show. */
bool json_shows_scope(const struct field_class *root);

/* Parts that formats share. */
void add_decimal(struct buffer *out, const struct value *value);
void add_float_shortest(struct buffer *out, const struct value *value, const char *quote);
void add_hex_bytes(struct buffer *out, const struct value *value, const char *before_each);
void add_escaped_value(const struct pen *pen, enum escaping escaping, const struct value *value);

#endif
