/* A trace as trace-event JSON, which Perfetto and Chromium read. It is written while the trace is read. */
#ifndef OUTPUT_PERFETTO_PERFETTO_H
#define OUTPUT_PERFETTO_PERFETTO_H

#include "analysis/pairer.h"
#include "output/sink.h"

struct perfetto_request {
    struct span_setup spans;
    const char *const *counters; /* Each is FIELD or EVENT,FIELD. */
    size_t counter_count;
};

/* The reader has given no event yet. */
bool perfetto_write(runnel_reader *reader, const struct perfetto_request *request, struct sink *sink,
                    runnel_error *err);

#endif
