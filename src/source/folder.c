#include "source/folder.h"

#include "base/tree.h"

#include <stdlib.h>
#include <string.h>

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

bool folder_list(const char *path, struct arena *arena, struct listing *listing, runnel_error *err)
{
    *listing = (struct listing){ 0 };
    if (!tree_visit(*path ? path : ".", add_name, &(struct lister){ arena, listing }, err))
        return false;
    if (listing->count)
        qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
    return true;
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
