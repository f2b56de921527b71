/* One pass over a record's fields, which writes the body of its measuring or its writing function.
 *
 * The generated code has a variable `at`, but most positions are known here, as `at` plus a constant. So a
 * run of fixed-size fields becomes plain stores at constant offsets, and aligning usually costs nothing. */
#ifndef GEN_PASS_H
#define GEN_PASS_H

#include "gen/record.h"

struct cursor {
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
struct value {
    const char *text; /* NULL where the caller supplies nothing. */
    struct parameter *root;
    bool is_indirect; /* Read through a pointer, so it may change between two reads. */
    bool is_pointer;  /* To the structure or union. */
};

struct pass {
    struct generator *g;
    struct record *record;
    struct parameter *inputs;
    bool is_writing;
    bool is_checked; /* Each store is first compared with the limit. */

    struct cursor cursor;
    struct code locals, body;
    struct code run; /* Stores that are not yet in the body. */
    uint64_t fixed_bits;
    unsigned loop_depth, loop_counters;
    bool has_pointer_local, has_length_local;

    struct map targets;                 /* The value of each length and selector, by field index. */
    const struct member *header_option; /* The form of the event header that is being written. */
};

/* cursor.c */

const char *pass_use(struct value value);
struct value pass_input(struct pass *pass, enum input input);

/* A number as C89 can spell it. */
const char *gen_number(struct generator *g, uint64_t value);

void cursor_skip(struct pass *pass, uint64_t bits);
void cursor_align(struct pass *pass, uint32_t alignment);

/* Moves pending stores to the body, which must happen before anything else is added to it. */
void cursor_drain(struct pass *pass);

/* Also makes `at` the position. */
void cursor_settle(struct pass *pass);

/* Records that the generated code has added some multiple of `step` to a settled `at`. */
void cursor_moved(struct pass *pass, uint64_t step);

/* The largest power of two known to divide the position. */
uint32_t cursor_alignment(const struct cursor *cursor);

/* Drains, and gives the position as an expression. */
const char *cursor_end(struct pass *pass);

/* The address of the position, which must be on a byte, for a statement to be added to `run`. */
const char *cursor_address(struct pass *pass);

/* Writes a fixed-length field, given as an integer expression, and moves past it. */
void cursor_put(struct pass *pass, const struct field_class *cls, const char *value);

/* A statement that writes such a field at a constant position of `buf`, and touches nothing else. */
const char *gen_put_at(struct generator *g, const struct field_class *cls, uint64_t at, const char *value);

/* fields.c */

void pass_field(struct pass *pass, const struct field_class *cls, struct value value);

/* Comes before each member of a structure, and skips to the unit that a GNU C bit field starts in. `used` is
 * how much of the structure has been passed, from 0; FIELD_SIZE_VARIES once that is unknown. */
void pass_place(struct pass *pass, const struct field_class *cls, uint64_t *used);

/* A member of a structure or a union in C. */
struct value value_member(struct generator *g, struct value whole, const char *name);

/* The value of the length or selector of `cls`, and its class in `target`. */
const char *pass_located(struct pass *pass, const struct field_class *cls, const struct field_class **target);

/* A test of whether an integer field's value is in a set. */
const char *gen_in_ranges(struct generator *g, const struct field_class *cls, const char *value,
                          const struct range_set *set);

/* Ends one of several branches that started at the same cursor, and keeps the least that all of them know
 * in `joined`, which starts as NO_BRANCH. */
#define NO_BRANCH ((struct cursor){ .known = MAX_PACKET_BITS })
void pass_end_branch(struct pass *pass, struct cursor *joined);
void pass_join(struct pass *pass, struct cursor joined);

/* sequences.c: strings, BLOBs and arrays. */

void pass_bytes(struct pass *pass, const struct field_class *cls, struct value value);
void pass_array(struct pass *pass, const struct field_class *cls, struct value value);

/* roles.c */

/* What the tracer puts in an automatic integer; no text if sealing writes it. */
struct value pass_role_value(struct pass *pass, const struct field_class *cls);

/* Writes a UUID if the field is one. */
bool pass_uuid(struct pass *pass, const struct field_class *cls);

/* Writes an event header, in its short form where that will do. */
void pass_event_header(struct pass *pass, const struct field_class *header);

/* record.c */

void pass_scope(struct pass *pass, const struct field_class *root);

#endif
