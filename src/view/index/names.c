/* Each name is kept once, and items hold its number. */
#include "view/index/index_private.h"

struct numbered_name {
    uint32_t number;
};

static uint32_t add_new_name(struct view_index *index, const char *text, runnel_error *err)
{
    const struct numbered_name own = { (uint32_t)index->name_count };
    const char *copy = arena_strdup(&index->arena, text, err);
    const struct numbered_name *kept = copy ? arena_copy(&index->arena, &own, sizeof own, err) : NULL;
    return kept && ARENA_PUSH(&index->arena, index->names, index->name_count, copy, err) &&
                   map_put_text(&index->numbers_by_name, &index->arena, copy, kept, err)
               ? own.number
               : 0;
}

uint32_t index_add_name(struct view_index *index, const char *text, runnel_error *err)
{
    const struct numbered_name *known = map_get_text(&index->numbers_by_name, text);
    if (known)
        return known->number;
    index_begin_change(index);
    const uint32_t number = add_new_name(index, text, err);
    index_end_change(index);
    return number;
}

const char *index_get_name(struct view_index *index, uint32_t number)
{
    index_lock(index);
    const char *name = number < index->name_count ? index->names[number] : NULL;
    index_unlock(index);
    return name;
}
