/* What the files that call SQLite share. */
#ifndef OUTPUT_SQL_SESSION_H
#define OUTPUT_SQL_SESSION_H

#include "output/sql/guard.h"
#include "output/sql/scans.h"

#include <sqlite3.h>

/* The collation that orders the digits of integers that are too wide for SQLite. */
#define DIGITS_COLLATION "digits"

/* NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite spells it as the pointer -1. */
static const sqlite3_destructor_type COPY_IT = SQLITE_TRANSIENT;

struct session {
    sqlite3 *database;
    struct schema schema;
    const struct sql_input *input;
    struct sql_guard guard;
    runnel_error *err; /* Failures inside SQLite's calls to us go here. */

    sqlite3 *copies; /* Of tables that are read again and again; NULL until there is one. */
    size_t copy_count;
};

/* Turns SQLite's status into our error, unless it is one of success. `file` may be NULL. */
bool sql_check(sqlite3 *database, int status, const char *file, runnel_error *err);

/* Ending the text may itself need memory. */
static inline bool sql_text_is_ready(struct buffer *text, runnel_error *err)
{
    buffer_text(text);
    return !failed(err) && buffer_check(text, err);
}

/* These two free the text. */
bool sql_execute(sqlite3 *database, struct buffer *text, const char *file, runnel_error *err);
sqlite3_stmt *sql_prepare(sqlite3 *database, struct buffer *text, runnel_error *err);

/* A statement that inserts a row of `count` values. */
sqlite3_stmt *sql_prepare_insert(sqlite3 *database, const char *table, size_t count, runnel_error *err);

/* Inserts the columns of a row that `used` has, as SQLite gives that mask. `guard` may be NULL. */
bool sql_insert(sqlite3_stmt *insert, struct row_reader *reader, const struct relation *relation,
                uint64_t used, const struct sql_row *row, struct sql_guard *guard, const char *file,
                runnel_error *err);

/* From tables.c. */
bool session_add_tables(struct session *session, runnel_error *err);

/* From functions.c. */
bool sql_add_functions(struct session *session, runnel_error *err);

/* A statement to run first on each database. What a key has decrypted must not reach a temporary file. */
static inline const char *sql_temp_store(const struct sql_input *input)
{
    return trace_key(input->trace) ? "; PRAGMA temp_store = MEMORY; " : "";
}

#endif
