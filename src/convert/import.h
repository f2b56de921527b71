/* Making a trace from events in JSON. */
#ifndef CONVERT_IMPORT_H
#define CONVERT_IMPORT_H

#include "result/trace_job.h"

#include <stdatomic.h>

struct import_request {
    const char *path;          /* Or "-". */
    const char *metadata_path; /* Gives the classes; if NULL, they are inferred. */
    const char *key_path;
    const char *output;
    bool force;
    unsigned threads;
    struct trace_format format;
    struct job_hooks hooks;
    atomic_ulong *kibibytes_read; /* Kept up to date; may be NULL. */
};

/* Stops at the first bad event, and then leaves no result. */
bool import_events(const struct import_request *request, runnel_error *err);

#endif
