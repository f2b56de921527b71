/* What the parts of the generator share. The first failure stays in `err`, and calls after it do no harm. */
#ifndef GEN_GENERATOR_H
#define GEN_GENERATOR_H

#include "ctf/metadata/barectf/barectf.h"
#include "gen/code.h"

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

#endif
