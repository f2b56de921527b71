/* The names that mean something in CTF 1, for reading it and for writing it. */
#ifndef CTF_METADATA_TSDL_CONVENTIONS_H
#define CTF_METADATA_TSDL_CONVENTIONS_H

#include "ctf/model/model.h"

#define IN_SCOPE(scope) (1U << (scope))

/* A member of this name has the role, if its class suits. */
struct convention {
    const char *name;
    uint32_t role;
    unsigned scopes;
    bool (*suits)(const struct field_class *cls);
    bool survives_underscore; /* Babeltrace takes `_name` for it too, so another member needs another name. */
};

/* It ends with a row of zeros. Of two names for one role, the first is written. */
extern const struct convention tsdl_conventions[];

/* A packet's names count only at the top of their scope, and an event's at any depth. */
static inline bool convention_applies(const struct convention *convention, enum scope scope, bool is_at_top)
{
    return (convention->scopes & IN_SCOPE(scope)) && (is_at_top || scope >= SCOPE_EVENT_HEADER);
}

/* NULL if the name means nothing there. */
const struct convention *convention_find(const char *name, enum scope scope, bool is_at_top);

bool tsdl_is_unsigned(const struct field_class *cls);

/* How an absolute path into each scope starts, such as "event.fields". */
extern const char *const tsdl_scope_paths[SCOPE_COUNT];

#endif
