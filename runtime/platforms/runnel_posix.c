#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif

#include "runnel_posix.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static int posix_is_full(const struct runnel_backend *backend)
{
    return ((const struct runnel_posix *)backend)->error != 0;
}

/* Tracing must not change the errno that the traced program sees. */
static void posix_deliver(struct runnel_backend *backend, uint32_t size)
{
    struct runnel_posix *file = (struct runnel_posix *)backend;
    const int saved = errno;
    uint32_t done = 0;

    while (done < size && !file->error) {
        const ssize_t count = write(file->fd, backend->packet + done, size - done);

        if (count > 0)
            done += (uint32_t)count;
        else if (count == 0 || errno != EINTR)
            file->error = count ? errno : EIO;
    }
    errno = saved;
}

struct runnel_backend *runnel_posix_open(struct runnel_posix *file, const char *path, void *packet,
                                         uint32_t packet_size)
{
    file->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    file->error = 0;
    file->backend.packet = (uint8_t *)packet;
    file->backend.packet_size = packet_size;
    file->backend.is_read_in_place = 0;
    file->backend.is_full = posix_is_full;
    file->backend.deliver = posix_deliver;
    return file->fd < 0 ? NULL : &file->backend;
}

int runnel_posix_close(struct runnel_posix *file)
{
    const int result = close(file->fd);

    file->fd = -1;
    if (file->error)
        errno = file->error;
    return file->error ? -1 : result;
}

uint64_t runnel_posix_clock(void *unused)
{
    struct timespec now;

    (void)unused;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
