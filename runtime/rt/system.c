#include "rt/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void hide_controls(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7F)
            *text = '?';
}

bool rt_fail(runnel_error *err, runnel_code code, const char *file, const char *format, ...)
{
    if (err->code != RUNNEL_OK)
        return false;
    *err = (runnel_error){ .code = code, .offset = RUNNEL_NO_OFFSET };
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    size_t size = file ? strlen(file) : 0, kept = size < sizeof err->file ? size : sizeof err->file - 1;
    if (kept)
        memcpy(err->file, file + size - kept, kept);
    hide_controls(err->message);
    hide_controls(err->file);
    return false;
}

bool rt_fail_memory(runnel_error *err)
{
    return rt_fail(err, RUNNEL_NO_MEMORY, NULL, "out of memory");
}

bool rt_fail_errno(runnel_error *err, const char *action, const char *file)
{
    runnel_code code = errno == ENOENT ? RUNNEL_NOT_FOUND : errno == ENOMEM ? RUNNEL_NO_MEMORY : RUNNEL_IO;
    return rt_fail(err, code, file, "cannot %s: %s", action, strerror(errno));
}

void pause_for(uint64_t nanoseconds)
{
    const struct timespec time = timespec_of(nanoseconds);
    nanosleep(&time, NULL);
}

bool rt_path(char path[PATH_MAX], runnel_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(path, PATH_MAX, format, args);
    va_end(args);
    return (size >= 0 && size < PATH_MAX) || rt_fail(err, RUNNEL_IO, path, "the path is too long");
}

bool rt_make_folder(const char *folder, char absolute[PATH_MAX], runnel_error *err)
{
    char path[PATH_MAX];
    if (!rt_path(path, err, "%s/", folder))
        return false;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return rt_fail_errno(err, "make this folder", path);
        *slash = '/';
    }
    return realpath(path, absolute) || rt_fail_errno(err, "use this folder", folder);
}

void *map_zeros(size_t size, runnel_error *err)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED || rt_fail_memory(err) ? memory : NULL;
}

bool write_parts(int descriptor, struct iovec *parts, int count)
{
    while (count) {
        ssize_t written = writev(descriptor, parts, count);
        if (written < 0 && errno != EINTR)
            return false;
        size_t done = written < 0 ? 0 : (size_t)written;
        for (; count && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (count)
            *parts = (struct iovec){ (char *)parts->iov_base + done, parts->iov_len - done };
    }
    return true;
}

bool is_locked(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno != ENOENT;
    bool is_free = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    close(descriptor);
    return !is_free;
}

bool random_uuid(char text[UUID_CHARACTERS + 1], runnel_error *err)
{
    /* RFC 4122's version 4: each x is a random digit, and y is one of four. */
    static const char pattern[] = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx", digits[] = "0123456789abcdef";
    uint8_t random[UUID_CHARACTERS];
    if (getentropy(random, sizeof random) != 0)
        return rt_fail_errno(err, "get random bytes", NULL);
    memcpy(text, pattern, sizeof pattern);
    for (size_t i = 0; i < UUID_CHARACTERS; i++)
        if (pattern[i] == 'x' || pattern[i] == 'y')
            text[i] = digits[pattern[i] == 'x' ? random[i] % 16 : 8 + random[i] % 4];
    return true;
}

void copy_plain_name(char *to, size_t size, const char *name)
{
    size_t i = 0;
    for (; i + 1 < size && name[i]; i++) {
        char c = name[i];
        bool is_word = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
        to[i] = (char)(is_word || (i && (c == '.' || c == '-')) ? c : '_');
    }
    to[i] = '\0';
}
