#include "view/server/job_table.h"

#include "view/server/json.h"

#include <inttypes.h>

enum { MOST_ROW_BYTES = 16 << 20 };

void job_table_begin(struct job_table *table, const struct job_column *columns, size_t count)
{
    static const char *const types[] = {
        [CELL_TIME] = "time", [CELL_DURATION] = "duration", [CELL_NUMBER] = "number",
        [CELL_TEXT] = "text", [CELL_TRACK] = "track",
    };
    struct json_writer w = json_result_writer(&table->columns);
    table->columns.size = table->rows.size = 0;
    table->total = table->row_count = 0;
    json_open_array(&w, NULL, JSON_ONE_LINE);
    for (size_t i = 0; i < count; i++) {
        json_open_object(&w, NULL, JSON_ONE_LINE);
        json_put_text(&w, "name", columns[i].name);
        json_put_text(&w, "type", types[columns[i].type]);
        json_close_object(&w);
    }
    table->cells = json_result_writer(&table->rows);
    json_open_array(&table->cells, NULL, JSON_ONE_LINE);
}

bool job_table_begin_row(struct job_table *table)
{
    table->total++;
    if (table->row_count == MOST_JOB_ROWS || table->rows.size > MOST_ROW_BYTES)
        return false;
    table->row_count++;
    json_open_array(&table->cells, NULL, JSON_ONE_LINE);
    return true;
}

void job_table_end_row(struct job_table *table)
{
    json_close_array(&table->cells);
}

void job_table_add_text(struct job_table *table, const char *text)
{
    if (text)
        json_put_cell_text(&table->cells, NULL, text, strlen(text));
    else
        json_put_null(&table->cells, NULL);
}

void job_table_add_count(struct job_table *table, uint64_t count)
{
    buffer_printf(json_begin_value(&table->cells, NULL), "\"%" PRIu64 "\"", count);
}

void job_table_add_number(struct job_table *table, int64_t number, int64_t absent)
{
    if (number == absent)
        json_put_null(&table->cells, NULL);
    else
        buffer_printf(json_begin_value(&table->cells, NULL), "\"%" PRId64 "\"", number);
}

static void put_array(struct json_writer *w, const char *key, const struct buffer *unclosed)
{
    struct buffer *out = json_begin_value(w, key);
    buffer_add(out, unclosed->data, unclosed->size);
    buffer_add_text(out, unclosed->size ? "]" : "[]");
    out->exhausted |= unclosed->exhausted;
}

void job_table_put(const struct job_table *table, struct json_writer *w)
{
    json_put_u64(w, "total", table->total);
    put_array(w, "columns", &table->columns);
    put_array(w, "rows", &table->rows);
}

void job_table_free(struct job_table *table)
{
    buffer_free(&table->columns);
    buffer_free(&table->rows);
}
