/* A trace as tables: `events`, `spans`, and one for each event name. Nothing here knows of SQLite. */
#ifndef OUTPUT_SQL_SCHEMA_H
#define OUTPUT_SQL_SCHEMA_H

#include "reader/query.h"
#include "table/field_columns.h"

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
    FROM_DURATION,
    FROM_DEPTH,
    FROM_SCOPE, /* As JSON. */
    FROM_FIELD,
    FROM_LABELS,
};

struct sql_column {
    const char *name;
    enum sql_type type;
    enum sql_source source;
    enum scope scope;
};

enum { RELATION_EVENTS, RELATION_SPANS, RELATIONS_FIXED };

struct relation {
    size_t index;      /* One of the above, or else it is of one event name. */
    const char *name;  /* Unique, whatever the case. */
    const char *alias; /* A name that needs no quotes; NULL if there is no other. */
    const char *event_name;
    const struct event_class **classes;
    size_t class_count;
    bool is_named; /* By a query. */

    /* Set by relation_describe(). The first column is the time. */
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

bool relation_is_selected(const struct relation *relation, const struct selection *selection);

/* Finds the columns, unless that was done. */
bool relation_describe(struct schema *schema, struct relation *relation, runnel_error *err);

/* Sets, for each column that is a field of the plan's class, that element of `probes`. */
bool relation_bind(const struct relation *relation, const struct plan *plan, struct probe *probes,
                   runnel_error *err);

/* Appends a name in double quotes. */
void sql_add_name(struct buffer *out, const char *name);

/* Appends `(name TYPE, ...)`. `wide_type` is what to declare for SQL_WIDE. */
void relation_add_columns(struct buffer *out, const struct relation *relation, const char *wide_type);

#endif
