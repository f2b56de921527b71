#include "base/tree.h"

#include "base/buffer.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

enum { OPEN_FOLDERS = 8 };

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

static bool visit_entries(DIR *entries, const char *folder, struct buffer *path, tree_visitor *visit,
                          void *context, runnel_error *err)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return !errno || fail_errno(err, "list this folder", folder);
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        path->size = 0;
        buffer_printf(path, "%s/%s", folder, entry->d_name);
        const char *text = buffer_text(path);
        if (!buffer_check(path, err) || !visit(context, text, entry->d_name, err))
            return false;
    }
}

bool tree_visit(const char *folder, tree_visitor *visit, void *context, runnel_error *err)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return fail_errno(err, "list this folder", folder);
    struct buffer path = { 0 };
    bool ok = visit_entries(entries, folder, &path, visit, context, err);
    buffer_free(&path);
    closedir(entries);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

void tree_remove(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
