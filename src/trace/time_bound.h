/* A time as users write one to select events: in babeltrace2's spellings, as ISO 8601, or as a distance from
 * the trace's first event. */
#ifndef TRACE_TIME_BOUND_H
#define TRACE_TIME_BOUND_H

#include "trace/trace.h"

#include <time.h>

enum bound_kind { BOUND_NONE, BOUND_SECONDS, BOUND_FROM_START, BOUND_TIME_OF_DAY, BOUND_DATE };

struct time_bound {
    enum bound_kind kind;
    struct wide nanoseconds; /* Of a date or a time of day, only the fraction of its second. */
    struct tm parts;
    bool has_zone;
    int zone_seconds; /* East of UTC. */
};

/* A zeroed bound stands for none. */
bool time_bound_parse(const char *text, size_t size, struct time_bound *bound, runnel_error *err);

/* A duration as after the "+" of a bound, which may have a sign. A number with no unit counts in `bare_unit`
 * nanoseconds. */
bool duration_parse(const char *text, uint64_t bare_unit, struct wide *nanoseconds, runnel_error *err);

/* Sets the sides of `range` for which there is a bound. A time of day is on the date of the trace's first
 * event. A date or a time of day that has no zone is in local time, unless `in_utc`. */
bool time_bounds_resolve(struct trace *trace, const struct time_bound *begin, const struct time_bound *end,
                         bool in_utc, struct time_range *range, runnel_error *err);

#endif
