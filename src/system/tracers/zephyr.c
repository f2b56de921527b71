/* Zephyr. Its other pairs of events have the common suffixes. */
#include "system/vocabulary.h"

static const struct sched_rule sched_rules[] = {
    { "thread_switched_in", SCHED_SWITCH_IN, .tid = "thread_id", .name = "name" },
    { "thread_switched_out", SCHED_SWITCH_OUT, .prev_tid = "thread_id", .prev_name = "name" },
    { "thread_ready", SCHED_WAKE, .tid = "thread_id", .name = "name" },
    { "thread_sched_ready", SCHED_WAKE, .tid = "thread_id", .name = "name" },
    { 0 },
};

static const struct span_rule span_rules[] = {
    { "isr_enter", "isr_exit*", .name = "isr", .owner = OWNED_BY_CPU, .order = SPANS_NEST },
    { "start_call", "end_call", .name = "call:", .order = SPANS_NEST, .keys = { "id" }, .naming = NAME_CALL,
      .label = "id" },
    { 0 },
};

const struct vocabulary zephyr_vocabulary = { .sched_rules = sched_rules, .span_rules = span_rules };
