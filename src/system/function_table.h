/* The functions of one file, or of a kernel, by address. */
#ifndef SYSTEM_FUNCTION_TABLE_H
#define SYSTEM_FUNCTION_TABLE_H

#include "base/array.h"

struct function_entry {
    uint64_t start, size;
    const char *name; /* As the linker has it. */
    bool is_global;
    const struct function *function; /* For symbols.c to fill, once it is asked for. */
};

/* A zeroed table is empty. */
struct function_table {
    struct function_entry *entries;
    size_t count, capacity;
};

bool function_table_add(struct function_table *table, const struct function_entry *entry, runnel_error *err);

/* Call it after the last is added. Of several names for one address, it keeps the one that a caller would
 * use. */
void function_table_sort(struct function_table *table);

/* NULL if no function holds the address. */
struct function_entry *function_table_find(const struct function_table *table, uint64_t address);

void function_table_free(struct function_table *table);

#endif
