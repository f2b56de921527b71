/* Temporary folders, named .runnel-PID-N.part. Only their owner may enter one. Its process holds a lock on a
 * file in it, so a later run can tell the leftover of a killed process from the work of a running one. */
#ifndef RESULT_TEMPORARY_H
#define RESULT_TEMPORARY_H

#include "base/error.h"

#include <limits.h>

/* Leaves room for the names of a temporary folder's own entries. */
enum { TEMPORARY_PATH_BYTES = PATH_MAX - 32 };

/* A zeroed one stands for none. */
struct temporary {
    char path[TEMPORARY_PATH_BYTES];
    int lock;
};

/* On failure it returns false with errno set, so that the caller can name the path that the user knows. */
bool temporary_make(struct temporary *temporary, const char *parent);

/* Writes the path of one of its entries to `path`, and returns that. */
const char *temporary_entry(const char *temporary_path, const char *name, char path[PATH_MAX]);

/* Removes it with all that it holds, unless that is needed to finish a swap. It allocates nothing. */
void temporary_remove(const struct temporary *temporary);

/* Removes what this user's dead processes left in a folder, after settling any swap that they had begun. */
void temporary_sweep(const char *folder);

bool is_temporary_name(const char *name);

/* Whether the process that made it may still be running. `name` is the last step of `path`. */
bool temporary_is_in_use(const char *path, const char *name);

#endif
