/* The reports of CPU time and of spans, for people and as JSON. */
#ifndef OUTPUT_REPORTS_TIMINGS_H
#define OUTPUT_REPORTS_TIMINGS_H

#include "analysis/cpu.h"
#include "analysis/latency.h"

struct timing_style {
    bool is_json, in_utc;
    bool has_own_rules; /* For spans. */
    uint64_t most_rows; /* 0 for all. */
    size_t line_width;  /* Long names are cut to it, unless it is 0. */
};

void timings_add_cpu(struct buffer *out, const struct cpu_usage *usage, const struct timing_style *style);
void timings_add_spans(struct buffer *out, struct latency *latency, const struct timing_style *style);

#endif
