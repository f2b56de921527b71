#include "result/permissions.h"

#include "base/bits.h"
#include "base/tree.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Linux's form of a POSIX access control list: a version, then entries of a tag, three bits and an id. */
#define ACL_ATTRIBUTE "system.posix_acl_access"
enum { ACL_HEADER_BYTES = 4, ACL_ENTRY_BYTES = 8, ACL_MOST_ENTRIES = 128 };
enum { ACL_NAMED_USER = 0x02, ACL_OWNING_GROUP = 0x04, ACL_NAMED_GROUP = 0x08 };

/* As bits of S_IRWXO: what every member of a file's group may do, and what every other user may. */
struct rights {
    mode_t group, others;
};

/* With a list, the mode's bits for the group are only a mask, and a named user or group may have less than
 * the rest. */
static struct rights rights_of(const char *path, const struct stat *status)
{
    const mode_t mask = status->st_mode >> 3 & S_IRWXO;
    struct rights rights = { mask, status->st_mode & S_IRWXO };
    uint8_t list[ACL_HEADER_BYTES + ACL_MOST_ENTRIES * ACL_ENTRY_BYTES];
    ssize_t size = getxattr(path, ACL_ATTRIBUTE, list, sizeof list);
    if (size < 0 && errno == ERANGE)
        return (struct rights){ 0, 0 };
    for (ssize_t at = ACL_HEADER_BYTES; at + ACL_ENTRY_BYTES <= size; at += ACL_ENTRY_BYTES) {
        uint32_t word = load_u32(list + at, false), tag = word & UINT16_MAX, bits = word >> 16 & mask;
        if (tag == ACL_NAMED_USER || tag == ACL_OWNING_GROUP)
            rights.group &= bits;
        if (tag == ACL_NAMED_USER || tag == ACL_NAMED_GROUP)
            rights.others &= bits;
    }
    return rights;
}

static void narrow(struct audience *audience, struct rights rights, gid_t group, mode_t needed)
{
    bool is_for_group = (rights.group & needed) == needed;
    if (is_for_group && (rights.others & needed) == needed)
        return;
    bool keeps_group = is_for_group && (audience->who == AUDIENCE_EVERYONE ||
                                        (audience->who == AUDIENCE_GROUP && audience->group == group));
    *audience = (struct audience){ keeps_group ? AUDIENCE_GROUP : AUDIENCE_NOBODY, group };
}

static void limit_by(struct permissions *permissions, const char *path, mode_t needed_of_folder)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    const struct rights rights = rights_of(path, &status);
    bool is_folder = S_ISDIR(status.st_mode);
    narrow(&permissions->readers, rights, status.st_gid, is_folder ? needed_of_folder : S_IROTH);
    if (!is_folder)
        narrow(&permissions->writers, rights, status.st_gid, S_IWOTH);
}

void permissions_limit(struct permissions *permissions, const char *source, const char *result)
{
    char folder[PATH_MAX];
    if (strcmp(source, result) == 0 || !path_is_within(result, source))
        limit_by(permissions, source, S_IROTH | S_IXOTH);
    snprintf(folder, sizeof folder, "%s", source);
    if (!path_go_up(folder) || strcmp(folder, permissions->last_folder) == 0)
        return;
    memcpy(permissions->last_folder, folder, sizeof folder);
    for (; !path_is_within(result, folder); path_go_up(folder))
        limit_by(permissions, folder, S_IXOTH);
}

static mode_t bits_for(struct audience audience, gid_t group)
{
    if (audience.who == AUDIENCE_EVERYONE)
        return S_IRWXG | S_IRWXO;
    return audience.who == AUDIENCE_GROUP && audience.group == group ? S_IRWXG : 0;
}

bool permissions_apply(const struct permissions *permissions, const char *path, runnel_error *err)
{
    const struct audience readers = permissions->readers;
    struct stat status;
    if (lstat(path, &status) != 0)
        return fail_errno(err, "examine", path);
    if (S_ISLNK(status.st_mode))
        return true;
    if (readers.who == AUDIENCE_GROUP && readers.group != status.st_gid && (status.st_mode & S_IRGRP) &&
        chown(path, (uid_t)-1, readers.group) == 0)
        status.st_gid = readers.group;
    mode_t denied = ((S_IRWXG | S_IRWXO) & ~bits_for(readers, status.st_gid)) |
                    ((S_IWGRP | S_IWOTH) & ~bits_for(permissions->writers, status.st_gid));
    /* A list that came from the folder's default one may name users outside the group. */
    if (readers.who == AUDIENCE_GROUP)
        removexattr(path, ACL_ATTRIBUTE);
    /* Some file systems cannot change modes. That is a failure only if the result must be hidden from
     * others. */
    return !(status.st_mode & denied) || chmod(path, status.st_mode & ALLPERMS & ~denied) == 0 ||
           readers.who == AUDIENCE_EVERYONE || fail_errno(err, "keep the result from other users", path);
}

bool permissions_copy(const char *from, const char *to)
{
    struct stat status;
    return stat(from, &status) == 0 && listxattr(from, NULL, 0) == listxattr(to, NULL, 0) &&
           getxattr(from, ACL_ATTRIBUTE, NULL, 0) < 0 && chown(to, status.st_uid, status.st_gid) == 0 &&
           chmod(to, status.st_mode & ALLPERMS) == 0;
}
