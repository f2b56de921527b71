/* Whether a result may take a path. */
#ifndef JOB_REPLACEABLE_H
#define JOB_REPLACEABLE_H

#include "job/result.h"

/* `path` is the request's, with its links resolved. It need not exist. */
bool check_clear_of_inputs(const struct result_request *request, const char *path, runnel_error *err);

/* For a folder that exists. */
bool check_folder_is_replaceable(const struct result_request *request, runnel_error *err);

/* Fails with RUNNEL_USAGE, at `path`. */
COLD bool refuse_path(runnel_error *err, const char *path, const char *message);

#endif
