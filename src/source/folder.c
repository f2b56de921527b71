#include "source/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool read_names(DIR *folder, const char *path, struct arena *arena, struct listing *listing,
                       runnel_error *err)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return !errno || fail_errno(err, "list this folder", path);
        if (entry->d_name[0] == '.')
            continue;
        const char **name = ARENA_APPEND(arena, const char *, listing->names, listing->count, err);
        if (!name)
            return false;
        *name = arena_strdup(arena, entry->d_name, err);
        if (!*name)
            return false;
    }
}

bool folder_list(const char *path, struct arena *arena, struct listing *listing, runnel_error *err)
{
    *listing = (struct listing){ 0 };
    DIR *folder = opendir(*path ? path : ".");
    if (!folder)
        return fail_errno(err, "list this folder", path);
    bool ok = read_names(folder, path, arena, listing, err);
    closedir(folder);
    if (ok && listing->count)
        qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
    return ok;
}

const char *path_join(struct arena *arena, const char *folder, const char *name, runnel_error *err)
{
    size_t size = strlen(folder);
    return arena_printf(arena, err, "%s%s%s", folder, size && folder[size - 1] != '/' ? "/" : "", name);
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(struct arena *arena, const char *path, runnel_error *err)
{
    return arena_copy(arena, path, (size_t)(path_base_name(path) - path), err);
}
