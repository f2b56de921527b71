/* The tracer with barectf's interface: a context for each stream, and callbacks into a platform. */
#ifndef GEN_CONTEXT_H
#define GEN_CONTEXT_H

#include "gen/record.h"

/* The prototype of the function that traces an event or opens a packet, with no semicolon. */
const char *context_prototype(struct generator *g, const struct record *record);

/* The macro that leaves an event out of the build. */
const char *context_omit_macro(struct generator *g, const struct event_class *event);

/* `records` has one for each stream class and then one for each event class, by their indexes. */
void context_header(struct generator *g, const struct record *records, struct code *out);
void context_source(struct generator *g, struct record *records, struct code *out);

/* The part of the source that is the same for every stream. */
void context_common(struct generator *g, struct code *out);

#endif
