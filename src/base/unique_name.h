/* Making names that differ from each other. */
#ifndef BASE_UNIQUE_NAME_H
#define BASE_UNIQUE_NAME_H

#include "base/map.h"

/* Takes `wanted`, or if `taken` has it the first free one of `wanted_2`, `wanted_3` and so on. Only the
 * functions here may add to `taken`. The name is in the arena; NULL on failure, or if `wanted` is NULL. */
const char *unique_name(struct map *taken, struct arena *arena, const char *wanted, runnel_error *err);

struct name_rules {
    const char *separator; /* Before the number. */
    bool ignores_case;     /* Of ASCII letters. */
};

/* The same by other rules, which must be the same for all names of one map. `second_choice` may be NULL;
 * otherwise it takes the place of a `wanted` that is taken. */
const char *unique_name_by(const struct name_rules *rules, struct map *taken, struct arena *arena,
                           const char *wanted, const char *second_choice, runnel_error *err);

/* Takes exactly this name, which must last as long as the map. False if it was taken, or with `err` set. */
bool unique_name_take(const struct name_rules *rules, struct map *taken, struct arena *arena,
                      const char *name, runnel_error *err);

#endif
