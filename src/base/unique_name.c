#include "base/unique_name.h"

/* NULL on failure. */
static const char *key_of(const struct name_rules *rules, struct arena *arena, const char *name,
                          runnel_error *err)
{
    if (!name || !rules->ignores_case)
        return name;
    char *folded = arena_strdup(arena, name, err);
    for (char *at = folded; at && *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
    return folded;
}

bool unique_name_take(const struct name_rules *rules, struct map *taken, struct arena *arena,
                      const char *name, runnel_error *err)
{
    const char *key = key_of(rules, arena, name, err);
    size_t *tried = key && !map_get_text(taken, key) ? ARENA_NEW(arena, size_t, 1, err) : NULL;
    return tried && map_put_text(taken, arena, key, tried, err);
}

/* For each name, `taken` records how many numbers have been tried after it. Many equal names then take linear
 * time. */
const char *unique_name_by(const struct name_rules *rules, struct map *taken, struct arena *arena,
                           const char *wanted, const char *second_choice, runnel_error *err)
{
    const char *name = wanted ? arena_strdup(arena, wanted, err) : NULL,
               *key = key_of(rules, arena, name, err);
    size_t *tried = key ? map_get_text(taken, key) : NULL;
    if (tried && second_choice)
        return unique_name_by(rules, taken, arena, second_choice, NULL, err);
    while (name && !unique_name_take(rules, taken, arena, name, err))
        name = tried && !failed(err)
                   ? arena_printf(arena, err, "%s%s%zu", wanted, rules->separator, ++*tried + 1)
                   : NULL;
    return name;
}

const char *unique_name(struct map *taken, struct arena *arena, const char *wanted, runnel_error *err)
{
    return unique_name_by(&(struct name_rules){ .separator = "_" }, taken, arena, wanted, NULL, err);
}
