#include "base/table.h"

#include <stdlib.h>
#include <string.h>

bool table_grow(struct table *table, size_t index, size_t item_size)
{
    size_t count = index + index / 2 + 8;
    char *items =
        count > index && count <= SIZE_MAX / item_size ? realloc(table->items, count * item_size) : NULL;
    if (!items)
        return false;
    memset(items + table->count * item_size, 0, (count - table->count) * item_size);
    *table = (struct table){ items, count };
    return true;
}

bool table_reserve(void *items, size_t *capacity, size_t index, size_t item_size, runnel_error *err)
{
    struct table table = { .count = *capacity };
    memcpy(&table.items, items, sizeof table.items);
    if (!table_at(&table, index, item_size))
        return fail_memory(err);
    memcpy(items, &table.items, sizeof table.items);
    *capacity = table.count;
    return true;
}

void table_free(struct table *table)
{
    free(table->items);
    *table = (struct table){ 0 };
}
