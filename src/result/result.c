#include "result/result.h"

#include "base/path.h"
#include "base/tree.h"
#include "input/discover.h"
#include "result/replaceable.h"
#include "result/swap.h"

#include <errno.h>
#include <fcntl.h>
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

/* A path that leads into a file, such as an archive, stands for that file. */
static bool locate_input(const char *input, char real[PATH_MAX])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", strcmp(input, "-") == 0 ? "/proc/self/fd/0" : input);
    while (!realpath(path, real))
        if (errno != ENOTDIR || !path_go_up(path))
            return false;
    return true;
}

static bool add_input(struct result *result, const char *input, runnel_error *err)
{
    char real[PATH_MAX];
    if (!input || !locate_input(input, real))
        return true;
    permissions_limit(&result->permissions, real, result->path);
    return result->placing == RESULT_ADDITIONS || check_clear_of_input(result, real, err);
}

/* A link in a trace may lead anywhere, so each of its files counts. */
static void add_files(struct result *result, const struct catalog *catalog, runnel_error *err)
{
    for (size_t i = 0; catalog && i < catalog->folder_count && !failed(err); i++)
        add_input(result, catalog->folders[i]->metadata_path, err);
    for (size_t i = 0; catalog && i < catalog->file_count && !failed(err); i++)
        add_input(result, catalog->files[i]->path, err);
}

static bool add_inputs(struct result *result, const struct result_request *request, runnel_error *err)
{
    for (size_t i = 0; i < COUNT_OF(request->more_inputs) && !failed(err); i++)
        add_input(result, request->more_inputs[i], err);
    for (size_t i = 0; i < request->input_count && !failed(err); i++)
        add_input(result, request->inputs[i], err);
    for (size_t i = 0; i < COUNT_OF(request->catalogs); i++)
        add_files(result, request->catalogs[i], err);
    return !failed(err);
}

static bool locate(struct result *result, const struct result_request *request, runnel_error *err)
{
    if (failed(err))
        return false;
    if (!*request->path)
        return fail(err, RUNNEL_USAGE, "the path of the result is empty");
    result->name = request->path;
    result->force = request->force;
    result->overwrites = request->overwrites;
    result->permissions.readers.who = request->is_private ? AUDIENCE_NOBODY : AUDIENCE_EVERYONE;
    result->path = resolve(&result->arena, request->path, err);
    return result->path && add_inputs(result, request, err);
}

/* The nearest folder above the result that exists. */
static const char *find_parent(const struct result *result, char parent[PATH_MAX])
{
    snprintf(parent, PATH_MAX, "%s", result->path);
    while (path_go_up(parent) && access(parent, F_OK) != 0)
        continue;
    return parent;
}

/* Removes the temporary folders that a killed run left beside the result, or inside it. */
static void sweep(const struct result *result)
{
    char parent[PATH_MAX];
    temporary_sweep(find_parent(result, parent));
    if (result->is_folder)
        temporary_sweep(result->path);
}

static bool make_empty(const char *path, bool is_folder)
{
    if (is_folder)
        return mkdir(path, 0777) == 0;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return descriptor >= 0 && close(descriptor) == 0;
}

static bool begin_in(struct result *result, const char *folder, runnel_error *err)
{
    if (!temporary_make(&result->temporary, folder))
        return fail_errno(err, "write", result->name);
    const char *work_path = path_join(&result->arena, result->temporary.path, SWAP_NEW, err);
    if (!work_path || !make_empty(work_path, result->is_folder))
        return fail_errno(err, "write", result->name);
    result->work_path = work_path;
    return permissions_apply(&result->permissions, work_path, err);
}

static bool begin_beside(struct result *result, runnel_error *err)
{
    char parent[PATH_MAX];
    return begin_in(result, find_parent(result, parent), err);
}

/* Chooses where to build a folder, and refuses a path that it may not take. */
static bool place_folder(struct result *result, const struct result_request *request, runnel_error *err)
{
    *result = (struct result){ .placing = RESULT_BESIDE, .is_folder = true };
    struct stat status;
    if (!locate(result, request, err))
        return false;
    sweep(result);
    if (stat(result->path, &status) != 0)
        return true;
    if (S_ISREG(status.st_mode))
        return check_file_is_replaceable(result, err);
    if (!S_ISDIR(status.st_mode))
        return refuse_path(err, request->path, "a trace needs a folder, and this is none");
    /* It may be a mount point, or lie in a folder that we may not write. */
    result->placing = RESULT_INSIDE;
    return check_folder_is_replaceable(result, err);
}

bool result_begin_folder(struct result *result, const struct result_request *request, runnel_error *err)
{
    if (!place_folder(result, request, err))
        return false;
    return result->placing == RESULT_INSIDE ? begin_in(result, result->path, err) : begin_beside(result, err);
}

bool result_begin_file(struct result *result, const struct result_request *request, runnel_error *err)
{
    *result = (struct result){ .placing = RESULT_IN_PLACE };
    struct stat status;
    bool exists = stat(request->path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return refuse_path(err, request->path, "the result is a file, and this is a folder");
    if (exists && !S_ISREG(status.st_mode)) {
        result->work_path = request->path;
        return !failed(err);
    }
    result->placing = RESULT_BESIDE;
    if (!locate(result, request, err) || (exists && !check_file_is_replaceable(result, err)))
        return false;
    sweep(result);
    return begin_beside(result, err);
}

bool result_begin_additions(struct result *result, const struct result_request *request, runnel_error *err)
{
    *result = (struct result){ .placing = RESULT_ADDITIONS, .is_folder = true };
    if (!locate(result, request, err))
        return false;
    sweep(result);
    return access(result->path, F_OK) == 0 ? begin_in(result, result->path, err) : begin_beside(result, err);
}

struct result_finishing {
    const struct permissions *permissions;
    bool syncs;
};

static bool finish_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct result_finishing *finishing = context;
    struct stat status;
    if (is_temporary_name(name))
        return true;
    if (lstat(path, &status) != 0)
        return fail_errno(err, "examine", path);
    return (!S_ISDIR(status.st_mode) || tree_visit(path, finish_entry, context, err)) &&
           permissions_apply(finishing->permissions, path, err) &&
           (!finishing->syncs || path_sync(path, err));
}

