/* An array that grows to hold any index it is asked for; new items are zeroed. A zeroed table is empty. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/error.h"

struct table {
    void *items;
    size_t count;
};

bool table_grow(struct table *table, size_t index, size_t item_size);

/* NULL for lack of memory. Items move when the table grows. */
static inline void *table_at(struct table *table, size_t index, size_t item_size)
{
    if (UNLIKELY(index >= table->count) && !table_grow(table, index, item_size))
        return NULL;
    return (char *)table->items + index * item_size;
}
#define TABLE_AT(table, type, index) ((type *)table_at(table, index, sizeof(type)))

/* For an array that is kept as a typed pointer, whose address is `items`, and a capacity. It grows as a table
 * does, to hold `index`. */
bool table_reserve(void *items, size_t *capacity, size_t index, size_t item_size, runnel_error *err);
#define TABLE_RESERVE(items, capacity, index, err)                                                           \
    table_reserve((void *)&(items), &(capacity), index, sizeof(__typeof__(*(items))), err)

void table_free(struct table *table);

#endif
