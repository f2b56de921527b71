#include "base/path.h"

#include <string.h>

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
