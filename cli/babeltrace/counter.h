/* The output of babeltrace2's sink.utils.counter: how many of its messages a trace makes, by their kind. */
#ifndef CLI_BABELTRACE_COUNTER_H
#define CLI_BABELTRACE_COUNTER_H

#include "output/sink.h"
#include "output/text/style.h"
#include "trace/query.h"

struct counter_settings {
    uint64_t step; /* The counts so far are also shown after every so many messages; 0 for never. */
    bool hides_zero;
};

/* A trace that can be read only once gets only the final counts. */
bool counter_run(struct trace *trace, const struct query *query, const struct counter_settings *settings,
                 const struct palette *colours, struct sink *sink, runnel_error *err);

#endif
