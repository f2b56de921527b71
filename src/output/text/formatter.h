/* Turning events into lines. A batch of events is sorted by class, each template writes all its lines at
 * once, and the lines are then joined in order, each after its time. */
#ifndef OUTPUT_TEXT_FORMATTER_H
#define OUTPUT_TEXT_FORMATTER_H

#include "base/array.h"
#include "ctf/decode/plan_cache.h"
#include "output/text/lines.h"
#include "output/text/stamp.h"

/* One thread's, for the events of one reading. */
struct formatter {
    struct line_writer writer;
    struct stamper stamper;
    struct plan_cache templates;
    struct map shared_templates; /* By the original, for all the classes that share its fields. */
    struct map contexts;
    struct array files; /* The text of the packet, and of the common context, last seen in each. */
    struct decoder packet_decoder;
    struct batch *batch;
    bool has_failed;
};

void formatter_init(struct formatter *formatter, const struct style *style);
void formatter_free(struct formatter *formatter);

/* Sets the time of the previous event, for the next delta, where another formatter wrote that event. */
void formatter_set_last(struct formatter *formatter, const struct last_time *last);

/* Appends a line for each event. It fails only for lack of memory. */
bool formatter_add(struct formatter *formatter, struct buffer *out, const runnel_event *const *events,
                   size_t count, runnel_error *err);

#endif
