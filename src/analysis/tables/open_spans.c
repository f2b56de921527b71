/* The table `open_spans`. */
#include "analysis/span_rows.h"

extern const struct table_def open_spans_table;

static bool open_table(void *state, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    const struct span_listener listener = { .open = span_rows_add };
    return span_rows_begin(state, pass, &open_spans_table, request, rows, listener, err);
}

const struct table_def open_spans_table = {
    .name = "open_spans",
    .about = "each begin with no end, and each span that the selected time cuts",
    .columns = span_columns,
    .column_count = SPAN_COLUMN_COUNT,
    .row_size = sizeof(struct span_row),
    .state_size = sizeof(struct span_rows),
    .open = open_table,
    .close = span_rows_free,
};
