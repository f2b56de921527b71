/* Calling SQLite with our errors and buffers; in a build without it, saying so. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/session.h"

bool sql_check(sqlite3 *database, int status, runnel_error *err)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE || failed(err))
        return !failed(err);
    if (status == SQLITE_NOMEM)
        return fail_memory(err);
    bool is_of_files = status == SQLITE_IOERR || status == SQLITE_FULL || status == SQLITE_CANTOPEN;
    error_set(err, is_of_files ? RUNNEL_IO : RUNNEL_USAGE, "%s", sqlite3_errmsg(database));
    return false;
}

bool sql_execute(sqlite3 *database, struct buffer *text, runnel_error *err)
{
    if (sql_text_is_ready(text, err))
        sql_check(database, sqlite3_exec(database, buffer_text(text), NULL, NULL, NULL), err);
    buffer_free(text);
    return !failed(err);
}

sqlite3_stmt *sql_prepare(sqlite3 *database, struct buffer *text, runnel_error *err)
{
    sqlite3_stmt *statement = NULL;
    if (sql_text_is_ready(text, err))
        sql_check(database, sqlite3_prepare_v2(database, buffer_text(text), -1, &statement, NULL), err);
    buffer_free(text);
    return statement;
}

sqlite3_stmt *sql_prepare_insert(sqlite3 *database, const char *table, size_t count, runnel_error *err)
{
    struct buffer text = { 0 };
    buffer_add_text(&text, "INSERT INTO ");
    sql_add_name(&text, table);
    for (size_t i = 0; i < count; i++)
        buffer_add_text(&text, i ? ",?" : " VALUES (?");
    buffer_add_char(&text, ')');
    return sql_prepare(database, &text, err);
}

int sql_bind_cell(sqlite3_stmt *statement, int place, const struct sql_cell *cell)
{
    switch (cell->type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(statement, place, cell->integer);
    case SQL_REAL:
        return sqlite3_bind_double(statement, place, cell->real);
    case SQL_TEXT:
        return sqlite3_bind_text64(statement, place, cell->bytes, cell->size, COPY_IT, SQLITE_UTF8);
    case SQL_BLOB:
        return sqlite3_bind_blob64(statement, place, cell->bytes, cell->size, COPY_IT);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

struct sql_cell sql_column_cell(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL)
        return (struct sql_cell){ .type = SQL_NULL };
    if (type == SQLITE_INTEGER)
        return (struct sql_cell){ SQL_INTEGER, .integer = sqlite3_column_int64(statement, column) };
    if (type == SQLITE_FLOAT)
        return (struct sql_cell){ SQL_REAL, .real = sqlite3_column_double(statement, column) };
    const void *bytes = type == SQLITE_TEXT ? (const void *)sqlite3_column_text(statement, column)
                                            : sqlite3_column_blob(statement, column);
    return (struct sql_cell){ type == SQLITE_TEXT ? SQL_TEXT : SQL_BLOB, .bytes = bytes ? bytes : "",
                              .size = bytes ? (size_t)sqlite3_column_bytes(statement, column) : 0 };
}

bool session_name_copy(struct session *session, char *name, size_t room, runnel_error *err)
{
    struct buffer text = { 0 };
    snprintf(name, room, "copy%zu", session->copy_count++);
    if (session->copies)
        return true;
    int status = sqlite3_open_v2(trace_key(session->input->trace) ? ":memory:" : "", &session->copies,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    sql_check(session->copies, status == SQLITE_OK ? sql_add_digits_collation(session->copies) : status, err);
    buffer_add_text(&text, sql_temp_store(session->input));
    buffer_add_text(&text, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; BEGIN");
    return sql_execute(session->copies, &text, err);
}

#else

static bool refuse(runnel_error *err)
{
    return fail(err, RUNNEL_UNSUPPORTED, "this build of runnel has no SQL: it was made without libsqlite3");
}

bool sql_give_rows(const struct sql_input *input, const char *statements, const struct sql_receiver *receiver,
                   runnel_error *err)
{
    (void)input, (void)statements, (void)receiver;
    return refuse(err);
}

#endif
