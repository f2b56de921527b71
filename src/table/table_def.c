#include "table/table_def.h"

void rows_clear(struct rows *rows)
{
    rows->bytes.size = rows->count = 0;
    if (rows->texts.total)
        arena_reset(&rows->texts);
}

void rows_free(struct rows *rows)
{
    buffer_free(&rows->bytes);
    arena_free(&rows->texts);
    *rows = (struct rows){ 0 };
}

bool table_request_wants(const struct table_request *request, const struct table_def *def, const char *column)
{
    for (size_t i = 0; i < def->column_count; i++)
        if (strcmp(def->columns[i].name, column) == 0)
            return request->columns >> i & 1;
    return false;
}
