/* The fields that the tracer fills in by itself. */
#ifndef GEN_ROLES_H
#define GEN_ROLES_H

#include "gen/pass.h"

/* What the tracer puts in an automatic integer; no text if sealing writes it. */
struct gen_value pass_role_value(struct gen_pass *pass, const struct field_class *cls);

/* Writes a UUID if the field is one. */
bool pass_uuid(struct gen_pass *pass, const struct field_class *cls);

/* Whether an option of the event header's variant has a field of its own for the event's id. */
bool option_has_id(const struct member *option);

#endif
