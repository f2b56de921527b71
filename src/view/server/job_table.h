/* The result of a job: a table whose cells are strings, kept as JSON. */
#ifndef VIEW_SERVER_JOB_TABLE_H
#define VIEW_SERVER_JOB_TABLE_H

#include "base/json_writer.h"

enum { MOST_JOB_ROWS = 10000 };

enum cell_type { CELL_TIME, CELL_DURATION, CELL_NUMBER, CELL_TEXT, CELL_TRACK };

struct job_column {
    const char *name;
    enum cell_type type;
};

/* A zeroed one is empty. It must not move. */
struct job_table {
    struct buffer columns, rows; /* Each is a JSON array without its closing bracket. */
    struct json_writer cells;    /* It writes to `rows`. */
    size_t row_count;
    uint64_t total; /* It includes the rows that were left out. */
};

/* Forgets any earlier columns and rows. */
void job_table_begin(struct job_table *table, const struct job_column *columns, size_t count);

/* Counts a row. If there is room for it, it returns true; its cells and job_table_end_row() then follow. */
bool job_table_begin_row(struct job_table *table);
void job_table_end_row(struct job_table *table);

void job_table_add_text(struct job_table *table, const char *text); /* It may be NULL. */
void job_table_add_count(struct job_table *table, uint64_t count);
void job_table_add_number(struct job_table *table, int64_t number, int64_t absent);

/* Writes the members "total", "columns" and "rows". */
void job_table_put(const struct job_table *table, struct json_writer *w);

void job_table_free(struct job_table *table);

#endif
