/* The reports of CPU time and of spans, for people and as JSON. */
#ifndef OUTPUT_REPORTS_TIMINGS_H
#define OUTPUT_REPORTS_TIMINGS_H

#include "analysis/cpu.h"
#include "analysis/latency.h"
#include "base/json_writer.h"
#include "output/grid.h"

struct timing_style {
    bool is_json, in_utc;
    bool has_own_rules; /* For spans. */
    uint64_t most_rows; /* 0 for all. */
    size_t line_width;  /* Long names are cut to it, unless it is 0. */
};

void timings_add_cpu(struct buffer *out, const struct cpu_usage *usage, const struct timing_style *style);
void timings_add_spans(struct buffer *out, struct latency *latency, const struct timing_style *style);

/* Parts that other reports share. */

size_t timings_rows_shown(const struct timing_style *style, size_t count);

/* Prints and frees a grid, and says how many rows it lacks. */
void timings_add_grid(struct buffer *out, struct grid *grid, size_t left_out);

/* A thread's number says little without its host, once there are several. */
bool timings_have_hosts(struct pass *pass);

/* Appends a text, and then a duration. */
void timings_add_clause(struct buffer *out, const char *text, uint64_t duration);

/* Opens a row's object, on a line of its own. */
void timings_open_row(struct json_writer *w);
void timings_put_thread(struct json_writer *w, const runnel_thread *who);

/* Members of a row's object: its name and its group's value, and then the rest. */
void timings_put_name(struct json_writer *w, const struct latency_row *row);
void timings_put_figures(struct json_writer *w, struct latency_row *row);

#endif
