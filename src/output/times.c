#include "output/times.h"

#include "base/integer.h"
#include "ctf/decode/clock.h"

#include <inttypes.h>
#include <time.h>

/* A clock that counts from a machine's start stays below this for three years. */
#define LEAST_DATE INT64_C(100000000000000000)

static void add_magnitude(struct buffer *out, struct wide magnitude)
{
    const uint64_t words[] = { magnitude.low, magnitude.high };
    const struct integer number = integer_from_words(words, COUNT_OF(words), false);
    integer_print(out, &number);
}

static struct wide add_sign(struct buffer *out, struct wide time)
{
    if (!wide_is_negative(time))
        return time;
    buffer_add_char(out, '-');
    return wide_negate(time);
}

void time_add_nanoseconds(struct buffer *out, struct wide time)
{
    add_magnitude(out, add_sign(out, time));
}

void time_add_seconds(struct buffer *out, struct wide time)
{
    uint64_t fraction;
    add_magnitude(out, wide_divide(add_sign(out, time), NS_PER_SECOND, &fraction));
    buffer_printf(out, ".%09" PRIu64, fraction);
}

static bool break_down(const struct time_style *style, struct wide seconds, struct tm *parts)
{
    time_t narrow = (time_t)seconds.low;
    if (seconds.high || narrow < 0 || (uint64_t)narrow != seconds.low)
        return false;
    return (style->in_utc ? gmtime_r(&narrow, parts) : localtime_r(&narrow, parts)) != NULL;
}

void time_add(struct buffer *out, const struct time_style *style, struct wide time)
{
    uint64_t fraction = 0;
    struct tm parts;
    if (style->as_seconds || wide_is_negative(time) ||
        !break_down(style, wide_divide(time, NS_PER_SECOND, &fraction), &parts)) {
        time_add_seconds(out, time);
        return;
    }
    if (style->with_date)
        buffer_printf(out, "%lld-%02d-%02d ", parts.tm_year + 1900LL, parts.tm_mon + 1, parts.tm_mday);
    buffer_printf(out, "%02d:%02d:%02d.%09" PRIu64, parts.tm_hour, parts.tm_min, parts.tm_sec, fraction);
}

void time_add_for_people(struct buffer *out, bool in_utc, int64_t time)
{
    const struct time_style style = { .as_seconds = time < LEAST_DATE, .with_date = true, .in_utc = in_utc };
    time_add(out, &style, wide_from_i64(time));
}
