/* Whether a result may take a path. */
#ifndef RESULT_REPLACEABLE_H
#define RESULT_REPLACEABLE_H

#include "result/result.h"

/* `input` exists, and has its links resolved. */
bool check_clear_of_input(const struct result *result, const char *input, runnel_error *err);

/* These are for a regular file and for a folder at the result's path. They also narrow the result's
 * permissions to those of what it would replace. */
bool check_file_is_replaceable(struct result *result, runnel_error *err);
bool check_folder_is_replaceable(struct result *result, runnel_error *err);

/* Fails with RUNNEL_USAGE, at `path`. */
COLD bool refuse_path(runnel_error *err, const char *path, const char *message);

#endif
