/* Which fields the caller supplies, and as what C types. */
#ifndef GEN_TYPES_H
#define GEN_TYPES_H

#include "gen/generator.h"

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

#endif
