/* A trace's summary, for people in 80 columns or as JSON. */
#ifndef OUTPUT_REPORTS_INFO_H
#define OUTPUT_REPORTS_INFO_H

#include "analysis/summary.h"
#include "base/json_writer.h"

struct info {
    const struct trace *trace;
    const struct summary *summary;
    bool in_utc;
    bool lists_all; /* Otherwise long lists are cut. */
};

void info_add_text(struct buffer *out, const struct info *info);

/* Writes members of an object that is open, so that the caller can add more. */
void info_put_members(struct json_writer *w, const struct info *info);

/* Whether the producer of every trace would have recorded the events that it lost. */
bool info_knows_losses(const struct info *info);

/* Such as "lttng-ust 2.13.5". Nothing, if the trace does not say. */
void info_add_producer(struct buffer *out, const struct model *model);

#endif
