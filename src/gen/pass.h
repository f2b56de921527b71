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

/* cursor.c */

const char *pass_use(struct gen_value value);
struct gen_value pass_input(struct gen_pass *pass, enum input input);

/* A number as C89 can spell it. */
const char *gen_number(struct generator *g, uint64_t value);

void cursor_skip(struct gen_pass *pass, uint64_t bits);
void cursor_align(struct gen_pass *pass, uint32_t alignment);

/* Moves pending stores to the body, which must happen before anything else is added to it. */
void packet_cursor_drain(struct gen_pass *pass);

/* Also makes `at` the position. */
void cursor_settle(struct gen_pass *pass);

/* Records that the generated code has added some multiple of `step` to a settled `at`. */
void cursor_moved(struct gen_pass *pass, uint64_t step);

/* The largest power of two known to divide the position. */
uint32_t cursor_alignment(const struct write_position *cursor);

/* Drains, and gives the position as an expression. */
const char *cursor_end(struct gen_pass *pass);

/* The address of the position, which must be on a byte, for a statement to be added to `run`. */
const char *cursor_address(struct gen_pass *pass);

/* Writes a fixed-length field, given as an integer expression, and moves past it. */
void cursor_put(struct gen_pass *pass, const struct field_class *cls, const char *value);

/* A statement that writes such a field at a constant position of `buf`, and touches nothing else. */
const char *gen_put_at(struct generator *g, const struct field_class *cls, uint64_t at, const char *value);

/* fields.c */

void pass_field(struct gen_pass *pass, const struct field_class *cls, struct gen_value value);

/* Comes before each member of a structure, and skips to the unit that a GNU C bit field starts in. `used` is
 * how much of the structure has been passed, from 0; FIELD_SIZE_VARIES once that is unknown. */
void pass_place(struct gen_pass *pass, const struct field_class *cls, uint64_t *used);

/* A member of a structure or a union in C. */
struct gen_value value_member(struct generator *g, struct gen_value whole, const char *name);

/* The value of the length or selector of `cls`, and its class in `target`. */
const char *pass_located(struct gen_pass *pass, const struct field_class *cls,
                         const struct field_class **target);

/* A test of whether an integer field's value is in a set. */
const char *gen_in_ranges(struct generator *g, const struct field_class *cls, const char *value,
                          const struct range_set *set);

/* Ends one of several branches that started at the same cursor, and keeps the least that all of them know
 * in `joined`, which starts as NO_BRANCH. */
#define NO_BRANCH ((struct write_position){ .known = MAX_PACKET_BITS })
void pass_end_branch(struct gen_pass *pass, struct write_position *joined);
void pass_join(struct gen_pass *pass, struct write_position joined);

/* sequences.c: strings, BLOBs and arrays. */

void pass_bytes(struct gen_pass *pass, const struct field_class *cls, struct gen_value value);
void pass_array(struct gen_pass *pass, const struct field_class *cls, struct gen_value value);

/* roles.c */

/* What the tracer puts in an automatic integer; no text if sealing writes it. */
struct gen_value pass_role_value(struct gen_pass *pass, const struct field_class *cls);

/* Writes a UUID if the field is one. */
bool pass_uuid(struct gen_pass *pass, const struct field_class *cls);

/* Writes an event header, in its short form where that will do. */
void pass_event_header(struct gen_pass *pass, const struct field_class *header);

/* record.c */

void pass_scope(struct gen_pass *pass, const struct field_class *root);

#endif
