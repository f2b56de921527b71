#include "result/swap.h"

#include "base/tree.h"
#include "result/permissions.h"
#include "result/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct swap {
    char folder[PATH_MAX];
    char new[PATH_MAX], old[PATH_MAX], replaced[PATH_MAX];
};

static void swap_init(struct swap *swap, const char *temporary)
{
    snprintf(swap->folder, sizeof swap->folder, "%s", temporary);
    path_go_up(swap->folder);
    temporary_entry(temporary, SWAP_NEW, swap->new);
    temporary_entry(temporary, "old", swap->old);
    temporary_entry(temporary, "replaced", swap->replaced);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_no_content(void *context, const char *path, const char *name, runnel_error *err)
{
    (void)context;
    (void)path;
    (void)err;
    return is_temporary_name(name);
}

bool folder_has_content(const char *folder)
{
    return !tree_visit(folder, is_no_content, NULL, &(runnel_error){ 0 });
}

struct file_move {
    const char *to;
    bool takes_metadata;
};

static bool move_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct file_move *move = context;
    if (is_temporary_name(name) || (strcmp(name, "metadata") == 0) != move->takes_metadata)
        return true;
    char target[PATH_MAX + NAME_MAX + 2];
    struct stat status;
    snprintf(target, sizeof target, "%s/%s", move->to, name);
    if (lstat(target, &status) == 0)
        errno = EEXIST;
    else if (rename(path, target) == 0)
        return true;
    return fail_errno(err, "move", path);
}

/* Readers take a folder for a trace while it has its metadata, so the metadata is moved out first and moved
 * in last. */
static bool move_out(const struct swap *swap, const char *to, runnel_error *err)
{
    return tree_visit(swap->folder, move_entry, &(struct file_move){ to, true }, err) &&
           tree_visit(swap->folder, move_entry, &(struct file_move){ to, false }, err);
}

static bool move_in(const struct swap *swap, const char *from, runnel_error *err)
{
    return tree_visit(from, move_entry, &(struct file_move){ swap->folder, false }, err) &&
           tree_visit(from, move_entry, &(struct file_move){ swap->folder, true }, err);
}

bool swap_set_aside(const char *temporary, runnel_error *err)
{
    struct swap swap;
    swap_init(&swap, temporary);
    return (mkdir(swap.old, S_IRWXU) == 0 || fail_errno(err, "write", swap.folder)) &&
           move_out(&swap, swap.old, err) &&
           (rename(swap.old, swap.replaced) == 0 || fail_errno(err, "write", swap.folder));
}

static bool discard_old(const struct swap *swap, const char *temporary, runnel_error *err)
{
    char discarded[PATH_MAX];
    return (!folder_has_content(swap->replaced) || path_sync(swap->folder, err)) &&
           (rename(swap->replaced, temporary_entry(temporary, "discarded", discarded)) == 0 ||
            fail_errno(err, "write", swap->folder));
}

bool swap_commit(const char *temporary, runnel_error *err)
{
    struct swap swap;
    swap_init(&swap, temporary);
    return discard_old(&swap, temporary, err);
}

static bool holds_working_folder(const char *folder)
{
    char working[PATH_MAX];
    return getcwd(working, sizeof working) && path_is_within(working, folder);
}

/* Returns false, with nothing changed, where it cannot be done in one step: for a mount point, a folder of
 * another user or in one that we may not write, and on some file systems. */
static bool exchange(const struct swap *swap, runnel_error *err)
{
    struct temporary beside;
    char parent[PATH_MAX], waiting[PATH_MAX];
    memcpy(parent, swap->folder, sizeof parent);
    if (holds_working_folder(swap->folder) || !path_go_up(parent) || !temporary_make(&beside, parent))
        return false;
    temporary_entry(beside.path, SWAP_NEW, waiting);
    bool has_left = permissions_copy(swap->folder, swap->new) && rename(swap->new, waiting) == 0;
    bool is_done = has_left && renameat2(AT_FDCWD, waiting, AT_FDCWD, swap->folder, RENAME_EXCHANGE) == 0;
    if (is_done && !path_sync(parent, err))
        renameat2(AT_FDCWD, waiting, AT_FDCWD, swap->folder, RENAME_EXCHANGE);
    if (has_left && !is_done && rename(waiting, swap->new) != 0)
        fail_errno(err, "write", swap->folder);
    temporary_remove(&beside);
    return is_done || failed(err);
}

bool swap_content(const char *temporary, runnel_error *err)
{
    struct swap swap;
    swap_init(&swap, temporary);
    /* An empty folder is filled and not exchanged: someone made it for this result, and a shell may be in
     * it. */
    if (folder_has_content(swap.folder) && exchange(&swap, err))
        return !failed(err);
    if (!swap_set_aside(temporary, err))
        return false;
    if (move_in(&swap, swap.new, err) && discard_old(&swap, temporary, err))
        return true;
    if (move_out(&swap, swap.new, &(runnel_error){ 0 }))
        rename(swap.replaced, swap.old);
    return false;
}

bool swap_settle(const char *temporary)
{
    struct swap swap;
    runnel_error ignored = { 0 };
    swap_init(&swap, temporary);
    if (is_folder(swap.replaced)) {
        if (is_folder(swap.new) && !move_in(&swap, swap.new, &ignored))
            return false;
        if (folder_has_content(swap.folder))
            return discard_old(&swap, temporary, &ignored);
        if (rename(swap.replaced, swap.old) != 0)
            return false;
    }
    return !is_folder(swap.old) || move_in(&swap, swap.old, &ignored);
}
