/* Completing a tracer's metadata with what only the running program knows. */
#ifndef RT_BLANKS_H
#define RT_BLANKS_H

#include "rt/system.h"

/* The Unix time, in nanoseconds, at which CLOCK_MONOTONIC was 0. */
int64_t measure_epoch(void);

/* Returns text to munmap(), or NULL. */
char *blanks_fill(const char *const *pieces, const char uuid[UUID_CHARACTERS], int64_t epoch, size_t *size,
                  runnel_error *err);

#endif
