/* SQL over a trace, and a database made of one. In a build without SQLite both fail and say so. */
#ifndef OUTPUT_SQL_SQL_H
#define OUTPUT_SQL_SQL_H

#include "analysis/pairer.h"
#include "output/sink.h"

enum sql_format { SQL_AS_TABLE, SQL_AS_CSV, SQL_AS_JSONL };

struct sql_input {
    runnel_reader *reader; /* It has given no event yet. */
    /* Another with the same selection, for a query that reads two tables at once. Its notices go to the
     * first's handler. */
    runnel_reader *(*open_another)(void *context, runnel_error *err);
    void *context;
    struct span_setup spans;
};

/* Runs the statements in turn, and writes their rows. */
bool sql_run(const struct sql_input *input, const char *statements, enum sql_format format, struct sink *sink,
             runnel_error *err);

/* Appends the selected tables and their columns, for people. */
bool sql_list_tables(struct buffer *out, const runnel_reader *reader, runnel_error *err);

/* Fills the empty file at `path`, in one reading. */
bool sql_export(const struct sql_input *input, const char *path, runnel_error *err);

#endif
