#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { UNSIZED_STEP = 64 << 10 };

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
    bool in_mib = limit >> 20;
    error_set(err, RUNNEL_LIMIT, "the file is larger than the limit of %zu %s", in_mib ? limit >> 20 : limit,
              in_mib ? "MiB" : "bytes");
    error_locate(err, path, RUNNEL_NO_OFFSET);
    return false;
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
    while (size) {
        ssize_t count = write(fd, data, size);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            break;
        data += count;
        size -= (size_t)count;
    }
    return close(fd) == 0 && !size;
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
