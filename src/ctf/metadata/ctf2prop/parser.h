/* What the files that read CTF2-PROP-1.0 share. */
#ifndef CTF_METADATA_CTF2PROP_PARSER_H
#define CTF_METADATA_CTF2PROP_PARSER_H

#include "ctf/metadata/ctf2prop/words.h"

enum byte_order { ORDER_DEFAULT, ORDER_LITTLE, ORDER_BIG };

struct prop_parser {
    struct json_reader reader;
    enum byte_order default_order;
    bool has_trace_class;
    const struct clock_class *trace_clock; /* Of the trace class's first clock tag. */
    const struct json *unsized_array; /* It has no length, and waits for the `uuid` tag to give it one. */
};

static inline struct prop_parser *prop_parser_of(struct json_reader *r)
{
    return (struct prop_parser *)r;
}

/* The scopes that one fragment declares, and the clock that times their stream. */
struct scopes {
    struct field_class *roots[SCOPE_COUNT];
    enum scope first, last;
    const struct clock_class *clock;
};

/* types.c */
prop_reader prop_read_type;       /* struct field_class * */
prop_reader prop_read_scope;      /* struct field_class *: a structure, or NULL */
prop_reader prop_read_byte_order; /* enum byte_order */
bool prop_read_path(struct json_reader *r, struct json *value, struct location *location);

/* Takes out the user attributes, which are NULL if absent. */
bool prop_take_attributes(struct json_reader *r, struct json *object, struct json **attributes);

/* tags.c */

/* Replaces the roots by ones whose tagged fields have roles. If `scopes->clock` is NULL, sets it to that of
 * the first clock tag on the event header, or else of the first of all. */
bool prop_apply_tags(struct json_reader *r, struct json *fragment, struct scopes *scopes);

#endif
