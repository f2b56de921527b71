/* Reading the rows of a table: on a pass of its own, or on one that several tables share. */
#ifndef TABLE_TABLE_READER_H
#define TABLE_TABLE_READER_H

#include "table/table_def.h"

/* A table on some pass. It must not move. */
struct open_table {
    const struct table_def *def;
    struct table_request request;
    struct rows rows;
    void *state;
};

/* Whatever it returns, open_table_close() must follow, before the pass is closed. */
bool open_table_begin(struct open_table *table, const struct table_def *def, struct pass *pass,
                      const struct table_request *request, runnel_error *err);

/* It may be called again, and on a zeroed table. */
void open_table_close(struct open_table *table);

static inline const void *open_table_row(const struct open_table *table, size_t index)
{
    return table->rows.bytes.data + index * table->def->row_size;
}

struct table_reader;

/* What the query points to must outlast the result. `names` is as for a pass. */
struct table_reader *table_reader_open(const struct table_def *def, struct trace *trace,
                                       const struct query *query, const struct table_request *request,
                                       struct name_pool *names, runnel_error *err);

/* The next row; NULL at the end, or with `err` set. It and its texts last until the next call. */
const void *table_reader_next(struct table_reader *reader, runnel_error *err);

/* The table's own state. */
void *table_reader_state(const struct table_reader *reader);

/* It may be NULL. */
void table_reader_close(struct table_reader *reader);

#endif
