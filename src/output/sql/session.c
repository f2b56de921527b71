/* Calling SQLite with our errors and buffers; in a build without it, saying so. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/session.h"

bool sql_check(sqlite3 *database, int status, const char *file, runnel_error *err)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE || failed(err))
        return !failed(err);
    if (status == SQLITE_NOMEM)
        return fail_memory(err);
    bool is_of_files = status == SQLITE_IOERR || status == SQLITE_FULL || status == SQLITE_CANTOPEN;
    error_set(err, is_of_files ? RUNNEL_IO : RUNNEL_USAGE, "%s", sqlite3_errmsg(database));
    if (file)
        error_locate(err, file, RUNNEL_NO_OFFSET);
    return false;
}

bool sql_execute(sqlite3 *database, struct buffer *text, const char *file, runnel_error *err)
{
    if (sql_text_is_ready(text, err))
        sql_check(database, sqlite3_exec(database, buffer_text(text), NULL, NULL, NULL), file, err);
    buffer_free(text);
    return !failed(err);
}

sqlite3_stmt *sql_prepare(sqlite3 *database, struct buffer *text, runnel_error *err)
{
    sqlite3_stmt *statement = NULL;
    if (sql_text_is_ready(text, err))
        sql_check(database, sqlite3_prepare_v2(database, buffer_text(text), -1, &statement, NULL), NULL, err);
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

static int bind_cell(sqlite3_stmt *insert, int place, const struct sql_cell *cell)
{
    switch (cell->type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(insert, place, cell->integer);
    case SQL_REAL:
        return sqlite3_bind_double(insert, place, cell->real);
    case SQL_TEXT:
        return sqlite3_bind_text64(insert, place, cell->bytes, cell->size, COPY_IT, SQLITE_UTF8);
    case SQL_BLOB:
        return sqlite3_bind_blob64(insert, place, cell->bytes, cell->size, COPY_IT);
    default:
        return sqlite3_bind_null(insert, place);
    }
}

bool sql_insert(sqlite3_stmt *insert, struct row_reader *reader, const struct relation *relation,
                uint64_t used, const struct sql_row *row, struct sql_guard *guard, const char *file,
                runnel_error *err)
{
    sqlite3 *database = sqlite3_db_handle(insert);
    struct sql_cell cell;
    for (size_t i = 0; i < relation->column_count; i++)
        if (column_is_used(used, i) &&
            (!row_read(reader, relation, i, row, &cell, err) ||
             (guard && cell.type == SQL_TEXT &&
              !guard_check_cell(guard, &relation->columns[i], cell.bytes, cell.size, err)) ||
             !sql_check(database, bind_cell(insert, (int)i + 1, &cell), file, err)))
            return false;
    sql_check(database, sqlite3_step(insert), file, err);
    sqlite3_reset(insert);
    return !failed(err);
}

#else

static bool refuse(runnel_error *err)
{
    return fail(err, RUNNEL_UNSUPPORTED, "this build of runnel has no SQL: it was made without libsqlite3");
}

bool sql_run(const struct sql_input *input, const char *statements, enum sql_format format, struct sink *sink,
             runnel_error *err)
{
    (void)input, (void)statements, (void)format, (void)sink;
    return refuse(err);
}

bool sql_give_rows(const struct sql_input *input, const char *statements, const struct sql_receiver *receiver,
                   runnel_error *err)
{
    (void)input, (void)statements, (void)receiver;
    return refuse(err);
}

bool sql_export(const struct sql_input *input, const char *path, runnel_error *err)
{
    (void)input, (void)path;
    return refuse(err);
}

#endif
