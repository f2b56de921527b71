/* Taking the public option structures, which start with their size. */
#ifndef BASE_OPTS_H
#define BASE_OPTS_H

#include "base/error.h"

#include <string.h>

/* Copies `given`, which may be NULL, shorter or longer, into a zeroed `own`. */
static inline bool opts_copy(void *own, size_t own_size, const void *given, runnel_error *err)
{
    size_t size = 0;
    if (!given)
        return true;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size)
        return fail(err, RUNNEL_USAGE, "the options' size is not set: write `.size = sizeof opts`");
    for (size_t i = own_size; i < size; i++)
        if (((const unsigned char *)given)[i])
            return fail(err, RUNNEL_USAGE, "the options have a member that this version of runnel does not know");
    memcpy(own, given, MIN(size, own_size));
    return true;
}

#endif
