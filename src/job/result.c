#include "job/result.h"

#include "base/tree.h"
#include "job/replaceable.h"
#include "source/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The absolute path, with the links resolved in as much of it as exists. */
static const char *resolve(struct arena *arena, const char *path, runnel_error *err)
{
    char real[PATH_MAX];
    if (realpath(*path ? path : ".", real))
        return arena_strdup(arena, real, err);
    if (errno != ENOENT || !*path) {
        error_set_errno(err, "write", path);
        return NULL;
    }
    size_t size = strlen(path);
    while (path[size - 1] == '/')
        size--;
    const char *trimmed = arena_copy(arena, path, size, err);
    const char *folder = trimmed ? path_folder(arena, trimmed, err) : NULL;
    folder = folder ? resolve(arena, folder, err) : NULL;
    if (!folder)
        return NULL;
    const char *name = path_base_name(trimmed);
    if (strcmp(name, "..") != 0)
        return strcmp(name, ".") == 0 ? folder : path_join(arena, folder, name, err);
    error_set_errno(err, "write", path);
    return NULL;
}

static bool make_empty(const char *path, bool is_folder)
{
    if (is_folder)
        return mkdir(path, 0777) == 0;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return descriptor >= 0 && close(descriptor) == 0;
}

/* Readers skip names that start with a dot. mkdtemp() would not give the usual permissions. */
static const char *make_hidden(struct result *result, const char *folder, bool is_folder, runnel_error *err)
{
    for (unsigned attempt = 0;; attempt++) {
        const char *path =
            arena_printf(&result->arena, err, "%s/.runnel-%ld-%u.part", folder, (long)getpid(), attempt);
        if (!path || make_empty(path, is_folder))
            return path;
        if (errno != EEXIST) {
            error_set_errno(err, "write", result->path);
            return NULL;
        }
    }
}

static bool begin_beside(struct result *result, bool is_folder, runnel_error *err)
{
    const char *folder = path_folder(&result->arena, result->path, err);
    if (!folder || !tree_make(folder, err))
        return false;
    result->placing = RESULT_BESIDE;
    result->work_path = make_hidden(result, folder, is_folder, err);
    return result->work_path != NULL;
}

static bool locate(struct result *result, const struct result_request *request, runnel_error *err)
{
    if (failed(err))
        return false;
    if (!*request->path)
        return fail(err, RUNNEL_USAGE, "the path of the result is empty");
    result->may_replace = request->force;
    result->path = resolve(&result->arena, request->path, err);
    return result->path && check_clear_of_inputs(request, result->path, err);
}

static bool check_file_is_replaceable(const struct result_request *request, runnel_error *err)
{
    return request->force || refuse_path(err, request->path, "this file exists; --force replaces it");
}

bool result_begin_folder(struct result *result, const struct result_request *request, runnel_error *err)
{
    *result = (struct result){ 0 };
    struct stat status;
    if (!locate(result, request, err))
        return false;
    if (stat(result->path, &status) != 0)
        return begin_beside(result, true, err);
    if (S_ISREG(status.st_mode))
        return check_file_is_replaceable(request, err) && begin_beside(result, true, err);
    if (!S_ISDIR(status.st_mode))
        return refuse_path(err, request->path, "a trace needs a folder, and this is none");
    if (!check_folder_is_replaceable(request, err))
        return false;
    /* The folder itself stays: it may be a mount point, or someone's working folder. */
    result->placing = RESULT_INSIDE;
    result->work_path = make_hidden(result, result->path, true, err);
    return result->work_path != NULL;
}

bool result_begin_file(struct result *result, const struct result_request *request, runnel_error *err)
{
    *result = (struct result){ 0 };
    struct stat status;
    bool exists = stat(request->path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return refuse_path(err, request->path, "the result is a file, and this is a folder");
    if (exists && !S_ISREG(status.st_mode)) {
        result->work_path = request->path;
        return !failed(err);
    }
    return locate(result, request, err) && (!exists || check_file_is_replaceable(request, err)) &&
           begin_beside(result, false, err);
}

struct move {
    const char *to;
    bool takes_metadata;
};

static bool move_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct move *move = context;
    if (name[0] == '.' || (strcmp(name, "metadata") == 0) != move->takes_metadata)
        return true;
    char target[PATH_MAX + NAME_MAX + 2];
    snprintf(target, sizeof target, "%s/%s", move->to, name);
    return rename(path, target) == 0 || fail_errno(err, "move", path);
}

/* A folder is a trace while it has its metadata, so that leaves first and arrives last. */
static bool move_entries(const char *from, const char *to, bool metadata_first, runnel_error *err)
{
    return tree_visit(from, move_entry, &(struct move){ to, metadata_first }, err) &&
           tree_visit(from, move_entry, &(struct move){ to, !metadata_first }, err);
}

static void replace_content(struct result *result, runnel_error *err)
{
    if (!result->may_replace) {
        move_entries(result->work_path, result->path, false, err);
        return;
    }
    const char *old = make_hidden(result, result->path, true, err);
    if (!old)
        return;
    runnel_error undoing = { 0 };
    bool is_emptied = move_entries(result->path, old, true, err);
    if (is_emptied && !move_entries(result->work_path, result->path, false, err))
        move_entries(result->path, result->work_path, true, &undoing);
    if (!failed(err) || (!failed(&undoing) && move_entries(old, result->path, false, &undoing)))
        tree_remove(old);
}

static void take_name(const struct result *result, runnel_error *err)
{
    if (!result->may_replace && access(result->path, F_OK) == 0) {
        refuse_path(err, result->path, "something else took this name while the result was being written");
        return;
    }
    bool ok = rename(result->work_path, result->path) == 0;
    /* A folder cannot be renamed over a file. */
    if (!ok && errno == ENOTDIR && result->may_replace)
        ok = unlink(result->path) == 0 && rename(result->work_path, result->path) == 0;
    if (!ok)
        error_set_errno(err, "write", result->path);
}

/* A message names the path that the user gave, not one that is gone. */
static void hide_work_path(const struct result *result, runnel_error *err)
{
    size_t size = strlen(result->work_path);
    if (strncmp(err->file, result->work_path, size) != 0)
        return;
    char rest[sizeof err->file];
    memcpy(rest, err->file + size, strlen(err->file + size) + 1);
    if (snprintf(err->file, sizeof err->file, "%s%s", result->path, rest) < 0)
        err->file[0] = '\0';
}

bool result_end(struct result *result, runnel_error *err)
{
    if (result->work_path && result->placing != RESULT_IN_PLACE) {
        if (!failed(err) && result->placing == RESULT_INSIDE)
            replace_content(result, err);
        else if (!failed(err))
            take_name(result, err);
        tree_remove(result->work_path);
        if (failed(err))
            hide_work_path(result, err);
    }
    arena_free(&result->arena);
    *result = (struct result){ 0 };
    return !failed(err);
}

bool result_clear_folder(const struct result_request *request, runnel_error *err)
{
    struct result result;
    result_begin_folder(&result, request, err);
    return result_end(&result, err);
}
