/* Turning events into lines, by running their templates. */
#ifndef OUTPUT_TEXT_FORMATTER_H
#define OUTPUT_TEXT_FORMATTER_H

#include "base/array.h"
#include "ctf/decode/plan_cache.h"
#include "output/text/stamp.h"
#include "output/text/template.h"

/* One thread's, for the events of one reading. */
struct formatter {
    const struct line_format *format;
    struct stamper stamper;
    struct arena arena;
    struct plan_cache templates;
    struct array files; /* The text of the packet, and of the common context, last seen in each. */
    struct field_access access;
    struct symbol_finder finder;
    struct decoder packet_decoder;
    struct buffer memo_text;
    runnel_error error;
};

void formatter_init(struct formatter *formatter, const struct style *style);
void formatter_free(struct formatter *formatter);

/* Sets the time of the previous event, for the next delta, where another formatter wrote that event. */
void formatter_set_last(struct formatter *formatter, const struct last_time *last);

/* Appends a line for each event. It fails only for lack of memory. */
bool formatter_add(struct formatter *formatter, struct buffer *out, const runnel_event *const *events,
                   size_t count, runnel_error *err);

#endif
