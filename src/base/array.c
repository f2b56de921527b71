#include "base/array.h"

#include <stdlib.h>
#include <string.h>

bool array_grow(struct array *array, size_t index, size_t item_size)
{
    size_t count = index + index / 2 + 8;
    char *items =
        count > index && count <= SIZE_MAX / item_size ? realloc(array->items, count * item_size) : NULL;
    if (!items)
        return false;
    memset(items + array->capacity * item_size, 0, (count - array->capacity) * item_size);
    *array = (struct array){ items, count };
    return true;
}

bool array_reserve(void *items, size_t *capacity, size_t index, size_t item_size, runnel_error *err)
{
    struct array array = { .capacity = *capacity };
    memcpy(&array.items, items, sizeof array.items);
    if (!array_at(&array, index, item_size))
        return fail_memory(err);
    memcpy(items, &array.items, sizeof array.items);
    *capacity = array.capacity;
    return true;
}

void array_free(struct array *array)
{
    free(array->items);
    *array = (struct array){ 0 };
}
