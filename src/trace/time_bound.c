#include "trace/time_bound.h"

#include "ctf/decode/clock.h"

enum { MOST_SECOND_DIGITS = 27, MINUTE = 60, HOUR = 3600 };

struct time_scanner {
    const char *next, *end;
};

static bool skip(struct time_scanner *scanner, const char *text)
{
    size_t size = strlen(text);
    bool matches = (size_t)(scanner->end - scanner->next) >= size && memcmp(scanner->next, text, size) == 0;
    scanner->next += matches ? size : 0;
    return matches;
}

/* Returns how many digits there were, up to `most`. */
static int read_digits(struct time_scanner *scanner, int most, struct wide *number)
{
    int count = 0;
    *number = wide_from_u64(0);
    for (; count < most && scanner->next < scanner->end && digit_value(*scanner->next) < 10; count++)
        *number = wide_add(wide_scale(*number, 10), wide_from_u64(digit_value(*scanner->next++)));
    return count;
}

static bool read_part(struct time_scanner *scanner, int most_digits, int least, int most, int *part)
{
    struct wide number;
    bool has_digits = read_digits(scanner, most_digits, &number) != 0;
    *part = (int)number.low;
    return has_digits && *part >= least && *part <= most;
}

/* In billionths. */
static bool read_fraction(struct time_scanner *scanner, struct wide *fraction)
{
    *fraction = wide_from_u64(0);
    if (!skip(scanner, "."))
        return true;
    int count = read_digits(scanner, 9, fraction);
    for (int i = count; i < 9; i++)
        *fraction = wide_scale(*fraction, 10);
    return count != 0;
}

static bool read_seconds(struct time_scanner *scanner, struct wide *nanoseconds)
{
    struct wide whole, fraction;
    if (!read_digits(scanner, MOST_SECOND_DIGITS, &whole) || !read_fraction(scanner, &fraction))
        return false;
    *nanoseconds = wide_add(wide_scale(whole, NS_PER_SECOND), fraction);
    return true;
}

static bool read_duration(struct time_scanner *scanner, struct wide *nanoseconds)
{
    static const struct unit {
        const char *name;
        uint64_t times, over;
    } units[] = {
        { "ns", 1, NS_PER_SECOND }, { "us", 1, 1000000 }, { "\xC2\xB5s", 1, 1000000 },
        { "ms", 1, 1000 },          { "s", 1, 1 },        { "min", MINUTE, 1 },
        { "m", MINUTE, 1 },         { "h", HOUR, 1 },
    };
    uint64_t rest;
    if (!read_seconds(scanner, nanoseconds) || nanoseconds->high > UINT32_MAX)
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (skip(scanner, units[i].name)) {
            *nanoseconds = wide_divide(wide_scale(*nanoseconds, units[i].times), units[i].over, &rest);
            break;
        }
    return true;
}

