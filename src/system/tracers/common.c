/* Names that many tracers use. */
#include "system/vocabulary.h"

static const struct thread_field thread_fields[] = {
    { PART_LOCAL_TID, IN_CONTEXT, "thread_id" },
    { PART_NAME, IN_CONTEXT, "thread_name" },
    { PART_CPU, IN_CONTEXT, "core_id" },
    { PART_LOCAL_TID, IN_PAYLOAD_OF_RUNNING, "thread_id" },
    { PART_CPU, IN_PAYLOAD_OF_RUNNING, "cpu_id" },
    { PART_CPU, IN_PAYLOAD_OF_RUNNING, "core_id" },
    /* A trace of one process. */
    { PART_LOCAL_PID, IN_ENVIRONMENT, "vpid" },
    { PART_NAME, IN_ENVIRONMENT, "procname" },
    { PART_PID_NAMESPACE, IN_ENVIRONMENT, "pid_ns" },
    { 0 },
};

static const struct span_rule span_rules[] = {
    { "*", "*__return", .name = "" }, /* perf probe. */
    { "*_entry", "*_exit", .name = "" },
    { "*_enter", "*_exit", .name = "" },
    { "*_begin", "*_end", .name = "" },
    { "*_start", "*_end", .name = "" },
    { "*_Enter", "*_Leave", .name = "" },
    { "*.begin", "*.end", .name = "" }, /* DPDK. */
    /* .NET, whose names may also end in a version such as _V1. */
    { "*Start", "*Stop", .name = "" },
    { "*Start", "*End", .name = "" },
    { "*Begin", "*End", .name = "" },
    { 0 },
};

/* With several CPUs, each has an idle thread with its number. */
static const char *const idle_names[] = { "idle", "idle [0-9]*", "IDLE", "IDLE[0-9]*", NULL };

const struct vocabulary common_vocabulary = { thread_fields, .span_rules = span_rules,
                                              .idle_names = idle_names };
