/* A record, which is an event or the beginning of a packet, and the parameters that the traced program passes
 * for it. */
#ifndef GEN_RECORD_H
#define GEN_RECORD_H

#include "gen/generator.h"

/* What the code around a record supplies. */
enum input {
    INPUT_BUFFER,     /* The packet. */
    INPUT_AT,         /* Where an event starts. A packet's beginning starts at 0. */
    INPUT_LIMIT,      /* The position that writing must not pass; at most @MAX_BITS. */
    INPUT_TIME,       /* The clock's value. */
    INPUT_GAP,        /* That value, less the last that a reader has seen, as uint64_t. */
    INPUT_TOTAL_BITS, /* Of the packet. */
    INPUT_SEQUENCE,   /* The packet's number. */
    INPUT_COUNT,
};

struct parameter {
    const char *type, *name;
    const char *argument; /* What a call passes. */
    const struct member *member;
    struct parameter *length; /* Of a string: its length, taken once. */
    bool is_used;             /* By the function being written. */
    bool is_passed;           /* To either function. */
};

struct record {
    const struct stream_class *stream;
    const struct event_class *event; /* NULL for the beginning of a packet. */
    const char *stem;
    bool starts_on_byte; /* May be set before record_define(), if every record of the stream ends on one. */

    /* Set by record_declare(): what the traced program passes. */
    struct parameter *parameters;
    size_t parameter_count;

    /* Set by record_define(). */
    const char *measure_call, *write_call; /* Expressions. */
    bool write_may_fail;                   /* Sizes are read twice, so the result may be past the limit. */
    bool ends_on_byte;
    uint32_t alignment; /* The largest of any field. */
};

/* Works out the parameters, and defines their types. */
struct record record_declare(struct generator *g, const struct stream_class *stream,
                             const struct event_class *event);

/* The root of one of the record's scopes, or NULL. */
const struct field_class *record_scope(const struct record *record, enum scope scope);

/* Appends a comma and an item to a list in C, on a new line if the list has grown long. */
void gen_list_item(struct buffer *list, size_t *line_start, const char *item);

/* ", TYPE NAME" or ", NAME" for each parameter. */
const char *record_parameter_list(struct generator *g, const struct record *record, bool with_types);

/* What a function that makes the calls needs: declarations, and then statements that come before both. */
void record_locals(const struct record *record, struct code *out);
void record_prepare(const struct record *record, struct code *out);

#endif
