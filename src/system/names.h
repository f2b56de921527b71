/* The names of threads. Each text is kept once, so that rows and open spans can point to it. */
#ifndef SYSTEM_NAMES_H
#define SYSTEM_NAMES_H

#include "base/map.h"
#include "base/scan.h"

enum { RECENT_NAMES = 32 };

struct recent_name {
    const char *text;
    size_t size;
};

/* A zeroed pool is empty. */
struct name_pool {
    struct arena arena;
    struct map by_text;
    struct recent_name recent[RECENT_NAMES]; /* Most threads have a name that another just took. */
};

/* The copy has READ_SLACK readable bytes after it. NULL for lack of memory. */
const char *name_pool_add(struct name_pool *pool, const char *text, size_t size, runnel_error *err);

/* The same, faster, for a text that has READ_SLACK readable bytes after it. */
const char *name_pool_add_padded(struct name_pool *pool, const char *text, size_t size, runnel_error *err);

void name_pool_free(struct name_pool *pool);

/* Both texts have READ_SLACK readable bytes after them. A kernel's names fit in one vector. */
static ALWAYS_INLINE bool names_are_equal(const char *a, const char *b, size_t size)
{
    return LIKELY(size <= SCAN_WIDTH) ? vector_first(vector_load(a) != vector_load(b)) >= size
                                      : memcmp(a, b, size) == 0;
}

#endif
