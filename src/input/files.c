#include "input/files.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/tree.h"
#include "input/archive/mount.h"
#include "input/rings/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* To the system, a path into an archive treats a file as a folder. So this is called only after ENOTDIR.
 * Returns the archive, to be released, with `*member` set; or NULL with `errno` set. */
static struct mount *find_member(const char *path, const struct archive_member **member)
{
    const char *inner;
    struct mount *mount = errno == ENOTDIR ? mount_of_path(path, &inner) : NULL;
    if (!mount || (*member = members_find(&mount->members, inner)))
        return mount;
    mount_release(mount);
    return NULL;
}

/* After stat() has failed. */
static bool examine_member(const char *path, struct entry *entry, runnel_error *err)
{
    const struct archive_member *member;
    struct mount *mount = find_member(path, &member);
    if (mount) {
        *entry =
            (struct entry){ .kind = member->kind == MEMBER_FOLDER ? ENTRY_FOLDER : ENTRY_FILE,
                            .size = member->size,
                            .id = { DEVICE_OF_MEMBERS, (uint64_t)mount->first_descriptor + member->index } };
        mount_release(mount);
        return true;
    }
    bool is_absent = errno == ENOENT || errno == ENOTDIR || errno == EXDEV;
    *entry = (struct entry){ .kind = is_absent        ? ENTRY_ABSENT
                                     : errno == ELOOP ? ENTRY_LOOP
                                                      : ENTRY_FORBIDDEN };
    if (!err || errno != EXDEV)
        return err && fail_errno(err, "open", path);
    return fail_in_file(err, path, RUNNEL_NOT_FOUND, "not read: it leads out of the archive");
}

bool entry_examine(const char *path, struct entry *entry, runnel_error *err)
{
    struct stat status;
    if (stat(*path ? path : ".", &status) != 0)
        return examine_member(path, entry, err);
    *entry = (struct entry){
        .kind = S_ISREG(status.st_mode)   ? ENTRY_FILE
                : S_ISDIR(status.st_mode) ? ENTRY_FOLDER
                                          : ENTRY_OTHER,
        .size = (uint64_t)status.st_size,
        .id = { status.st_dev, status.st_ino },
    };
    return true;
}

static bool append_inner_path(char real[PATH_MAX], const struct archive_member *member)
{
    if (!member->parent)
        return true;
    if (!append_inner_path(real, member->parent))
        return false;
    const size_t size = strlen(real);
    return (size_t)snprintf(real + size, PATH_MAX - size, "/%s", member->name) < PATH_MAX - size;
}

