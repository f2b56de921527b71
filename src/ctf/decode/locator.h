/* Finding a field by its path, and working out once where it lies in the events of a class. */
#ifndef CTF_DECODE_LOCATOR_H
#define CTF_DECODE_LOCATOR_H

#include "ctf/decode/plan.h"

enum reach {
    REACH_OFFSET,  /* `place.offset` bits after the event's body starts. */
    REACH_HEAD,    /* `place.offset` bits into the packet's head. */
    REACH_MARK,    /* The field has a fixed size, and starts at `place`. */
    REACH_STEP,    /* The field is the one whose step left the mark `place.mark`. */
    REACH_DECODER, /* Only the general decoder can find the field, which may be absent. */
};

/* How to find one field in the events of one class. */
struct locator {
    const struct field_class *cls;
    enum reach reach;
    struct place place;
};

/* `cls` is an instance in one of the plan's six scopes, and no array encloses it. */
struct locator locator_for(const struct plan *plan, const struct field_class *cls);

/* The instance that a dotted path names below `root`, or NULL. A variant's options go by their names. */
const struct field_class *field_at_path(const struct field_class *root, const char *path);

/* The same, looking in the payload, then in the contexts, then in the packet's context. */
const struct field_class *event_field_at_path(const struct event_class *cls, const char *path);

#endif
