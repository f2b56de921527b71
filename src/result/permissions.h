/* Keeping a result from being more open to other users than the files that it comes from or replaces. */
#ifndef RESULT_PERMISSIONS_H
#define RESULT_PERMISSIONS_H

#include "base/error.h"

#include <limits.h>
#include <sys/types.h>

/* Who may do something, besides the owner. */
struct audience {
    enum { AUDIENCE_EVERYONE, AUDIENCE_GROUP, AUDIENCE_NOBODY } who;
    gid_t group;
};

/* A zeroed one takes nothing away from what the umask gives. */
struct permissions {
    struct audience readers, writers;
    char last_folder[PATH_MAX]; /* It has been counted, with those above it. */
};

/* Narrows the permissions to the users who have the same access to `source`. The folders above `source` count
 * too, except those that are also above `result`. Both paths are absolute, and have no links in them. */
void permissions_limit(struct permissions *permissions, const char *source, const char *result);

/* Removes from one file or folder the rights that `permissions` does not allow. It may change its group to
 * that of the readers. */
bool permissions_apply(const struct permissions *permissions, const char *path, runnel_error *err);

/* Gives `to` the owner, group and mode of `from`. False if that cannot make the two alike. */
bool permissions_copy(const char *from, const char *to);

#endif
