#include "output/times.h"

#include "base/integer.h"
#include "base/number.h"
#include "ctf/decode/clock.h"

#include <time.h>

/* A clock that counts from a machine's start stays below this for three years. */
#define LEAST_DATE INT64_C(100000000000000000)

/* Events that lie far apart each have their time written here, so it uses no printf. */
static void add_two_digits(struct buffer *out, int number, char after)
{
    buffer_add(out, (const char[]){ (char)('0' + number / 10), (char)('0' + number % 10), after },
               2U + !!after);
}

static void add_fraction(struct buffer *out, uint64_t nanoseconds)
{
    const uint64_t e8 = NS_PER_SECOND / 10;
    char text[10] = { '.', (char)('0' + nanoseconds / e8) };
    put_8_digits(text + 2, (uint32_t)(nanoseconds % e8));
    buffer_add(out, text, sizeof text);
}

static void add_number(struct buffer *out, uint64_t number)
{
    char digits[NUMBER_ROOM];
    buffer_add(out, digits, (size_t)(put_u64(digits, number) - digits));
}

static void add_magnitude(struct buffer *out, struct wide magnitude)
{
    if (!magnitude.high) {
        add_number(out, magnitude.low);
        return;
    }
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
    add_fraction(out, fraction);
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
    if (style->with_date) {
        add_number(out, (uint64_t)(parts.tm_year + 1900LL));
        buffer_add_char(out, '-');
        add_two_digits(out, parts.tm_mon + 1, '-');
        add_two_digits(out, parts.tm_mday, ' ');
    }
    add_two_digits(out, parts.tm_hour, ':');
    add_two_digits(out, parts.tm_min, ':');
    add_two_digits(out, parts.tm_sec, 0);
    add_fraction(out, fraction);
}

void time_add_for_people(struct buffer *out, bool in_utc, int64_t time)
{
    const struct time_style style = { .as_seconds = time < LEAST_DATE, .with_date = true, .in_utc = in_utc };
    time_add(out, &style, wide_from_i64(time));
}
