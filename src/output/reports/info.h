/* A trace's summary, for people in 80 columns or as JSON. */
#ifndef OUTPUT_REPORTS_INFO_H
#define OUTPUT_REPORTS_INFO_H

#include "analysis/summary.h"

struct info {
    const struct trace *trace;
    const struct summary *summary;
    bool in_utc;
    bool lists_all; /* Otherwise long lists are cut. */
};

void info_add_text(struct buffer *out, const struct info *info);

/* The members of an object, without its braces, so that the caller can add more. */
void info_add_json_members(struct buffer *out, const struct info *info);

/* Such as "lttng-ust 2.13.5". Nothing, if the trace does not say. */
void info_add_producer(struct buffer *out, const struct model *model);

#endif
