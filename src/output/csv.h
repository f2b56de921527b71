/* The columns of CSV: one for each field name among the selected classes. */
#ifndef OUTPUT_CSV_H
#define OUTPUT_CSV_H

#include "reader/select.h"

struct csv_column {
    const char *name;
    size_t index; /* After time, name and stream. */
};

struct csv_columns {
    struct arena arena;
    struct map by_name;
    struct csv_column **items;
    size_t count;
};

/* Fills zeroed columns. */
bool csv_columns_find(struct csv_columns *columns, const struct catalog *catalog,
                      const struct selection *selection, runnel_error *err);
bool csv_columns_of_class(struct csv_columns *columns, const struct event_class *cls, runnel_error *err);
void csv_columns_free(struct csv_columns *columns);

void csv_add_header(struct buffer *out, const struct csv_columns *columns, bool has_symbols);

#endif
