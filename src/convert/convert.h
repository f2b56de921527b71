/* Writing what a query selects as new, valid traces. */
#ifndef CONVERT_CONVERT_H
#define CONVERT_CONVERT_H

#include "result/trace_job.h"
#include "trace/query.h"

/* Each trace gets a new folder below the result's, named as by babeltrace2; nothing there is replaced. */
struct babeltrace_layout {
    bool is_used;
    bool is_single_trace; /* There must be only one, whose folder is the result's own. */
    bool is_quiet;        /* The hook for a created trace is not called. */
};

struct convert_request {
    struct result_request result; /* Its inputs are the paths that the trace was opened with. */
    struct trace_format format;   /* Encryption uses the trace's key. */
    struct job_hooks hooks;
    struct babeltrace_layout layout;
};

/* Damage is reported as the trace's notices, and is left out of the result. */
bool convert_traces(struct trace *trace, const struct query *query, const struct convert_request *request,
                    runnel_error *err);

#endif
