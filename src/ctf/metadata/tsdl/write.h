/* Writing CTF 1.8. */
#ifndef CTF_METADATA_TSDL_WRITE_H
#define CTF_METADATA_TSDL_WRITE_H

#include "ctf/metadata/lower/lower.h"

extern const struct language tsdl_language;

/* Whether the text can be written as it is where TSDL wants a name. */
bool tsdl_is_identifier(const char *text);

/* The nearest identifier that is not yet in `taken`. NULL on failure. */
const char *tsdl_claim_identifier(struct lowering *l, struct map *taken, const char *text);

/* Gives every member of a scope the name it is written under, which is also how it gets its role. */
bool tsdl_name_scope(struct lowering *l, struct piece *root);

/* The path of a field's length or selector, once both scopes are named. A failure is left in `l`. */
void tsdl_put_reference(struct lowering *l, struct buffer *out, const struct piece *user);

/* Timestamps count nanoseconds where there is no clock block. */
static inline bool tsdl_omits_clock(const struct model *model)
{
    return model->clock_count == 1 && model->clocks[0]->is_implicit;
}

#endif
