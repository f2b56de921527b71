/* The reports of thread states and of a critical path, for people and as JSON. */
#ifndef OUTPUT_REPORTS_SCHEDULING_H
#define OUTPUT_REPORTS_SCHEDULING_H

#include "analysis/path_summary.h"
#include "analysis/sched.h"
#include "base/json_writer.h"
#include "output/reports/timings.h"

void scheduling_add_states(struct buffer *out, struct sched_summary *summary,
                           const struct timing_style *style);

/* `span` is the name of the span that the path explains, or NULL. The summary is sorted. */
void scheduling_add_path(struct buffer *out, const struct critical_path *path,
                         const struct path_summary *summary, const char *span,
                         const struct timing_style *style);

/* A path may be long, so its JSON is written as it is found: the start, each step, and then the rest. */
void scheduling_begin_path_json(struct json_writer *w);
void scheduling_add_step_json(struct json_writer *w, const struct critical_step *step);
void scheduling_end_path_json(struct json_writer *w, const struct critical_path *path,
                              const struct path_summary *summary, const char *span);

#endif
