#include "rt/abandoned.h"

#include "rt/collector.h"
#include "rt/view.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A new folder is unlocked for a moment, but it has no ring file yet. So only a folder with one counts as
 * abandoned. */
static bool has_ring_file(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (is_ring_name(entry->d_name))
            return true;
    return false;
}

static bool mark_as_named(DIR *folder)
{
    int mark = openat(dirfd(folder), ".named", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return mark >= 0 && close(mark) == 0;
}

static void name_if_abandoned(const char *path)
{
    struct stat status;
    bool is_own = lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    DIR *folder = is_own ? opendir(path) : NULL;
    if (!folder)
        return;
    if (has_ring_file(folder) && !is_locked(path) && mark_as_named(folder))
        dprintf(STDERR_FILENO,
                "runnel-rt: %s: an earlier recording left events here that may not have been sent; "
                "\"runnel recover\" makes a trace of them, and the folder can then be removed\n",
                path);
    closedir(folder);
}

void name_abandoned_rings(const char *temporary_folder)
{
    DIR *folder = opendir(temporary_folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[PATH_MAX];
        runnel_error too_long = { 0 };
        if (strncmp(entry->d_name, TEMPORARY_RINGS_PREFIX, strlen(TEMPORARY_RINGS_PREFIX)) == 0 &&
            rt_path(path, &too_long, "%s/%s", temporary_folder, entry->d_name))
            name_if_abandoned(path);
    }
    closedir(folder);
}
