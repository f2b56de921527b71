/* Writing what a reader selects as new, valid traces. */
#ifndef CONVERT_CONVERT_H
#define CONVERT_CONVERT_H

#include "result/trace_job.h"

#include <runnel/reader.h>

struct convert_request {
    struct result_request result; /* Its inputs are the paths that the reader was given. */
    struct trace_format format;   /* Encryption uses the reader's key. */
    struct job_hooks hooks;
    /* Each trace gets a new folder below the result's, named as by babeltrace2; nothing there is replaced. */
    bool uses_babeltrace_layout;
};

/* The reader must have given no event. Damage is the reader's to report, and is left out of the result. */
bool convert_traces(runnel_reader *reader, const struct convert_request *request, runnel_error *err);

#endif
