/* The times of --begin and --end, in babeltrace2's spellings, as ISO 8601, or from the trace's start. */
#ifndef CLI_BOUNDS_H
#define CLI_BOUNDS_H

#include "base/error.h"
#include "base/wide.h"

#include <time.h>

enum bound_kind { BOUND_NONE, BOUND_SECONDS, BOUND_FROM_START, BOUND_TIME_OF_DAY, BOUND_DATE };

struct bound {
    enum bound_kind kind;
    struct wide nanoseconds; /* Of a date or a time of day, only the fraction of its second. */
    struct tm parts;
    bool has_zone;
    int zone_seconds; /* East of UTC. */
};

bool bound_parse(const char *text, size_t size, struct bound *bound, runnel_error *err);

static inline bool bound_needs_start(const struct bound *bound)
{
    return bound->kind == BOUND_FROM_START || bound->kind == BOUND_TIME_OF_DAY;
}

/* `start` is the time of the trace's first event; a time of day is on its date. */
bool bound_resolve(const struct bound *bound, struct wide start, bool in_utc, struct wide *time,
                   runnel_error *err);

#endif
