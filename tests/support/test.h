/* cmocka, with checks whose first argument says why the row of a table exists. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The library has a fail() of its own. */
#undef fail
#include "base/error.h"

_Noreturn void test_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3);
#define TEST_FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)

void check_u64(const char *file, int line, const char *why, uint64_t got, uint64_t want);
void check_text(const char *file, int line, const char *why, const char *got, const char *want);
void check_holds(const char *file, int line, const char *why, const char *got, const char *part);

#define CHECK(why, condition) ((condition) ? (void)0 : TEST_FAIL("%s: %s is false", why, #condition))
#define CHECK_U64(why, got, want) check_u64(__FILE__, __LINE__, why, (uint64_t)(got), (uint64_t)(want))
#define CHECK_TEXT(why, got, want) check_text(__FILE__, __LINE__, why, got, want)
#define CHECK_HOLDS(why, got, part) check_holds(__FILE__, __LINE__, why, got, part)
#define CHECK_OK(why, err) (failed(err) ? TEST_FAIL("%s: %s", why, (err)->message) : (void)0)

/* A seeded generator: `uint64_t seed = 1;`. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t bound);

#endif
