#include "system/names.h"

#include "base/bits.h"

const char *name_pool_add(struct name_pool *pool, const char *text, size_t size, runnel_error *err)
{
    char *name = map_get(&pool->by_text, text, size);
    if (name || !(name = ARENA_NEW(&pool->arena, char, size + READ_SLACK, err)))
        return name;
    memcpy(name, text, size);
    return map_put(&pool->by_text, &pool->arena, name, size, name, err) ? name : NULL;
}

const char *name_pool_add_padded(struct name_pool *pool, const char *text, size_t size, runnel_error *err)
{
    size_t hash = size ? size + (uint8_t)text[0] + (uint8_t)text[size - 1] : 0;
    struct recent_name *recent = &pool->recent[hash % RECENT_NAMES];
    if (!recent->text || recent->size != size || !names_are_equal(recent->text, text, size))
        *recent = (struct recent_name){ name_pool_add(pool, text, size, err), size };
    return recent->text;
}

void name_pool_free(struct name_pool *pool)
{
    arena_free(&pool->arena);
    *pool = (struct name_pool){ 0 };
}
