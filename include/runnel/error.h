/* How every call of the library reports a failure. */
#ifndef RUNNEL_ERROR_H
#define RUNNEL_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#if defined(__GNUC__)
#define RUNNEL_API __attribute__((visibility("default")))
#else
#define RUNNEL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions may add codes. */
typedef enum runnel_code {
    RUNNEL_OK = 0,
    RUNNEL_INVALID = 1,     /* The input breaks its format's rules. */
    RUNNEL_LIMIT = 2,       /* The input is past one of the limits in docs/limits.md. */
    RUNNEL_UNSUPPORTED = 3, /* Valid, but this build or the chosen format cannot do it. */
    RUNNEL_USAGE = 4,       /* The caller's arguments are wrong. */
    RUNNEL_NOT_FOUND = 5,   /* No such path, trace, class or field. */
    RUNNEL_IO = 6,          /* The system refused to read or write. */
    RUNNEL_NO_MEMORY = 7,
    RUNNEL_STOPPED = 8, /* The caller's progress handler said so. */
} runnel_code;

#define RUNNEL_NO_OFFSET UINT64_MAX

/* The only error type. It belongs to the caller, holds no pointers and needs no freeing. Start with
 * `runnel_error err = { 0 };`, and never pass NULL in its place. A call given an error that is already set
 * does nothing, and takes the NULL that the failed call returned, so one check at the end is enough. */
typedef struct runnel_error {
    runnel_code code;      /* RUNNEL_OK until something fails; the first failure stays. */
    uint32_t line, column; /* In text, from 1; 0 in binary data. */
    uint32_t caret;        /* The byte of `excerpt` that `column` is. */
    uint64_t offset;       /* Bytes from the start of `file`, or RUNNEL_NO_OFFSET. */
    char file[512];        /* Empty if none; a long path keeps its end. */
    char message[384];     /* What was found and what was expected. Holds no control characters. */
    char excerpt[128];     /* The source line around `column`; empty if there is none. */
} runnel_error;

/* Writes the error to `to` with its place, source line and caret. Returns the exit status that the
 * runnel command gives it: 0 for RUNNEL_OK (nothing is written), 1 for bad input, else 2. */
RUNNEL_API int runnel_error_report(const runnel_error *err, FILE *to);

/* The library's version, such as "1.0.0". */
RUNNEL_API const char *runnel_version(void);

#ifdef __cplusplus
}
#endif

#endif
