/* Traces from the ring files that programs left, or are still writing. */
#ifndef RECORD_RECOVER_H
#define RECORD_RECOVER_H

#include "input/notice.h"
#include "result/trace_job.h"

struct recover_totals {
    uint64_t rings, events, lost_events;
};

/* Each input is a ring file, a folder of them, or a recording. A recording's traces are completed: what was
 * collected is copied, and the ring files give the rest. Each damaged file gets a notice. */
bool recover_rings(const struct result_request *request, const struct job_hooks *hooks,
                   const struct notice_sink *sink, struct recover_totals *totals, runnel_error *err);

#endif
