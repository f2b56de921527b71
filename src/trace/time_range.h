/* A range of time. */
#ifndef TRACE_TIME_RANGE_H
#define TRACE_TIME_RANGE_H

#include "ctf/decode/event.h"

/* Nanoseconds, inclusive. WIDE_MIN and WIDE_MAX leave a side open. */
struct time_range {
    struct wide begin, end;
};

#define ALL_TIME ((struct time_range){ WIDE_MIN, WIDE_MAX })

static inline bool range_is_bounded(const struct time_range *range)
{
    return wide_less(WIDE_MIN, range->begin) || wide_less(range->end, WIDE_MAX);
}

static inline struct time_range range_intersect(struct time_range a, struct time_range b)
{
    return (struct time_range){ wide_max(a.begin, b.begin), wide_min(a.end, b.end) };
}

static inline bool range_holds(const struct time_range *range, const runnel_event *event)
{
    struct wide time = event_wide_time(event);
    return event->time != TIME_NONE && !wide_less(time, range->begin) && !wide_less(range->end, time);
}

/* The nearest time that 64 bits hold. */
static inline int64_t time_clamp(struct wide time)
{
    return wide_fits_i64(time) ? (int64_t)time.low : wide_is_negative(time) ? INT64_MIN : INT64_MAX;
}

/* INT64_MIN and INT64_MAX leave a side open. */
static inline struct time_range range_between(int64_t begin, int64_t end)
{
    return (struct time_range){ begin == INT64_MIN ? WIDE_MIN : wide_from_i64(begin),
                                end == INT64_MAX ? WIDE_MAX : wide_from_i64(end) };
}

#endif