/* Gives a file, or a folder and all below it, the result's permissions. Waiting for the disk can take longer
 * than the job, so it is done only where an older result is about to go. */
static bool finish(const struct result *result, const char *path, bool syncs, runnel_error *err)
{
    return finish_entry(&(struct result_finishing){ &result->permissions, syncs }, path, "", err);
}

static bool make_parents(struct result *result, const char *path, runnel_error *err)
{
    const char *parent = path_folder(&result->arena, path, err);
    return parent && (!*parent || tree_make(parent, err));
}

bool result_add(struct result *result, const char *work_folder, const char *path, runnel_error *err)
{
    return finish(result, work_folder, false, err) && make_parents(result, path, err) &&
           (rename(work_folder, path) == 0 || fail_errno(err, "write", path));
}

/* A folder cannot be renamed over a file. */
static bool put_folder_for_file(const char *folder, const char *file)
{
    return renameat2(AT_FDCWD, folder, AT_FDCWD, file, RENAME_EXCHANGE) == 0 ||
           (unlink(file) == 0 && rename(folder, file) == 0);
}

/* A job may take hours, so what is at the path is checked again, here and in replace_content(). */
static bool take_name(struct result *result, runnel_error *err)
{
    struct stat status;
    char parent[PATH_MAX];
    if (stat(result->path, &status) != 0)
        return result_add(result, result->work_path, result->path, err);
    if (!S_ISREG(status.st_mode) || (!result->force && !result->overwrites))
        return refuse_path(err, result->name,
                           "something else took this name while the result was being written");
    if (!check_file_is_replaceable(result, err) || !finish(result, result->work_path, true, err))
        return false;
    if (result->is_folder ? !put_folder_for_file(result->work_path, result->path)
                          : rename(result->work_path, result->path) != 0)
        return fail_errno(err, "write", result->name);
    return path_sync(find_parent(result, parent), err);
}

static bool replace_content(struct result *result, runnel_error *err)
{
    /* Syncing is slow, so it comes first. Little time then passes between the last check and the swap. */
    bool replaces = folder_has_content(result->path);
    const struct audience readers = result->permissions.readers;
    if (!finish(result, result->work_path, replaces, err) || !check_folder_is_replaceable(result, err) ||
        (readers.who != result->permissions.readers.who && !finish(result, result->work_path, true, err)) ||
        !swap_content(result->temporary.path, err))
        return false;
    /* The folder itself reveals only names and sizes, and may be another user's, so a failure here is
     * ignored. */
    if (replaces && result->permissions.readers.who != AUDIENCE_EVERYONE)
        permissions_apply(&result->permissions, result->path, &(runnel_error){ 0 });
    return true;
}

bool result_begin_recording(struct result *result, const struct result_request *request, runnel_error *err)
{
    if (!place_folder(result, request, err))
        return false;
    if (result->placing == RESULT_BESIDE) {
        result->is_new = begin_beside(result, err) && take_name(result, err);
        temporary_remove(&result->temporary);
        result->temporary = (struct temporary){ 0 };
        if (!result->is_new)
            return false;
    } else if (folder_has_content(result->path)) {
        if (!temporary_make(&result->temporary, result->path))
            return fail_errno(err, "write", result->name);
        if (!swap_set_aside(result->temporary.path, err))
            return false;
    }
    result->placing = RESULT_RECORDING;
    result->work_path = result->path;
    /* Until the recording ends, its files have the umask's modes, so the folder's mode must keep others
     * out. */
    return result->permissions.readers.who == AUDIENCE_EVERYONE ||
           permissions_apply(&result->permissions, result->path, err);
}

/* What was recorded stays even after a failure, since it cannot be made again. */
static void end_recording(const struct result *result, runnel_error *err)
{
    const bool replaces = *result->temporary.path;
    if (failed(err) && !folder_has_content(result->path)) {
        if (result->is_new)
            rmdir(result->path);
        return;
    }
    if (tree_visit(result->path, finish_entry, &(struct result_finishing){ &result->permissions, replaces },
                   err) &&
        replaces)
        swap_commit(result->temporary.path, err);
}

/* Makes a message name the path that the user gave, and not the temporary one, which has been removed. */
static void hide_work_path(const struct result *result, runnel_error *err)
{
    size_t size = strlen(result->work_path);
    if (strncmp(err->file, result->work_path, size) != 0)
        return;
    char rest[sizeof err->file];
    memcpy(rest, err->file + size, strlen(err->file + size) + 1);
    if (snprintf(err->file, sizeof err->file, "%s%s", result->name, rest) < 0)
        err->file[0] = '\0';
}

bool result_end(struct result *result, runnel_error *err)
{
    if (result->placing == RESULT_RECORDING)
        end_recording(result, err);
    else if (result->placing == RESULT_INSIDE && !failed(err))
        replace_content(result, err);
    else if (result->placing == RESULT_BESIDE && !failed(err))
        take_name(result, err);
    temporary_remove(&result->temporary);
    if (failed(err) && result->work_path && result->placing != RESULT_IN_PLACE)
        hide_work_path(result, err);
    arena_free(&result->arena);
    *result = (struct result){ 0 };
    return !failed(err);
}
