/* The public API's option structures, which start with their own size. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/error.h"

#include <string.h>

/* Copies what the caller's version of the structure has, and zeroes the rest. `given` may be NULL. Fails if
 * `err` is set already, or if a member that this version does not know is not zero. */
static inline bool options_copy(void *known, size_t known_size, const void *given, runnel_error *err)
{
    memset(known, 0, known_size);
    if (failed(err) || !given)
        return !failed(err);
    size_t size;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size)
        return fail(err, RUNNEL_USAGE, "the options' member \"size\" must be set to their size");
    for (size_t i = known_size; i < size; i++)
        if (((const char *)given)[i])
            return fail(err, RUNNEL_UNSUPPORTED,
                        "an option is set that this version of runnel does not know");
    memcpy(known, given, MIN(size, known_size));
    return true;
}

#endif
