/* Turning any name into an identifier that is unique and safe in C and C++. */
#ifndef GEN_NAMES_H
#define GEN_NAMES_H

#include "gen/generator.h"

/* Gives an identifier to each stream class, event class and clock. */
bool gen_name_classes(struct generator *g);

/* `name` with only an identifier's characters, and a number after it if `taken` already has it. */
const char *gen_unique_name(struct generator *g, struct map *taken, const char *name);

/* The same for a name that is used with no prefix, and so must not be a keyword. */
const char *gen_member_name(struct generator *g, struct map *taken, const char *name);

const char *gen_clock_type(const struct generator *g, const struct clock_class *clock);

/* An event's log level, within what a C89 constant can say. */
int32_t gen_log_level(const struct event_class *event);

#endif
