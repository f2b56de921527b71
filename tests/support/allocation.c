#include "support/allocation.h"

#include "base/arena.h"

#include <errno.h>
#include <stdatomic.h>

/* The allocation that takes this from 1 to 0 fails. */
static atomic_long countdown;

static bool is_refused(void)
{
    if (atomic_load(&countdown) <= 0 || atomic_fetch_sub(&countdown, 1) != 1)
        return false;
    errno = ENOMEM;
    return true;
}

/* `refusal` is what else a failure does. */
#define WRAP(name, parameters, arguments, refusal)                                                           \
    void *__real_##name parameters;                                                                          \
    void *__wrap_##name parameters;                                                                          \
    void *__wrap_##name parameters                                                                           \
    {                                                                                                        \
        return is_refused() ? ((void)(refusal), NULL) : __real_##name arguments;                             \
    }

WRAP(malloc, (size_t size), (size), 0)
WRAP(calloc, (size_t count, size_t size), (count, size), 0)
WRAP(realloc, (void *memory, size_t size), (memory, size), 0)
WRAP(arena_alloc, (struct arena * arena, size_t count, size_t size, runnel_error *err),
     (arena, count, size, err), fail_memory(err))
WRAP(arena_copy, (struct arena * arena, const void *data, size_t size, runnel_error *err),
     (arena, data, size, err), fail_memory(err))
WRAP(arena_strdup, (struct arena * arena, const char *text, runnel_error *err), (arena, text, err),
     fail_memory(err))
WRAP(arena_append, (struct arena * arena, void *items, size_t *count, size_t size, runnel_error *err),
     (arena, items, count, size, err), fail_memory(err))

void check_every_allocation(const char *why, void (*job)(const void *context, runnel_error *err),
                            const void *context)
{
    for (long nth = 1;; nth++) {
        runnel_error err = { 0 };
        atomic_store(&countdown, nth);
        job(context, &err);
        if (atomic_exchange(&countdown, 0) > 0) {
            CHECK_OK(why, &err);
            CHECK(why, nth > 1);
            return;
        }
        if (err.code != RUNNEL_NO_MEMORY)
            TEST_FAIL("%s: allocation %ld failed, and the error is \"%s\"", why, nth, err.message);
    }
}
