/* Tracking the position, and writing fixed-length fields at it. */
#ifndef GEN_CURSOR_H
#define GEN_CURSOR_H

#include "gen/pass.h"

const char *pass_use(struct gen_value value);
struct gen_value pass_input(struct gen_pass *pass, enum input input);

/* A number as C89 can spell it. */
const char *gen_number(struct generator *g, uint64_t value);

void cursor_skip(struct gen_pass *pass, uint64_t bits);
void cursor_align(struct gen_pass *pass, uint32_t alignment);

/* Moves pending stores to the body, which must happen before anything else is added to it. */
void cursor_flush(struct gen_pass *pass);

/* Does the same, and also adds the known offset to `at`, so that `at` is the position. */
void cursor_settle(struct gen_pass *pass);

/* Records that the generated code has added some multiple of `step` to a settled `at`. */
void cursor_moved(struct gen_pass *pass, uint64_t step);

/* The largest power of two known to divide the position. */
uint32_t cursor_alignment(const struct write_position *cursor);

/* Flushes pending stores, and gives the position as an expression. */
const char *cursor_end(struct gen_pass *pass);

/* The address of the position, which must be on a byte, for a statement to be added to `run`. */
const char *cursor_address(struct gen_pass *pass);

/* Writes a fixed-length field, given as an integer expression, and moves past it. */
void cursor_put(struct gen_pass *pass, const struct field_class *cls, const char *value);

/* A statement that writes such a field at a constant position of `buf`, and touches nothing else. */
const char *gen_put_at(struct generator *g, const struct field_class *cls, uint64_t at, const char *value);

#endif
