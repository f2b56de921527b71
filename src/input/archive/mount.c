#include "input/archive/mount.h"

#include "base/file.h"
#include "input/archive/unpack.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mount *mounts; /* In the order of their descriptors. */

/* Finds the regular file that `path` is, or treats as a folder. */
static bool find_outer_file(const char *path, char outer[PATH_MAX], struct mount *key)
{
    struct stat status;
    if (snprintf(outer, PATH_MAX, "%s", path) >= PATH_MAX)
        return false;
    while (stat(outer, &status) != 0) {
        char *slash = strrchr(outer, '/');
        if (errno != ENOTDIR || !slash)
            return false;
        *slash = '\0';
    }
    const uint64_t state[] = { status.st_dev, status.st_ino, (uint64_t)status.st_size,
                               (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec };
    memcpy(key->file_state, state, sizeof state);
    return S_ISREG(status.st_mode);
}

static struct mount *acquire(const struct mount *key)
{
    pthread_mutex_lock(&lock);
    struct mount *mount = mounts;
    while (mount && memcmp(mount->file_state, key->file_state, sizeof key->file_state) != 0)
        mount = mount->next;
    if (mount)
        mount->users++;
    pthread_mutex_unlock(&lock);
    return mount;
}

struct mount *mount_of_path(const char *path, const char **inner)
{
    char outer[PATH_MAX];
    struct mount key;
    const int cause = errno;
    struct mount *mount = find_outer_file(path, outer, &key) ? acquire(&key) : NULL;
    *inner = mount ? path + strlen(outer) : NULL;
    errno = cause;
    return mount;
}

struct mount *mount_of_descriptor(int descriptor)
{
    pthread_mutex_lock(&lock);
    struct mount *mount = mounts;
    while (mount && (size_t)(descriptor - mount->first_descriptor) >= mount->members.count)
        mount = mount->next;
    if (mount)
        mount->users++;
    pthread_mutex_unlock(&lock);
    return mount;
}

/* It takes the first gap in the descriptors that is wide enough. */
static bool enlist(struct mount *mount, runnel_error *err)
{
    pthread_mutex_lock(&lock);
    struct mount **link = &mounts;
    int first = FIRST_MEMBER_DESCRIPTOR;
    for (; *link && (size_t)((*link)->first_descriptor - first) < mount->members.count; link = &(*link)->next)
        first = (*link)->first_descriptor + (int)(*link)->members.count;
    const bool fits = (size_t)(INT_MAX - first) >= mount->members.count;
    if (fits) {
        mount->first_descriptor = first;
        mount->users = 1;
        mount->next = *link;
        *link = mount;
    }
    pthread_mutex_unlock(&lock);
    return fits || fail(err, RUNNEL_LIMIT, "the archives that are open have too many members");
}

static void mount_free(struct mount *mount)
{
    members_free(&mount->members);
    free(mount);
}

static struct mount *mount_new(int descriptor, const char *path, const struct mount *key, runnel_error *err)
{
    struct mount *mount = calloc(1, sizeof *mount);
    if (!mount) {
        fail_memory(err);
        return NULL;
    }
    memcpy(mount->file_state, key->file_state, sizeof key->file_state);
    if (archive_unpack(descriptor, path, key->file_state[2], &mount->members, err) && enlist(mount, err))
        return mount;
    error_locate(err, path, RUNNEL_NO_OFFSET);
    mount_free(mount);
    return NULL;
}

struct mount *mount_open(const char *path, bool may_be_whole, runnel_error *err)
{
    char outer[PATH_MAX];
    struct mount key;
    if (!find_outer_file(path, outer, &key) || (!may_be_whole && strcmp(path, outer) == 0))
        return NULL;
    /* A file that cannot be read is reported by whoever tries next. */
    const int descriptor = file_open(outer);
    if (descriptor < 0)
        return NULL;
    uint8_t start[ARCHIVE_START_BYTES] = { 0 };
    struct mount *mount = NULL;
    if (pread(descriptor, start, sizeof start, 0) > 0 && archive_matches(start) && !(mount = acquire(&key)))
        mount = mount_new(descriptor, outer, &key, err);
    close(descriptor);
    return mount;
}

void mount_release(struct mount *mount)
{
    const int cause = errno;
    pthread_mutex_lock(&lock);
    const bool is_last = --mount->users == 0;
    struct mount **link = &mounts;
    while (is_last && *link != mount)
        link = &(*link)->next;
    if (is_last)
        *link = mount->next;
    pthread_mutex_unlock(&lock);
    if (is_last)
        mount_free(mount);
    errno = cause;
}
