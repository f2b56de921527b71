/* A trace as trace-event JSON, which Perfetto and Chromium read. It is written while the trace is read. */
#ifndef OUTPUT_PERFETTO_PERFETTO_H
#define OUTPUT_PERFETTO_PERFETTO_H

#include "output/sink.h"
#include "trace/query.h"

struct perfetto_request {
    const char *const *counters; /* Each is FIELD or EVENT,FIELD. */
    size_t counter_count;
};

bool perfetto_write(struct trace *trace, const struct query *query, const struct perfetto_request *request,
                    struct sink *sink, runnel_error *err);

#endif
