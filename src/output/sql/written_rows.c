/* The rows of statements, written as a table for people, as CSV or as JSON Lines. */
#include "output/sql/sql.h"

#include "output/grid.h"
#include "output/sql/plain.h"
#include "table/values.h"

enum { GRID_ROWS = 1000 }; /* So many rows are aligned together. */

struct row_writer {
    enum sql_format format;
    struct sink *sink;
    struct buffer out, number;
    struct buffer keys; /* For JSON: what goes before each column's value, and a NUL. */
    struct grid grid;
    size_t column_count;
    uint64_t row_count;
};

static bool add_titles(void *context, const struct sql_title *titles, size_t count, runnel_error *err)
{
    struct row_writer *writer = context;
    grid_free(&writer->grid);
    writer->grid = (struct grid){ .column_count = count };
    writer->column_count = count;
    writer->row_count = writer->keys.size = 0;
    for (size_t i = 0; i < count; i++) {
        if (writer->format == SQL_AS_TABLE) {
            grid_add_name(&writer->grid, titles[i].name);
        } else if (writer->format == SQL_AS_CSV) {
            escape_add_text(&writer->out, ESCAPE_CSV, titles[i].name);
            buffer_add_char(&writer->out, i + 1 < count ? ',' : '\n');
        } else {
            buffer_add_char(&writer->keys, i ? ',' : '{');
            json_add_string(&writer->keys, titles[i].name);
            buffer_add_char(&writer->keys, ':');
            buffer_add_char(&writer->keys, '\0');
        }
    }
    return buffer_check(&writer->keys, err);
}

static void add_to_grid(struct row_writer *writer, const struct sql_cell *cells)
{
    for (const struct sql_cell *cell = cells; cell < cells + writer->column_count; cell++) {
        if (cell->type == SQL_TEXT || cell->type == SQL_NULL) {
            grid_add_text(&writer->grid, cell->type == SQL_TEXT ? cell->bytes : NULL, cell->size);
            continue;
        }
        writer->number.size = 0;
        sql_add_plain(&writer->number, cell, "");
        writer->out.exhausted |= writer->number.exhausted;
        grid_add_number(&writer->grid, "%s", buffer_text(&writer->number));
    }
    if (++writer->row_count % GRID_ROWS == 0)
        grid_print(&writer->grid, &writer->out);
}

static void add_csv(struct row_writer *writer, const struct sql_cell *cells)
{
    for (size_t i = 0; i < writer->column_count; i++) {
        if (cells[i].type == SQL_TEXT)
            escape_add(&writer->out, ESCAPE_CSV, cells[i].bytes, cells[i].size);
        else if (cells[i].type != SQL_NULL)
            sql_add_plain(&writer->out, &cells[i], "");
        buffer_add_char(&writer->out, i + 1 < writer->column_count ? ',' : '\n');
    }
}

static void add_json(struct row_writer *writer, const struct sql_cell *cells)
{
    struct buffer *out = &writer->out;
    const char *key = writer->keys.data;
    for (const struct sql_cell *cell = cells; cell < cells + writer->column_count; cell++) {
        buffer_add_text(out, key);
        key += strlen(key) + 1;
        if (cell->type == SQL_TEXT) {
            buffer_add_char(out, '"');
            escape_add(out, ESCAPE_JSON, cell->bytes, cell->size);
            buffer_add_char(out, '"');
        } else if (cell->type == SQL_NULL) {
            buffer_add_text(out, "null");
        } else {
            sql_add_plain(out, cell, "\"");
        }
    }
    buffer_add_text(out, "}\n");
}

static bool add_row(void *context, const struct sql_cell *cells, runnel_error *err)
{
    struct row_writer *writer = context;
    if (writer->format == SQL_AS_TABLE)
        add_to_grid(writer, cells);
    else if (writer->format == SQL_AS_CSV)
        add_csv(writer, cells);
    else
        add_json(writer, cells);
    return sink_offer(writer->sink, &writer->out, err);
}

static bool write_rest(void *context, runnel_error *err)
{
    struct row_writer *writer = context;
    grid_print(&writer->grid, &writer->out);
    return sink_write(writer->sink, &writer->out, err);
}

bool sql_run(const struct sql_input *input, const char *statements, enum sql_format format, struct sink *sink,
             runnel_error *err)
{
    struct row_writer writer = { .format = format, .sink = sink };
    const struct sql_receiver receiver = { &writer, add_titles, add_row, write_rest };
    /* The rows before a failure are written too. */
    if (!sql_give_rows(input, statements, &receiver, err) && (writer.out.size || writer.grid.cell_count))
        write_rest(&writer, &(runnel_error){ 0 });
    buffer_free(&writer.out);
    buffer_free(&writer.number);
    buffer_free(&writer.keys);
    grid_free(&writer.grid);
    return !failed(err);
}
