/* The value of one column for one event or answer. */
#ifndef OUTPUT_SQL_ROW_H
#define OUTPUT_SQL_ROW_H

#include "ctf/decode/plan_cache.h"
#include "output/sql/schema.h"

struct sql_row {
    const runnel_event *event; /* NULL in a table of answers. */
    const void *answer;
    const runnel_thread *who; /* May be NULL if no column asks for it. */
};

struct sql_cell {
    enum sql_type type;
    int64_t integer;
    double real;
    const char *bytes; /* Text is valid UTF-8. */
    size_t size;
};

/* For the events of one cursor. A zeroed one is ready. */
struct row_reader {
    struct field_access access;
    struct arena arena;
    struct plan_cache probes; /* One for each column of the relation of that event name. */
    struct buffer text, json;
};

/* The cell lasts until the next call. */
bool row_read(struct row_reader *reader, const struct relation *relation, size_t column,
              const struct sql_row *row, struct sql_cell *cell, runnel_error *err);

void row_reader_free(struct row_reader *reader);

#endif
