/* Filling in a runnel_error. Each fail function returns false and keeps an earlier failure. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/compiler.h"

#include <runnel/error.h>
#include <stdarg.h>

/* Source text that errors can point into. */
struct source_text {
    const char *file;
    const char *text;
    size_t size;
};

COLD void error_set(runnel_error *err, runnel_code code, const char *format, ...) PRINTF_LIKE(3);
COLD void error_vset(runnel_error *err, runnel_code code, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

/* These add a place to a failure that has none yet. */
COLD void error_locate(runnel_error *err, const char *file, uint64_t offset);
COLD void error_locate_in_text(runnel_error *err, const struct source_text *source, size_t offset);

/* "cannot ACTION: <errno's text>", at `file`. */
COLD void error_set_errno(runnel_error *err, const char *action, const char *file);

/* Writes the place, `label` (such as "warning: ") and the message, then any source line and caret. */
void error_print(const runnel_error *err, const char *label, FILE *to);

/* Macros and inline functions, so that the compiler and the analyser see the `false`. */
#define fail(err, ...) (error_set(err, __VA_ARGS__), false)
#define fail_in_file(err, file, ...)                                                                         \
    (error_set(err, __VA_ARGS__), error_locate(err, file, RUNNEL_NO_OFFSET), false)
#define fail_in_text(err, source, offset, ...)                                                               \
    (error_set(err, RUNNEL_INVALID, __VA_ARGS__), error_locate_in_text(err, source, offset), false)

static inline bool fail_memory(runnel_error *err)
{
    return fail(err, RUNNEL_NO_MEMORY, "out of memory");
}

static inline bool fail_errno(runnel_error *err, const char *action, const char *file)
{
    error_set_errno(err, action, file);
    return false;
}

static inline bool failed(const runnel_error *err)
{
    return err->code != RUNNEL_OK;
}

/* What was read is to blame, and not the system or the request. */
static inline bool is_fault_of_input(const runnel_error *err)
{
    return err->code == RUNNEL_INVALID || err->code == RUNNEL_LIMIT || err->code == RUNNEL_UNSUPPORTED;
}

/* Hands `from` over to `err`, unless that has failed already. */
static inline bool fail_with(runnel_error *err, const runnel_error *from)
{
    if (!failed(err))
        *err = *from;
    return false;
}

#endif
