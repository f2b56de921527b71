/* Packets into a file, on a POSIX system. */
#ifndef RUNNEL_POSIX_H
#define RUNNEL_POSIX_H

#include "runnel_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

struct runnel_posix {
    struct runnel_backend backend;
    int fd;
    int error; /* The errno of the first write that failed. Events after it are discarded. */
};

/* Creates or empties the file. `packet` must last until it is closed. Returns NULL with errno set on failure.
 */
struct runnel_backend *runnel_posix_open(struct runnel_posix *file, const char *path, void *packet,
                                         uint32_t packet_size);

/* Flush the tracer first. Returns 0, or -1 with errno set if any packet could not be written. */
int runnel_posix_close(struct runnel_posix *file);

/* A clock callback: CLOCK_MONOTONIC in nanoseconds. */
uint64_t runnel_posix_clock(void *unused);

#ifdef __cplusplus
}
#endif

#endif
