/* Generating the code for one field of any kind. fields.c has numbers, structures, variants and optionals,
 * and sequences.c has strings, BLOBs and arrays. They call each other, as fields nest. */
#ifndef GEN_FIELDS_H
#define GEN_FIELDS_H

#include "gen/pass.h"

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

/* Handles each member of a scope. `root` may be NULL. */
void pass_scope(struct gen_pass *pass, const struct field_class *root);

#endif
