/* The runtime's own few utilities, since it links with nothing but libc. */
#ifndef RT_SYSTEM_H
#define RT_SYSTEM_H

#include "rt/layout.h"
#include "rt/timing.h"

#include <limits.h>
#include <runnel/error.h>
#include <sys/uio.h>

/* Each returns false, and keeps an earlier failure. `file` may be NULL. */
bool rt_fail(runnel_error *err, runnel_code code, const char *file, const char *format, ...)
    __attribute__((cold, format(printf, 4, 5)));
bool rt_fail_errno(runnel_error *err, const char *action, const char *file) __attribute__((cold));
bool rt_fail_memory(runnel_error *err) __attribute__((cold));

bool rt_path(char path[PATH_MAX], runnel_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Makes the folder and its parents as needed. The path it gives stays right if the process changes folder. */
bool rt_make_folder(const char *folder, char absolute[PATH_MAX], runnel_error *err);

/* Memory that, unlike malloc()'s, may be taken and given back in a signal handler. NULL on failure. */
void *map_zeros(size_t size, runnel_error *err);

/* Changes `parts`. On failure, errno says why. */
bool write_parts(int descriptor, struct iovec *parts, int count);

/* Whether someone holds an exclusive flock() on the path. In doubt, true. Safe in a signal handler. */
bool is_locked(const char *path);

bool random_uuid(char text[UUID_CHARACTERS + 1], runnel_error *err);

/* Copies at most `size - 1` bytes, and makes them safe in a file name and in a string of any metadata. */
void copy_plain_name(char *to, size_t size, const char *name);

#endif
