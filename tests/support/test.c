#include "support/test.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    _fail(file, line);
    abort();
}

void check_u64(const char *file, int line, const char *why, uint64_t got, uint64_t want)
{
    if (got != want)
        test_fail(file, line, "%s: got %" PRIu64 ", want %" PRIu64, why, got, want);
}

void check_text(const char *file, int line, const char *why, const char *got, const char *want)
{
    if (!got || strcmp(got, want) != 0)
        test_fail(file, line, "%s:\n got: %s\nwant: %s", why, got ? got : "NULL", want);
}

void check_holds(const char *file, int line, const char *why, const char *got, const char *part)
{
    if (!got || !strstr(got, part))
        test_fail(file, line, "%s:\n got: %s\nwant it to hold: %s", why, got ? got : "NULL", part);
}

uint64_t random_next(uint64_t *seed)
{
    uint64_t value = *seed += UINT64_C(0x9E3779B97F4A7C15);
    value = (value ^ value >> 31) * UINT64_C(0xD1342543DE82EF95);
    value = (value ^ value >> 29) * UINT64_C(0xAF251AF3B0F025B5);
    return value ^ value >> 32;
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_next(seed) % bound;
}