bool entry_real_path(const char *path, char real[PATH_MAX])
{
    const char *inner;
    path = *path ? path : ".";
    struct mount *mount = mount_of_path(path, &inner);
    if (!mount)
        return realpath(path, real) != NULL;

    char outer[PATH_MAX];
    snprintf(outer, sizeof outer, "%.*s", (int)(inner - path), path);
    const struct archive_member *member = members_find(&mount->members, inner);
    const bool ok = member && realpath(outer, real) && append_inner_path(real, member);
    mount_release(mount);
    return ok;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct lister {
    struct arena *arena;
    struct listing *listing;
};

static bool add_name(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct lister *lister = context;
    (void)path;
    if (name[0] == '.')
        return true;
    const char *copy = arena_strdup(lister->arena, name, err);
    return copy && ARENA_PUSH(lister->arena, lister->listing->names, lister->listing->count, copy, err);
}

bool folder_visit(const char *path, tree_visitor *visit, void *context, runnel_error *err)
{
    const char *inner;
    path = *path ? path : ".";
    struct mount *mount = mount_of_path(path, &inner);
    if (!mount)
        return tree_visit(path, visit, context, err);

    const struct archive_member *folder = members_find(&mount->members, inner);
    const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
    bool ok = folder || fail_errno(err, "list this folder", path);
    for (size_t i = 0; ok && folder && i < folder->children.capacity; i++) {
        const char *name = folder->children.entries[i].key;
        char child[2 * PATH_MAX]; /* Each of the two parts is shorter than PATH_MAX. */
        if (name) {
            snprintf(child, sizeof child, "%s%s%s", path, separator, name);
            ok = visit(context, child, name, err);
        }
    }
    mount_release(mount);
    return ok;
}

bool folder_list(const char *path, struct arena *arena, struct listing *listing, runnel_error *err)
{
    *listing = (struct listing){ 0 };
    if (!folder_visit(path, add_name, &(struct lister){ arena, listing }, err))
        return false;
    if (listing->count)
        qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
    return true;
}

int descriptor_open_file(const char *path)
{
    int descriptor = file_open(path);
    const struct archive_member *member;
    struct mount *mount = descriptor < 0 ? find_member(path, &member) : NULL;
    if (!mount)
        return descriptor;
    descriptor = mount->first_descriptor + (int)member->index;
    mount_release(mount);
    return descriptor;
}

int descriptor_open_pipe(const char *path)
{
    return strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

void descriptor_close(int descriptor)
{
    if (descriptor < FIRST_MEMBER_DESCRIPTOR)
        close(descriptor);
}

static bool read_member(int descriptor, const char *path, uint64_t offset, uint8_t *to, size_t size,
                        runnel_error *err)
{
    struct mount *mount = mount_of_descriptor(descriptor);
    const struct archive_member *member =
        mount ? mount->members.all[descriptor - mount->first_descriptor] : NULL;
    const bool ok = member && offset <= member->size && size <= member->size - offset
                        ? store_read(&mount->members.store, member->place + offset, to, size, err)
                        : fail(err, RUNNEL_IO, "the archive changed while it was being read");
    if (!ok)
        error_locate(err, path, offset);
    if (mount)
        mount_release(mount);
    return ok;
}

bool descriptor_read(int descriptor, const char *path, uint64_t offset, uint8_t *to, size_t size,
                     uint64_t file_size, runnel_error *err)
{
    if (descriptor >= FIRST_MEMBER_DESCRIPTOR)
        return read_member(descriptor, path, offset, to, size, err);
    return file_read_at(descriptor, path, offset, to, size, file_size, err);
}

bool descriptor_read_next(int descriptor, const char *path, uint8_t *to, size_t *size, runnel_error *err)
{
    ssize_t got;
    while ((got = read(descriptor, to, *size)) < 0)
        if (errno != EINTR)
            return fail_errno(err, "read", path);
    *size = (size_t)got;
    return true;
}

bool entry_read_start(const char *path, uint64_t file_size, uint8_t *start, size_t size)
{
    const int descriptor = descriptor_open_file(path);
    if (descriptor < 0)
        return false;
    const bool is_read = descriptor_read(descriptor, path, 0, start, (size_t)MIN(file_size, size), file_size,
                                         &(runnel_error){ 0 });
    descriptor_close(descriptor);
    return is_read;
}

static bool read_whole_member(int descriptor, const char *path, uint64_t size, size_t limit,
                              struct buffer *bytes, runnel_error *err)
{
    if (size > limit)
        return fail_too_large(err, path, limit);
    char *to = buffer_reserve(bytes, (size_t)size);
    if (!buffer_check(bytes, err) || !read_member(descriptor, path, 0, (uint8_t *)to, (size_t)size, err))
        return false;
    bytes->size += (size_t)size;
    return true;
}

bool entry_read(const char *path, size_t limit, struct buffer *bytes, runnel_error *err)
{
    struct entry entry;
    if (entry_examine(path, &entry, NULL) && entry_is_member(&entry))
        return read_whole_member((int)entry.id[1], path, entry.size, limit, bytes, err);
    return file_read(path, limit, bytes, err);
}

bool metadata_file_read(const char *path, struct buffer *bytes, runnel_error *err)
{
    if (path_is_ring(path))
        return ring_read_metadata(path, bytes, err);
    return strcmp(path, "-") == 0 ? file_read_descriptor(STDIN_FILENO, path, LIMIT_METADATA_BYTES, bytes, err)
                                  : entry_read(path, LIMIT_METADATA_BYTES, bytes, err);
}
