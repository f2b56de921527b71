/* SQL over a trace, and a database made of one. In a build without SQLite, statements fail and say so. */
#ifndef OUTPUT_SQL_SQL_H
#define OUTPUT_SQL_SQL_H

#include "output/sink.h"
#include "output/sql/row.h"
#include "trace/query.h"

enum sql_format { SQL_AS_TABLE, SQL_AS_CSV, SQL_AS_JSONL };

struct sql_input {
    struct trace *trace;
    struct query query;
    bool is_read_only; /* Statements may only query: they change nothing, and open no file. */
};

/* Runs the statements in turn, and writes their rows. */
bool sql_run(const struct sql_input *input, const char *statements, enum sql_format format, struct sink *sink,
             runnel_error *err);

struct sql_title {
    const char *name;
    enum sql_type type; /* As a table declares it; SQL_NULL if none does, or its values differ. */
};

/* What is passed to these lasts for the call. A cell's text may be invalid UTF-8. One that returns false
 * ends the run, and need not set `err`. */
struct sql_receiver {
    void *context;
    bool (*begin)(void *context, const struct sql_title *titles, size_t count, runnel_error *err);
    bool (*take_row)(void *context, const struct sql_cell *cells, runnel_error *err);
    bool (*end)(void *context, runnel_error *err); /* After a statement's last row. May be NULL. */
};

/* Runs the statements in turn, and hands over the result of each that has columns. */
bool sql_give_rows(const struct sql_input *input, const char *statements, const struct sql_receiver *receiver,
                   runnel_error *err);

/* Appends the selected tables and their columns, for people. */
bool sql_list_tables(struct buffer *out, const struct sql_input *input, runnel_error *err);

/* Fills the empty file at `path`, in one reading. */
bool sql_export(const struct sql_input *input, const char *path, runnel_error *err);

#endif
