#include "analysis/comparison.h"

#include <stdlib.h>

static int by_name(const void *a, const void *b)
{
    return latency_rows_compare_names(a, b);
}

static int largest_change_first(const void *a, const void *b)
{
    const struct compared_row *x = a, *y = b;
    return x->change != y->change ? COMPARE(y->change, x->change)
                                  : latency_rows_compare_names(x->either, y->either);
}

static void sort_by_name(struct latency *latency)
{
    if (latency->row_count)
        qsort(latency->rows, latency->row_count, sizeof *latency->rows, by_name);
}

bool comparison_make(struct comparison *comparison, struct latency *before, struct latency *after,
                     runnel_error *err)
{
    *comparison =
        (struct comparison){ calloc(before->row_count + after->row_count + 1, sizeof *comparison->rows), 0 };
    if (!comparison->rows)
        return fail_memory(err);
    sort_by_name(before);
    sort_by_name(after);
    for (size_t i = 0, j = 0; i < before->row_count || j < after->row_count;) {
        int order = i == before->row_count  ? 1
                    : j == after->row_count ? -1
                                            : by_name(&before->rows[i], &after->rows[j]);
        struct compared_row *row = &comparison->rows[comparison->count++];
        row->before = order <= 0 ? &before->rows[i++] : NULL;
        row->after = order >= 0 ? &after->rows[j++] : NULL;
        row->either = order >= 0 ? row->after : row->before;
        uint64_t was = row->before ? row->before->total : 0, is = row->after ? row->after->total : 0;
        row->change = MAX(was, is) - MIN(was, is);
        row->is_shorter = is < was;
    }
    qsort(comparison->rows, comparison->count, sizeof *comparison->rows, largest_change_first);
    return true;
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->rows);
}
