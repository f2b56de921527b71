/* The value of one column for one event or answer. */
#ifndef OUTPUT_SQL_ROW_H
#define OUTPUT_SQL_ROW_H

#include "output/sql/schema.h"
#include "table/scope_json.h"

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
    struct scope_writer scopes;
    struct buffer text, labels;
};

/* The value of a column that numbers a thread, its process or its CPU; negative if it is not known. */
static inline int64_t row_thread_number(const struct sql_row *row, enum sql_source source)
{
    return source == FROM_TID    ? row->who->tid
           : source == FROM_CPU  ? row->who->cpu
           : source == FROM_PID  ? row->who->pid
           : source == FROM_UTID ? row->who->utid
                                 : row->who->upid;
}

/* The value of a column that names an event or where it is from. It lasts as long as the event's cursor. */
static inline const char *row_name(const struct sql_row *row, enum sql_source source)
{
    return source == FROM_NAME       ? row->event->plan->cls->identity.name
           : source == FROM_STREAM   ? row->event->packet->origin->name
           : source == FROM_PROCNAME ? row->who->name
                                     : row->who->host;
}

/* Sets the cell's type, and the members that go with that. It lasts until the next call. */
bool row_read(struct row_reader *reader, const struct relation *relation, size_t column,
              const struct sql_row *row, struct sql_cell *cell, runnel_error *err);

void row_reader_free(struct row_reader *reader);

#endif
