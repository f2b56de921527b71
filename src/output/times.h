/* Times as text, at any width. */
#ifndef OUTPUT_TIMES_H
#define OUTPUT_TIMES_H

#include "base/buffer.h"
#include "base/wide.h"

struct time_style {
    bool as_seconds;
    bool with_date;
    bool in_utc;
};

/* Nanoseconds, in decimal. */
void time_add_nanoseconds(struct buffer *out, struct wide time);

/* [-]S.nnnnnnnnn */
void time_add_seconds(struct buffer *out, struct wide time);

/* [YYYY-MM-DD ]HH:MM:SS.nnnnnnnnn, or as seconds if the style or the time asks for it. */
void time_add(struct buffer *out, const struct time_style *style, struct wide time);

/* For messages, in a spelling that --begin takes: a date and a time if it looks like one, else seconds. */
void time_add_for_people(struct buffer *out, bool in_utc, int64_t time);

#endif
