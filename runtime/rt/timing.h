/* Clocks and pauses, in nanoseconds. */
#ifndef RT_TIMING_H
#define RT_TIMING_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t nanoseconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t monotonic_now(void)
{
    return nanoseconds_of(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){ (time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND) };
}

/* A signal may end it early. */
void pause_for(uint64_t nanoseconds);

#endif