static bool read_zone(struct time_scanner *scanner, struct time_bound *bound)
{
    bool is_west = skip(scanner, "-");
    int hours, minutes = 0;
    bound->has_zone = scanner->next < scanner->end;
    if (!is_west && !skip(scanner, "+"))
        return !bound->has_zone || skip(scanner, "Z");
    if (!read_part(scanner, 2, 0, 23, &hours) ||
        ((skip(scanner, ":") || scanner->next < scanner->end) && !read_part(scanner, 2, 0, 59, &minutes)))
        return false;
    bound->zone_seconds = (is_west ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return true;
}

static bool read_time_of_day(struct time_scanner *scanner, struct time_bound *bound)
{
    struct tm *parts = &bound->parts;
    if (!read_part(scanner, 2, 0, 23, &parts->tm_hour) || !skip(scanner, ":") ||
        !read_part(scanner, 2, 0, 59, &parts->tm_min))
        return false;
    if (skip(scanner, ":") &&
        !(read_part(scanner, 2, 0, 60, &parts->tm_sec) && read_fraction(scanner, &bound->nanoseconds)))
        return false;
    return read_zone(scanner, bound);
}

static bool read_date(struct time_scanner *scanner, struct time_bound *bound)
{
    struct tm *parts = &bound->parts;
    if (!read_part(scanner, 4, 1, 9999, &parts->tm_year) || !skip(scanner, "-") ||
        !read_part(scanner, 2, 1, 12, &parts->tm_mon) || !skip(scanner, "-") ||
        !read_part(scanner, 2, 1, 31, &parts->tm_mday))
        return false;
    parts->tm_year -= 1900;
    parts->tm_mon -= 1;
    struct tm normal = *parts;
    timegm(&normal);
    return normal.tm_mday == parts->tm_mday &&
           (!(skip(scanner, " ") || skip(scanner, "T")) || read_time_of_day(scanner, bound));
}

static bool read_bound(struct time_scanner *scanner, struct time_bound *bound)
{
    const char *after_digits = scanner->next;
    while (after_digits < scanner->end && digit_value(*after_digits) < 10)
        after_digits++;
    bool has_parts = after_digits != scanner->next && after_digits != scanner->end;
    bound->kind = skip(scanner, "+")                  ? BOUND_FROM_START
                  : has_parts && *after_digits == '-' ? BOUND_DATE
                  : has_parts && *after_digits == ':' ? BOUND_TIME_OF_DAY
                                                      : BOUND_SECONDS;
    if (bound->kind == BOUND_FROM_START)
        return read_duration(scanner, &bound->nanoseconds);
    if (bound->kind != BOUND_SECONDS)
        return (bound->kind == BOUND_DATE ? read_date : read_time_of_day)(scanner, bound);
    bool is_negative = skip(scanner, "-");
    if (!read_seconds(scanner, &bound->nanoseconds))
        return false;
    bound->nanoseconds = is_negative ? wide_negate(bound->nanoseconds) : bound->nanoseconds;
    return true;
}

bool time_bound_parse(const char *text, size_t size, struct time_bound *bound, runnel_error *err)
{
    struct time_scanner scanner = { text, text + size };
    while (skip(&scanner, " "))
        continue;
    while (scanner.end > scanner.next && scanner.end[-1] == ' ')
        scanner.end--;
    *bound = (struct time_bound){ 0 };
    return (read_bound(&scanner, bound) && scanner.next == scanner.end) ||
           fail(err, RUNNEL_USAGE,
                "\"%.*s\" is not a time; write it like \"2024-05-31 14:30:05.25\", 14:30:05, 1717165805.25 "
                "or +1.5s",
                (int)MIN(size, 80), text);
}

static bool take_date(struct wide start, const struct time_bound *bound, bool in_utc, struct tm *parts)
{
    uint64_t rest;
    struct tm day;
    if (!wide_fits_i64(start))
        return false;
    bool is_negative = wide_is_negative(start);
    time_t seconds = (time_t)wide_divide(is_negative ? wide_negate(start) : start, NS_PER_SECOND, &rest).low;
    seconds = (is_negative ? -seconds - (rest != 0) : seconds) + bound->zone_seconds;
    if (!(in_utc ? gmtime_r(&seconds, &day) : localtime_r(&seconds, &day)))
        return false;
    parts->tm_year = day.tm_year;
    parts->tm_mon = day.tm_mon;
    parts->tm_mday = day.tm_mday;
    return true;
}

static bool resolve(const struct time_bound *bound, struct wide start, bool in_utc, struct wide *time,
                    runnel_error *err)
{
    if (bound->kind == BOUND_NONE)
        return true;
    if (bound->kind == BOUND_SECONDS || bound->kind == BOUND_FROM_START) {
        *time = bound->kind == BOUND_SECONDS ? bound->nanoseconds : wide_add(start, bound->nanoseconds);
        return true;
    }
    struct tm parts = bound->parts;
    in_utc |= bound->has_zone;
    if (bound->kind == BOUND_TIME_OF_DAY && !take_date(start, bound, in_utc, &parts))
        return fail(err, RUNNEL_USAGE, "the trace's first event has no date; give the time in seconds");
    parts.tm_isdst = -1;
    int64_t seconds = (int64_t)(in_utc ? timegm(&parts) : mktime(&parts)) - bound->zone_seconds;
    *time = wide_add(wide_scale(wide_from_i64(seconds), NS_PER_SECOND), bound->nanoseconds);
    return true;
}

static bool needs_start(const struct time_bound *bound)
{
    return bound->kind == BOUND_FROM_START || bound->kind == BOUND_TIME_OF_DAY;
}

bool time_bounds_resolve(struct trace *trace, const struct time_bound *begin, const struct time_bound *end,
                         bool in_utc, struct time_range *range, runnel_error *err)
{
    struct wide start = wide_from_u64(0);
    if (begin->kind == BOUND_NONE && end->kind == BOUND_NONE)
        return true;
    if (!trace_has_times(trace))
        return fail(err, RUNNEL_USAGE, "cannot select by time: the events of this trace have no time");
    if ((needs_start(begin) || needs_start(end)) && !trace_start_time(trace, &start, err))
        start = wide_from_u64(0);
    return !failed(err) && resolve(begin, start, in_utc, &range->begin, err) &&
           resolve(end, start, in_utc, &range->end, err) &&
           (!wide_less(range->end, range->begin) ||
            fail(err, RUNNEL_USAGE, "the time range begins after it ends"));
}
