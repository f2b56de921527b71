/* The columns of CSV: one for each field name among the selected classes. */
#ifndef OUTPUT_TEXT_CSV_H
#define OUTPUT_TEXT_CSV_H

#include "table/field_columns.h"
#include "trace/query.h"

/* A column's index counts from the first after time, name and stream. */
struct csv_columns {
    struct arena arena;
    struct field_columns fields;
    const char **names;
    size_t count;
};

/* Fills zeroed columns. */
bool csv_columns_find(struct csv_columns *columns, const struct catalog *catalog, const struct query *query,
                      runnel_error *err);
void csv_columns_free(struct csv_columns *columns);

void csv_add_header(struct buffer *out, const struct csv_columns *columns, bool has_symbols);

#endif
