/* A result folder or file. It is built in a temporary folder, and takes its name only when it is whole; if it
 * replaces something, only when it is on disk too. It is no more open to other users than its inputs are, or
 * than what it replaces. */
#ifndef RESULT_RESULT_H
#define RESULT_RESULT_H

#include "base/arena.h"
#include "result/permissions.h"
#include "result/temporary.h"

struct catalog;

/* An existing result is replaced only with `force`, only if it is a regular file or a folder of nothing but
 * traces, and never if it overlaps an input. An empty folder counts as no result. */
struct result_request {
    const char *path; /* It must last until the result ends. */
    bool force;
    const char *const *inputs; /* Those that are no paths, such as URLs, are ignored. */
    size_t input_count;
    const char
        *more_inputs[6]; /* Those that options name, such as the metadata and the key. Any may be NULL. */
    const struct catalog *catalogs[2]; /* Their files are inputs too. Either may be NULL. */
    bool overwrites;                   /* A file that is no part of a trace is replaced without `force`. */
    bool is_private;                   /* Not all inputs are known, so the result is for its owner alone. */
};

struct result {
    const char *work_path; /* Where to write. It exists, and is empty. */

    /* Private. */
    struct arena arena;
    const char *name, *path; /* As given; absolute, with its links resolved. */
    enum { RESULT_IN_PLACE, RESULT_BESIDE, RESULT_INSIDE, RESULT_ADDITIONS, RESULT_RECORDING } placing;
    bool force, overwrites, is_folder;
    bool is_new; /* The folder of a recording did not exist before. */
    struct temporary temporary;
    struct permissions permissions;
};

/* Missing parent folders are made at the end. Whatever a result_begin function returns, result_end() must
 * follow. */
bool result_begin_folder(struct result *result, const struct result_request *request, runnel_error *err);

/* A device or a FIFO is its own `work_path`. */
bool result_begin_file(struct result *result, const struct result_request *request, runnel_error *err);

/* For a recording, which is written in place: `work_path` is the folder itself. What it replaces is hidden
 * until the end, and comes back if that is a failure with nothing recorded. */
bool result_begin_recording(struct result *result, const struct result_request *request, runnel_error *err);

/* For adding to a folder that may hold anything. Only what is given to result_add() stays. */
bool result_begin_additions(struct result *result, const struct result_request *request, runnel_error *err);

/* Moves a folder from below `work_path` to `path`, which is free. */
bool result_add(struct result *result, const char *work_folder, const char *path, runnel_error *err);

/* If `err` is clear the result takes its name, and otherwise it is removed. Returns whether it is there. */
bool result_end(struct result *result, runnel_error *err);

#endif
