#include "system/function_table.h"

#include <stdlib.h>
#include <string.h>

bool function_table_add(struct function_table *table, const struct function_entry *entry, runnel_error *err)
{
    if (!ARRAY_RESERVE(table->entries, table->capacity, table->count, err))
        return false;
    table->entries[table->count++] = *entry;
    return true;
}

static int compare_starts(const void *a, const void *b)
{
    const struct function_entry *left = a, *right = b;
    return COMPARE(left->start, right->start);
}

/* A C library has `read`, `__read` and `__GI___libc_read` for one function. */
static bool is_better_name(const struct function_entry *a, const struct function_entry *b)
{
    const size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (!a->size != !b->size)
        return a->size;
    if (a->is_global != b->is_global)
        return a->is_global;
    return a_underscores != b_underscores ? a_underscores < b_underscores : strcmp(a->name, b->name) < 0;
}

void function_table_sort(struct function_table *table)
{
    struct function_entry *entries = table->entries;
    size_t sorted = 1, kept = 0;
    while (sorted < table->count && entries[sorted - 1].start <= entries[sorted].start)
        sorted++;
    if (sorted < table->count)
        qsort(entries, table->count, sizeof *entries, compare_starts);
    for (size_t i = 0; i < table->count; i++)
        if (!kept || entries[i].start != entries[kept - 1].start)
            entries[kept++] = entries[i];
        else if (is_better_name(&entries[i], &entries[kept - 1]))
            entries[kept - 1] = entries[i];
    table->count = kept;
}

struct function_entry *function_table_find(const struct function_table *table, uint64_t address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct function_entry *entry = low ? &table->entries[low - 1] : NULL;
    return entry && address - entry->start < MAX(entry->size, 1) ? entry : NULL;
}

void function_table_free(struct function_table *table)
{
    free(table->entries);
}
