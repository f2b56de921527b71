#include "result/temporary.h"

#include "base/tree.h"
#include "result/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Readers skip names that start with a dot. */
#define PREFIX ".runnel-"
#define SUFFIX ".part"

/* The lock is on a file, since NFS does not pass a lock on a folder to other hosts. */
#define LOCK_NAME "lock"

enum { MOST_ATTEMPTS = 10000 };

const char *temporary_entry(const char *temporary_path, const char *name, char path[PATH_MAX])
{
    if (snprintf(path, PATH_MAX, "%s/%s", temporary_path, name) >= PATH_MAX)
        *path = '\0';
    return path;
}

static int open_lock(const char *temporary_path, int flags)
{
    char path[PATH_MAX];
    return open(temporary_entry(temporary_path, LOCK_NAME, path), O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags,
                S_IRUSR | S_IWUSR);
}

/* errno is EEXIST if another name may do. */
static bool make_and_lock(struct temporary *temporary)
{
    if (mkdir(temporary->path, S_IRWXU) != 0)
        return false;
    temporary->lock = open_lock(temporary->path, O_CREAT | O_EXCL);
    if (temporary->lock < 0) {
        int cause = errno == ENOENT ? EEXIST : errno;
        rmdir(temporary->path);
        errno = cause;
        return false;
    }
    /* Another process may have removed the folder before we locked it. On a file system with no locks, no
     * process removes another's folders. */
    struct stat status;
    if ((flock(temporary->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        fstat(temporary->lock, &status) == 0 && status.st_nlink)
        return true;
    close(temporary->lock);
    errno = EEXIST;
    return false;
}

bool temporary_make(struct temporary *temporary, const char *parent)
{
    /* No name is used twice, since another process may still be removing the earlier folder of that name. */
    static atomic_uint made;
    errno = EEXIST;
    for (unsigned attempt = 0; errno == EEXIST && attempt < MOST_ATTEMPTS; attempt++) {
        if (snprintf(temporary->path, sizeof temporary->path, "%s/" PREFIX "%ld-%u" SUFFIX,
                     strcmp(parent, "/") == 0 ? "" : parent, (long)getpid(), made++) >= TEMPORARY_PATH_BYTES)
            errno = ENAMETOOLONG;
        else if (make_and_lock(temporary))
            return true;
    }
    *temporary->path = '\0';
    return false;
}

static void remove_locked(const char *path, int lock)
{
    bool is_settled = swap_settle(path);
    /* NFS cannot remove an open file, nor the folder around it, so the lock is closed first. Once the swap is
     * settled, nothing in the folder needs the lock. */
    if (lock >= 0)
        close(lock);
    if (is_settled)
        tree_remove(path);
}

void temporary_remove(const struct temporary *temporary)
{
    if (*temporary->path)
        remove_locked(temporary->path, temporary->lock);
}

bool is_temporary_name(const char *name)
{
    int size = 0;
    return sscanf(name, PREFIX "%*9[0-9]-%*9[0-9]" SUFFIX "%n", &size) == 0 && size && !name[size];
}

/* If the folder's process is dead, sets `*lock` to the folder's lock, or to -1 if it has no lock file. */
static bool take_over(const char *path, const char *name, int *lock)
{
    *lock = open_lock(path, 0);
    if (*lock < 0) {
        /* A folder has no lock file for a moment after it is made, and while it is removed. The process id in
         * its name then decides. */
        pid_t maker = (pid_t)strtol(name + strlen(PREFIX), NULL, 10);
        return (errno == ENOENT || errno == ENOTDIR) &&
               (maker == getpid() || (kill(maker, 0) != 0 && errno == ESRCH));
    }
    if (flock(*lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    close(*lock);
    return false;
}

bool temporary_is_in_use(const char *path, const char *name)
{
    int lock;
    if (!take_over(path, name, &lock))
        return true;
    if (lock >= 0)
        close(lock);
    return false;
}

static bool sweep_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    struct stat status;
    int lock;
    (void)context;
    (void)err;
    if (is_temporary_name(name) && lstat(path, &status) == 0 && status.st_uid == geteuid() &&
        !S_ISLNK(status.st_mode) && take_over(path, name, &lock))
        remove_locked(path, lock);
    return true;
}

void temporary_sweep(const char *folder)
{
    tree_visit(folder, sweep_entry, NULL, &(runnel_error){ 0 });
}
