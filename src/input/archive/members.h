/* An unpacked archive: a tree of members in memory, and their bytes in one temporary store. A member's name
 * is never given to the file system, so no name or link can reach anything outside. */
#ifndef INPUT_ARCHIVE_MEMBERS_H
#define INPUT_ARCHIVE_MEMBERS_H

#include "base/map.h"
#include "base/store.h"

enum member_kind { MEMBER_FOLDER, MEMBER_FILE, MEMBER_LINK };

struct archive_member {
    enum member_kind kind;
    const char *name;
    size_t index;
    struct archive_member *parent;
    uint64_t place, size; /* Of a file, in the store. */
    const char *target;   /* Of a link. */
    struct map children;  /* Of a folder, by name. */
};

enum { ARCHIVE_FAULTS_KEPT = 8 };

/* A zeroed one is empty. */
struct archive_members {
    struct arena arena;
    struct store store;
    struct archive_member **all; /* The first is the root. */
    size_t count;
    runnel_error faults[ARCHIVE_FAULTS_KEPT]; /* The first few, of those that cost some members their data. */
    size_t fault_count;
};

/* Adds a member and the folders above it, or finds the folder or replaces the file of that path. Steps of "."
 * and ".." are dropped. It fails with RUNNEL_INVALID if the path treats a file as a folder, or the reverse.
 */
struct archive_member *members_add(struct archive_members *members, const char *path, enum member_kind kind,
                                   runnel_error *err);

/* Follows links that stay inside. NULL with `errno` set if there is no such member: EXDEV for a link that
 * leads out. */
const struct archive_member *members_find(const struct archive_members *members, const char *path);

void members_free(struct archive_members *members);

#endif
