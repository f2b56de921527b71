/* What the parts of the generator share. A failure sticks in `err`, and calls after it are harmless. */
#ifndef GEN_GENERATOR_H
#define GEN_GENERATOR_H

#include "gen/code.h"
#include "gen/gen.h"

/* The groups of inline functions that generated code may call. Only those asked for are written. */
enum helper {
    HELPER_ALIGN = 1 << 0,
    HELPER_SKIP = 1 << 1,
    HELPER_WORDS = 1 << 2,
    HELPER_BITS = 1 << 3,
    HELPER_REVERSE = 1 << 4,
    HELPER_REALS = 1 << 5,
    HELPER_BYTES = 1 << 6,
    HELPER_STRINGS = 1 << 7,
    HELPER_ARRAYS = 1 << 8,
    HELPER_LEB128 = 1 << 9,
};

/* Positions are 32-bit counts of bits. With packets and the fixed part of a record bounded so, a position
 * cannot wrap, and helpers.c says the same to the generated code. */
enum { MAX_PACKET_BITS = 1 << 30, MAX_FIXED_BITS = 1 << 29 };

struct generator {
    const struct model *model;
    const struct tracer_options *options;
    runnel_error *err;
    struct arena arena;
    const char *prefix, *file_prefix;

    const char **stream_names; /* Identifiers, by index in the model. */
    const char **event_names;
    struct map clock_names; /* By id; only of the clocks that streams use. */

    struct map tags;       /* The structure and union tags that are taken. */
    struct map type_names; /* By the address of a field class. */
    struct code types;     /* Their definitions. */
    unsigned helpers;
    const char *subject; /* For messages: the event or the stream that is being worked on. */
};

/* Text that lasts as long as the generator; "" after a failure. The second frees the buffer. */
const char *gen_printf(struct generator *g, const char *format, ...) PRINTF_LIKE(2);
const char *gen_take_text(struct generator *g, struct buffer *buffer);

/* Fails with "cannot generate a tracer for FIELD of SUBJECT: WHY". */
void gen_refuse(struct generator *g, const struct field_class *cls, const char *why);

/* names.c */

/* Gives an identifier to each stream class, event class and clock. */
bool gen_name_classes(struct generator *g);

/* `name` with only an identifier's characters, and a number after it if `taken` already has it. */
const char *gen_unique_name(struct generator *g, struct map *taken, const char *name);

/* The same for a name that is used with no prefix, and so must not be a keyword. */
const char *gen_member_name(struct generator *g, struct map *taken, const char *name);

const char *gen_clock_type(const struct generator *g, const struct clock_class *clock);

/* An event's log level, within what a C89 constant can say. */
int32_t gen_log_level(const struct event_class *event);

/* types.c */

/* Whether the tracer itself supplies the field, by its role. */
bool field_is_automatic(const struct field_class *cls);

/* The variant by which an event header has a short and a long form, or NULL. `header` may be NULL. */
const struct field_class *header_variant(const struct field_class *header);

/* Whether the caller supplies anything for the member. */
bool member_has_value(const struct field_class *parent, const struct member *member);

/* Whether the field is a length or a selector. */
bool field_decides_size(const struct field_class *cls);

/* Whether the C type is a structure or a union, which a parameter points to. */
bool field_is_aggregate(const struct field_class *cls);

/* The C type of a field's value. Structures and unions are defined in `g->types`, with tags from `stem`. */
const char *gen_type(struct generator *g, const struct field_class *cls, const char *stem);

/* The bits of the C type of a number. */
unsigned gen_type_bits(const struct field_class *cls);

/* The name in C of a member of a structure or union that gen_type() has defined. */
const char *gen_member(const struct generator *g, const struct member *member);

/* "TYPE NAME", with no space after a star. */
const char *gen_declare(struct generator *g, const char *type, const char *name);

/* helpers.c */

/* The header of inline functions. Call it last. */
void gen_helpers(struct generator *g, struct code *out);

#endif
