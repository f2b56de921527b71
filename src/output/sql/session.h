/* What the files that call SQLite share. */
#ifndef OUTPUT_SQL_SESSION_H
#define OUTPUT_SQL_SESSION_H

#include "output/sql/guard.h"
#include "output/sql/scans.h"
#include "output/sql/sqlite.h"

/* The collation that orders the digits of integers that are too wide for SQLite. */
#define DIGITS_COLLATION "digits"

/* NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite spells it as the pointer -1. */
static const sqlite3_destructor_type COPY_IT = SQLITE_TRANSIENT;

struct session {
    sqlite3 *database;
    struct schema schema;
    const struct sql_input *input;
    const char *script; /* All the statements. */
    struct sql_guard guard;
    runnel_error *err; /* Failures inside SQLite's calls to us go here. */

    sqlite3 *copies; /* Of tables that are read again and again, or in groups; NULL until there is one. */
    size_t copy_count;
};

/* Turns SQLite's status into our error, unless it is one of success. */
bool sql_check(sqlite3 *database, int status, runnel_error *err);

/* These two free the text. */
bool sql_execute(sqlite3 *database, struct buffer *text, runnel_error *err);
sqlite3_stmt *sql_prepare(sqlite3 *database, struct buffer *text, runnel_error *err);

/* A statement that inserts a row of `count` values. */
sqlite3_stmt *sql_prepare_insert(sqlite3 *database, const char *table, size_t count, runnel_error *err);

/* Returns SQLite's status. */
int sql_bind_cell(sqlite3_stmt *statement, int place, const struct sql_cell *cell);

/* It lasts until the statement's next step. For lack of memory, it is empty and SQLite's status says so. */
struct sql_cell sql_column_cell(sqlite3_stmt *statement, int column);

/* Opens `copies` unless it is open, and writes a name that no table there has. */
bool session_name_copy(struct session *session, char *name, size_t room, runnel_error *err);

/* From tables.c. */
bool session_add_tables(struct session *session, runnel_error *err);

/* From functions.c. The first returns SQLite's status. */
int sql_add_digits_collation(sqlite3 *database);
bool sql_add_functions(struct session *session, runnel_error *err);

/* A statement to run first on each database. What a key has decrypted must not reach a temporary file. */
static inline const char *sql_temp_store(const struct sql_input *input)
{
    return trace_key(input->trace) ? "; PRAGMA temp_store = MEMORY; " : "";
}

#endif
