/* The value of a field as part of a name, for spans and counters that a rule names by one. */
#ifndef SYSTEM_FIELD_NAMES_H
#define SYSTEM_FIELD_NAMES_H

#include "ctf/decode/probe.h"

/* Appends its text, the first label of its enumeration, or else its number. False if the event has none of
 * these. */
bool field_add_as_name(struct buffer *out, const struct probe *probe, struct field_access *access,
                       const runnel_event *event);

#endif
