/* A trace as tables: `events`, the tables of answers, and one for each event name. Nothing here knows of
 * SQLite. */
#ifndef OUTPUT_SQL_SCHEMA_H
#define OUTPUT_SQL_SCHEMA_H

#include "table/field_columns.h"
#include "table/table_def.h"

enum sql_type {
    SQL_NULL,
    SQL_INTEGER,
    SQL_REAL,
    SQL_TEXT,
    SQL_BLOB,
    SQL_WIDE,  /* Of a column: an integer if it fits in a signed one of 64 bits, else its digits as text. */
    SQL_MIXED, /* Of a column whose classes or options differ. */
    SQL_JSON,  /* Of a column of JSON text, in which an integer that does not fit is a string of digits. */
    SQL_TIME,  /* As SQL_WIDE, but declared as an integer, since it nearly always is one. */
};

enum sql_source {
    FROM_TIME,
    FROM_NAME,
    FROM_TID,
    FROM_PID,
    FROM_PROCNAME,
    FROM_CPU,
    FROM_STREAM,
    FROM_UTID,
    FROM_UPID,
    FROM_HOST,
    FROM_SCOPE,  /* As JSON. */
    FROM_ANSWER, /* Any column of a table of answers but its time. */
    FROM_FIELD,
    FROM_LABELS,
};

static inline bool source_is_of_thread(enum sql_source source)
{
    return source >= FROM_TID && source <= FROM_HOST && source != FROM_STREAM;
}

struct sql_column {
    const char *name;
    enum sql_type type;
    enum sql_source source;
    enum scope scope;
    const char *about; /* NULL for a field. */
};

enum { RELATION_EVENTS };

struct relation {
    size_t index; /* The tables of answers follow `events`, and then come those of event names. */
    const struct table_def *def; /* Of a table of answers. */
    const char *about;           /* NULL for an event name's. */
    const char *name;            /* Unique, whatever the case. */
    const char *alias;           /* A name that needs no quotes; NULL if there is no other. */
    const char *event_name;
    const struct event_class **classes;
    size_t class_count;
    bool is_named; /* By a query. */

    /* Set by relation_describe(). The first column is the time, if there is one. */
    struct sql_column *columns;
    size_t column_count;
    struct field_columns fields;
};

struct schema {
    struct arena arena;
    struct relation **relations;
    size_t count;
    struct map by_event_name, taken;
};

/* Fills a zeroed schema, but for the columns of the event names. */
bool schema_build(struct schema *schema, const struct catalog *catalog, runnel_error *err);
void schema_free(struct schema *schema);

bool relation_is_selected(const struct relation *relation, const struct query *query);

/* Finds the columns, unless that was done. */
bool relation_describe(struct schema *schema, struct relation *relation, runnel_error *err);

/* Sets, for each column that is a field of the plan's class, that element of `probes`. */
bool relation_bind(const struct relation *relation, const struct plan *plan, struct probe *probes,
                   runnel_error *err);

/* Ending the text may itself need memory. */
static inline bool sql_text_is_ready(struct buffer *text, runnel_error *err)
{
    buffer_text(text);
    return !failed(err) && buffer_check(text, err);
}

/* Appends a name in double quotes. */
void sql_add_name(struct buffer *out, const char *name);

/* Appends `(name TYPE, ...)`. `wide_type` is what to declare for SQL_WIDE, and `time_constraint` follows the
 * type of the time. */
void relation_add_columns(struct buffer *out, const struct relation *relation, const char *wide_type,
                          const char *time_constraint);

#endif
