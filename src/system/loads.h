/* Which file was loaded at which address of which process, and when, from the events of LTTng-UST or of
 * librunnel-functions. */
#ifndef SYSTEM_LOADS_H
#define SYSTEM_LOADS_H

#include "base/array.h"
#include "ctf/decode/field_access.h"

struct load {
    struct load *older;
    const char *path;
    uint64_t base, size;
    int64_t begin, end; /* From `begin`, and before `end`. */
    bool is_position_independent;
    const uint8_t *build_id; /* NULL if the trace does not say. */
    size_t build_id_size;
};

/* Zeroed, it is ready. */
struct loads {
    struct arena arena;
    struct map processes;
    struct field_access access;
};

/* Whether its events matter here. */
bool class_tells_loads(const struct event_class *cls);

/* Whether its events have the contexts `ip` and `vpid`, as LTTng writes them. */
bool class_has_address(const struct event_class *cls);

/* Takes events in order of time, and ignores those that do not matter. */
void loads_observe(struct loads *loads, const runnel_event *event, runnel_error *err);

/* What an event's process had at an address at that time; NULL if nothing is known. */
const struct load *loads_find(const struct loads *loads, const runnel_event *event, int64_t process,
                              uint64_t address);

void loads_free(struct loads *loads);

#endif
