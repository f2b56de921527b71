/* Checking that a field which the user names exists, and can be read as the type asked for. */
#ifndef TRACE_FIELD_CHECK_H
#define TRACE_FIELD_CHECK_H

#include "input/discover.h"

#include <runnel/event.h>

bool field_can_be_read(const struct field_class *cls, runnel_type type);

/* Fails with RUNNEL_NOT_FOUND if no class that matches `events` has a field at the path, and with
 * RUNNEL_USAGE if none of those fields has the type. */
bool field_check(const struct catalog *catalog, const char *events, const char *path, runnel_type type,
                 runnel_error *err);

#endif
