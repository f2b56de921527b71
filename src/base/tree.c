#include "base/tree.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What getdents64(2) gives. opendir() would allocate, and so could not clean up once memory has run out. */
struct folder_entry {
    uint64_t inode, next;
    uint16_t size;
    uint8_t type;
    char name[];
};

static bool make_one(const char *path, runnel_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    return mkdir(path, 0777) == 0 || fail_errno(err, "make this folder", path);
}

bool tree_make(const char *path, runnel_error *err)
{
    struct buffer part = { 0 };
    const char *next = path;
    do {
        size_t size = strspn(next, "/");
        size += strcspn(next + size, "/");
        buffer_add(&part, next, size);
        next += size;
        const char *text = buffer_text(&part);
        if (!buffer_check(&part, err) || !make_one(text, err))
            break;
    } while (*next);
    buffer_free(&part);
    return !failed(err);
}

static bool visit_entries(int descriptor, const char *folder, tree_visitor *visit, void *context,
                          runnel_error *err)
{
    uint64_t entries[512];
    char path[PATH_MAX + NAME_MAX + 1]; /* The folder's path fits, since it could be opened. */
    char *name = stpcpy(stpcpy(path, folder), "/");
    for (;;) {
        long size = syscall(SYS_getdents64, descriptor, entries, sizeof entries);
        /* ENOENT is the answer for a folder that has been removed meanwhile. */
        if (size <= 0)
            return !size || errno == ENOENT || fail_errno(err, "list this folder", folder);
        struct folder_entry entry;
        for (const char *at = (const char *)entries, *end = at + size; at < end; at += entry.size) {
            const char *found = at + offsetof(struct folder_entry, name);
            memcpy(&entry, at, offsetof(struct folder_entry, name));
            if (strcmp(found, ".") == 0 || strcmp(found, "..") == 0)
                continue;
            if (!memccpy(name, found, '\0', (size_t)(path + sizeof path - name))) {
                errno = ENAMETOOLONG;
                return fail_errno(err, "list this folder", folder);
            }
            if (!visit(context, path, name, err))
                return false;
        }
    }
}

bool tree_visit(const char *folder, tree_visitor *visit, void *context, runnel_error *err)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(err, "list this folder", folder);
    bool ok = visit_entries(descriptor, folder, visit, context, err);
    close(descriptor);
    return ok;
}

struct removal {
    dev_t device;
    unsigned depth;
};

static bool remove_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct removal *around = context;
    struct stat status;
    (void)name;
    if (unlink(path) == 0 || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) ||
        (around->depth && status.st_dev != around->device) || around->depth > TREE_DEEPEST)
        return true;
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, S_IRWXU);
    tree_visit(path, remove_entry, &(struct removal){ status.st_dev, around->depth + 1 }, err);
    rmdir(path);
    return true;
}

void tree_remove(const char *path)
{
    remove_entry(&(struct removal){ 0 }, path, NULL, &(runnel_error){ 0 });
}

bool path_sync(const char *path, runnel_error *err)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    /* A folder may be writable and not readable, and some file systems cannot sync one. */
    if (descriptor < 0)
        return errno == EACCES || fail_errno(err, "write", path);
    bool ok = fsync(descriptor) == 0 || errno == EINVAL || fail_errno(err, "write", path);
    close(descriptor);
    return ok;
}

bool path_is_within(const char *inner, const char *outer)
{
    size_t size = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(inner, outer, size) == 0 && (!inner[size] || inner[size] == '/');
}

bool path_go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || !path[1])
        return false;
    slash[slash == path] = '\0';
    return true;
}
