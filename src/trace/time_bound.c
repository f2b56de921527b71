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

/* In billionths. ISO 8601 allows a decimal comma; elsewhere a comma might be meant to group digits. */
static bool read_fraction(struct time_scanner *scanner, bool allows_comma, struct wide *fraction)
{
    *fraction = wide_from_u64(0);
    if (!skip(scanner, ".") && !(allows_comma && skip(scanner, ",")))
        return true;
    int count = read_digits(scanner, 9, fraction);
    for (int i = count; i < 9; i++)
        *fraction = wide_scale(*fraction, 10);
    return count != 0;
}

static bool read_seconds(struct time_scanner *scanner, struct wide *nanoseconds)
{
    struct wide whole, fraction;
    if (!read_digits(scanner, MOST_SECOND_DIGITS, &whole) || !read_fraction(scanner, false, &fraction))
        return false;
    *nanoseconds = wide_add(wide_scale(whole, NS_PER_SECOND), fraction);
    return true;
}

/* A number with no unit counts in `bare_unit` nanoseconds. */
static bool read_duration(struct time_scanner *scanner, uint64_t bare_unit, struct wide *nanoseconds)
{
    static const struct unit {
        const char *name;
        uint64_t nanoseconds;
    } units[] = {
        { "ns", 1 },
        { "us", 1000 },
        { "\xC2\xB5s", 1000 },
        { "ms", 1000000 },
        { "s", NS_PER_SECOND },
        { "min", MINUTE * NS_PER_SECOND },
        { "m", MINUTE * NS_PER_SECOND },
        { "h", HOUR * NS_PER_SECOND },
    };
    uint64_t unit = bare_unit, billionths;
    struct wide number;
    if (!read_seconds(scanner, &number) || number.high > UINT32_MAX)
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (skip(scanner, units[i].name)) {
            unit = units[i].nanoseconds;
            break;
        }
    /* The whole part and the fraction are scaled apart, so that neither product overflows. */
    const struct wide whole = wide_divide(number, NS_PER_SECOND, &billionths);
    const struct wide fraction = wide_divide(wide_product(billionths, unit), NS_PER_SECOND, &billionths);
    *nanoseconds = wide_add(wide_scale(whole, unit), fraction);
    return true;
}

bool duration_parse(const char *text, uint64_t bare_unit, struct wide *nanoseconds, runnel_error *err)
{
    struct time_scanner scanner = { text, text + strlen(text) };
    bool is_negative = skip(&scanner, "-");
    if (!is_negative)
        skip(&scanner, "+");
    if (!read_duration(&scanner, bare_unit, nanoseconds) || scanner.next != scanner.end)
        return fail(err, RUNNEL_USAGE, "expected a duration, such as 250ms or 1.5s, and found \"%s\"", text);
    *nanoseconds = is_negative ? wide_negate(*nanoseconds) : *nanoseconds;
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

/* In ISO 8601's basic form nothing separates the parts, so each has all of its digits. */
static bool read_full_part(struct time_scanner *scanner, int digits, int least, int most, int *part)
{
    const char *start = scanner->next;
    return read_part(scanner, digits, least, most, part) && scanner->next - start == digits;
}

static size_t digits_ahead(const struct time_scanner *scanner)
{
    const char *at = scanner->next;
    while (at < scanner->end && digit_value(*at) < 10)
        at++;
    return (size_t)(at - scanner->next);
}

static bool read_time_of_day(struct time_scanner *scanner, struct time_bound *bound)
{
    struct tm *parts = &bound->parts;
    size_t digits = digits_ahead(scanner);
    bool is_basic = bound->kind == BOUND_DATE && (digits == 4 || digits == 6);
    if (!read_part(scanner, 2, 0, 23, &parts->tm_hour))
        return false;
    if ((is_basic || skip(scanner, ":")) && !read_part(scanner, 2, 0, 59, &parts->tm_min))
        return false;
    if ((is_basic ? digits == 6 : skip(scanner, ":")) &&
        !(read_part(scanner, 2, 0, 60, &parts->tm_sec) && read_fraction(scanner, true, &bound->nanoseconds)))
        return false;
    return read_zone(scanner, bound);
}

static bool read_month_and_day(struct time_scanner *scanner, bool is_basic, struct tm *parts)
{
    if (is_basic ? !read_full_part(scanner, 2, 1, 12, &parts->tm_mon) ||
                       !read_full_part(scanner, 2, 1, 31, &parts->tm_mday)
                 : !read_part(scanner, 2, 1, 12, &parts->tm_mon) || !skip(scanner, "-") ||
                       !read_part(scanner, 2, 1, 31, &parts->tm_mday))
        return false;
    parts->tm_mon -= 1;
    struct tm normal = *parts;
    timegm(&normal);
    return normal.tm_mday == parts->tm_mday;
}

/* Weeks begin on Monday. The first is that of 4 January, and each belongs to the year of its Thursday. */
static bool read_week_and_day(struct time_scanner *scanner, bool is_basic, struct tm *parts)
{
    int week, day = 1;
    if (!read_full_part(scanner, 2, 1, 53, &week) ||
        ((is_basic ? digits_ahead(scanner) != 0 : skip(scanner, "-")) && !read_part(scanner, 1, 1, 7, &day)))
        return false;
    struct tm known = { .tm_year = parts->tm_year, .tm_mday = 4 };
    timegm(&known);
    int monday = 4 - (known.tm_wday + 6) % 7 + 7 * (week - 1);
    parts->tm_mday = monday + day - 1; /* Of January; mktime() and timegm() carry the excess. */
    known.tm_mday = monday + 3;
    timegm(&known);
    return known.tm_year == parts->tm_year;
}

static bool read_date(struct time_scanner *scanner, struct time_bound *bound)
{
    struct tm *parts = &bound->parts;
    if (!read_part(scanner, 4, 1, 9999, &parts->tm_year))
        return false;
    parts->tm_year -= 1900;
    bool is_basic = !skip(scanner, "-");
    return (skip(scanner, "W") ? read_week_and_day : read_month_and_day)(scanner, is_basic, parts) &&
           (!(skip(scanner, " ") || skip(scanner, "T")) || read_time_of_day(scanner, bound));
}

/* Digits alone are seconds, even if they could be a date in the basic form. */
static enum bound_kind kind_ahead(const struct time_scanner *scanner)
{
    size_t digits = digits_ahead(scanner);
    const char *after = scanner->next + digits;
    if (!digits || after == scanner->end || *after == '.')
        return BOUND_SECONDS;
    return *after == ':' ? BOUND_TIME_OF_DAY : BOUND_DATE;
}

static bool read_bound(struct time_scanner *scanner, struct time_bound *bound)
{
    bound->kind = skip(scanner, "+") ? BOUND_FROM_START : kind_ahead(scanner);
    if (bound->kind == BOUND_FROM_START)
        return read_duration(scanner, NS_PER_SECOND, &bound->nanoseconds);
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
