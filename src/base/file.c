#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 64 << 10 };

static bool read_all(int fd, const char *path, size_t limit, struct buffer *out, runnel_error *err)
{
    for (size_t total = 0; total <= limit;) {
        char *to = buffer_reserve(out, CHUNK);
        if (!to)
            return fail_memory(err);
        ssize_t count = read(fd, to, CHUNK);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return count == 0 || fail_errno(err, "read", path);
        buffer_commit(out, to + count);
        total += (size_t)count;
    }
    error_set(err, RUNNEL_LIMIT, "the file is larger than the limit of %zu bytes", limit);
    error_locate(err, path, RUNNEL_NO_OFFSET);
    return false;
}

bool file_read(const char *path, size_t limit, struct buffer *out, runnel_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "open", path);
    bool ok = read_all(fd, path, limit, out, err);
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
    struct buffer name = { 0 };
    buffer_printf(&name, "%s.%ld.part", path, (long)getpid());
    const char *temporary = buffer_text(&name);
    bool ok = buffer_check(&name, err);
    int fd = ok ? open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (fd < 0 || !write_and_close(fd, data, size) || rename(temporary, path) != 0)
        ok = fail_errno(err, "write", path);
    if (!ok && fd >= 0)
        unlink(temporary);
    buffer_free(&name);
    return ok;
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first, second;
    return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
