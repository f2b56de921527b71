#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { UNSIZED_STEP = 64 << 10 };

int file_open(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

bool file_read_at(int descriptor, const char *path, uint64_t offset, uint8_t *to, size_t size,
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

bool file_write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool fail_too_large(runnel_error *err, const char *path, size_t limit)
{
    const bool in_mib = limit >> 20;
    return fail_in_file(err, path, RUNNEL_LIMIT, "the file is larger than the limit of %zu %s",
                        in_mib ? limit >> 20 : limit, in_mib ? "MiB" : "bytes");
}

bool file_read_descriptor(int descriptor, const char *path, size_t limit, struct buffer *out,
                          runnel_error *err)
{
    struct stat status;
    uint64_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    /* With a byte to spare, the read that finds the end needs no more room. */
    size_t wanted = size ? (size_t)size + 1 : UNSIZED_STEP;
    for (size_t start = out->size; size <= limit && out->size - start <= limit; wanted = 1) {
        char *to = buffer_reserve(out, wanted);
        if (!to)
            return fail_memory(err);
        ssize_t got = read(descriptor, to, out->capacity - out->size);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return fail_errno(err, "read", path);
        out->size += got > 0 ? (size_t)got : 0;
    }
    return fail_too_large(err, path, limit);
}

bool file_read(const char *path, size_t limit, struct buffer *out, runnel_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_errno(err, "open", path);
    bool ok = file_read_descriptor(fd, path, limit, out, err);
    close(fd);
    return ok;
}

static bool write_and_close(int fd, const char *data, size_t size)
{
    const bool is_written = file_write_all(fd, data, size);
    return close(fd) == 0 && is_written;
}

bool file_replace(const char *path, const void *data, size_t size, runnel_error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return (fd >= 0 && write_and_close(fd, data, size)) || fail_errno(err, "write", path);
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first, second;
    return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *temporary_parent(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int file_open_nameless(runnel_error *err)
{
    int descriptor = open(temporary_parent(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        return descriptor;

    /* Some file systems, such as NFS, cannot make a file that never has a name. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.runnel-XXXXXX", temporary_parent());
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    else
        fail_errno(err, "make a temporary file", temporary_parent());
    return descriptor;
}
