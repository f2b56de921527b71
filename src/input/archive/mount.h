/* While an archive is mounted, its members are files to files.h: "bug.zip/" is its root, and
 * "bug.zip/a/metadata" one of them. Mounts are shared by the whole process, so several readers of one archive
 * unpack it once. Any thread may make these calls. */
#ifndef INPUT_ARCHIVE_MOUNT_H
#define INPUT_ARCHIVE_MOUNT_H

#include "input/archive/members.h"

/* A member's descriptor is at least this, which none of the system's is. */
enum { FIRST_MEMBER_DESCRIPTOR = 1 << 30 };

struct mount {
    struct archive_members members;
    int first_descriptor; /* A member's is this plus its index. */

    /* Private. */
    uint64_t file_state[5]; /* What tells the archive from another, and from itself once it has changed. */
    size_t users;
    struct mount *next;
};

/* Mounts the archive that `path` leads into, or that it is if it `may_be_whole`. NULL with `err` clear if
 * there is none. */
struct mount *mount_open(const char *path, bool may_be_whole, runnel_error *err);

/* These two find an archive that is mounted already, or give NULL. `*inner` is set to the rest of the path.
 */
struct mount *mount_of_path(const char *path, const char **inner);
struct mount *mount_of_descriptor(int descriptor);

/* Each of the three calls above needs this one. It leaves `errno` alone. */
void mount_release(struct mount *mount);

#endif
