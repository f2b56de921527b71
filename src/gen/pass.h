/* One pass over a record's fields, which writes the body of its measuring or its writing function.
 *
 * The generated code has a variable `at`, but most positions are known here, as `at` plus a constant. So a
 * run of fixed-size fields becomes plain stores at constant offsets, and aligning usually costs nothing. */
#ifndef GEN_PASS_H
#define GEN_PASS_H

#include "gen/record.h"

struct write_position {
    uint64_t offset;  /* The position is `at` plus this. */
    uint32_t known;   /* A power of two that divides `at`. */
    bool has_pointer; /* `p` points to the byte at `at`. */
    unsigned orders;  /* Those that the field before may have had: order_flag() of each. */
};

static inline unsigned order_flag(const struct field_class *cls)
{
    return 1U << cls->big_endian;
}

/* A C expression for a field. */
struct gen_value {
    const char *text; /* NULL where the caller supplies nothing. */
    struct parameter *root;
    bool is_indirect; /* Read through a pointer, so it may change between two reads. */
    bool is_pointer;  /* To the structure or union. */
};

struct gen_pass {
    struct generator *g;
    struct record *record;
    struct parameter *inputs;
    bool is_writing;
    bool is_checked; /* Each store is first compared with the limit. */

    struct write_position cursor;
    struct code locals, body;
    struct code run; /* Stores that are not yet in the body. */
    uint64_t fixed_bits;
    unsigned loop_depth, loop_counters;
    bool has_pointer_local, has_length_local;

    struct map targets;                 /* The value of each length and selector, by field index. */
    const struct member *header_option; /* The form of the event header that is being written. */
};

#endif
