#include "input/files.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/tree.h"
#include "input/rings/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool entry_examine(const char *path, struct entry *entry, runnel_error *err)
{
    struct stat status;
    if (stat(*path ? path : ".", &status) != 0) {
        bool is_absent = errno == ENOENT || errno == ENOTDIR;
        *entry = (struct entry){ .kind = is_absent        ? ENTRY_ABSENT
                                         : errno == ELOOP ? ENTRY_LOOP
                                                          : ENTRY_FORBIDDEN };
        return err && fail_errno(err, "open", path);
    }
    *entry = (struct entry){
        .kind = S_ISREG(status.st_mode)   ? ENTRY_FILE
                : S_ISDIR(status.st_mode) ? ENTRY_FOLDER
                                          : ENTRY_OTHER,
        .size = (uint64_t)status.st_size,
        .id = { status.st_dev, status.st_ino },
    };
    return true;
}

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

int descriptor_open_file(const char *path)
{
    /* Without O_NONBLOCK, a file that someone replaced with a FIFO would hang the open. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

int descriptor_open_pipe(const char *path)
{
    return strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

void descriptor_close(int descriptor)
{
    close(descriptor);
}

bool descriptor_read(int descriptor, const char *path, uint64_t offset, uint8_t *to, size_t size,
                     uint64_t file_size, runnel_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, to + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR)
            return fail_errno(err, "read", path);
        if (got == 0) {
            error_set(err, RUNNEL_IO, "the file shrank while it was being read; it had %" PRIu64 " bytes",
                      file_size);
            error_locate(err, path, offset + done);
            return false;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool descriptor_read_next(int descriptor, const char *path, uint8_t *to, size_t *size, runnel_error *err)
{
    ssize_t got;
    while ((got = read(descriptor, to, *size)) < 0)
        if (errno != EINTR)
            return fail_errno(err, "read", path);
    *size = (size_t)got;
    return true;
}

bool metadata_file_read(const char *path, struct buffer *bytes, runnel_error *err)
{
    if (path_is_ring(path))
        return ring_read_metadata(path, bytes, err);
    return strcmp(path, "-") == 0 ? file_read_descriptor(STDIN_FILENO, path, LIMIT_METADATA_BYTES, bytes, err)
                                  : file_read(path, LIMIT_METADATA_BYTES, bytes, err);
}
