/* A result folder or file: built under a hidden name, and given its own only when it is whole. */
#ifndef JOB_RESULT_H
#define JOB_RESULT_H

#include "base/arena.h"

/* An existing result is replaced only with `force`, only if it is a regular file or a folder of nothing but
 * traces, and never if it overlaps an input. An empty folder counts as no result. */
struct result_request {
    const char *path;
    bool force;
    const char *const *inputs; /* Those that are no paths, such as "-", are ignored. */
    size_t input_count;
};

struct result {
    const char *work_path; /* Where to write. It exists, and is empty. */

    /* Private. */
    struct arena arena;
    const char *path;
    enum { RESULT_IN_PLACE, RESULT_BESIDE, RESULT_INSIDE } placing;
    bool may_replace;
};

/* Missing parent folders are made. Whatever these return, result_end() must follow. */
bool result_begin_folder(struct result *result, const struct result_request *request, runnel_error *err);

/* A device or a FIFO is its own `work_path`. */
bool result_begin_file(struct result *result, const struct result_request *request, runnel_error *err);

/* If `err` is clear the result takes its name, and otherwise it is removed. Returns whether it is there. */
bool result_end(struct result *result, runnel_error *err);

/* For a recording, which is written in place: leaves an empty folder at the path, by the same rules. */
bool result_clear_folder(const struct result_request *request, runnel_error *err);

#endif
