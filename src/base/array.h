/* An array that grows to hold any index it is asked for; new items are zeroed. A zeroed array is empty. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/error.h"

struct array {
    void *items;
    size_t capacity;
};

bool array_grow(struct array *array, size_t index, size_t item_size);

/* NULL for lack of memory. Items move when the array grows. */
static inline void *array_at(struct array *array, size_t index, size_t item_size)
{
    if (UNLIKELY(index >= array->capacity) && !array_grow(array, index, item_size))
        return NULL;
    return (char *)array->items + index * item_size;
}
#define ARRAY_AT(array, type, index) ((type *)array_at(array, index, sizeof(type)))

/* The same, but the array does not grow: NULL if it has never held that index. */
static inline void *array_find(const struct array *array, size_t index, size_t item_size)
{
    return index < array->capacity ? (char *)array->items + index * item_size : NULL;
}
#define ARRAY_FIND(array, type, index) ((type *)array_find(array, index, sizeof(type)))

/* For an array that is kept as a typed pointer, whose address is `items`, and a capacity. It grows it to hold
 * `index`, as array_at() would. */
bool array_reserve(void *items, size_t *capacity, size_t index, size_t item_size, runnel_error *err);
#define ARRAY_RESERVE(items, capacity, index, err)                                                           \
    array_reserve((void *)&(items), &(capacity), index, sizeof(__typeof__(*(items))), err)

void array_free(struct array *array);

#endif
