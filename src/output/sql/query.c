/* Running statements, and handing over their rows. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "base/suggest.h"
#include "base/text.h"
#include "output/sql/session.h"

#include <stdlib.h>
#include <strings.h>

enum { PROGRESS_STEPS = 100000 }; /* Of SQLite's bytecode, between two calls of the progress handler. */

struct answer {
    sqlite3_stmt *statement;
    sqlite3_stmt *as_written; /* It gives the titles. The one that runs may have other literals. */
};

static enum sql_type declared_type(sqlite3_stmt *statement, int column)
{
    static const char *const names[] = {
        [SQL_INTEGER] = "INTEGER", [SQL_REAL] = "REAL", [SQL_TEXT] = "TEXT", [SQL_BLOB] = "BLOB"
    };
    const char *declared = sqlite3_column_decltype(statement, column);
    for (enum sql_type type = SQL_INTEGER; declared && type <= SQL_BLOB; type++)
        if (strcasecmp(declared, names[type]) == 0)
            return type;
    return SQL_NULL;
}

static bool give_titles(struct answer *answer, int count, const struct sql_receiver *receiver,
                        runnel_error *err)
{
    struct sql_title *titles = calloc((size_t)count, sizeof *titles);
    if (!titles)
        return fail_memory(err);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        titles[i].name = sqlite3_column_name(answer->as_written, i);
        titles[i].type = declared_type(answer->statement, i);
        ok = titles[i].name || fail_memory(err);
    }
    ok = ok && receiver->begin(receiver->context, titles, (size_t)count, err);
    free(titles);
    return ok;
}

static bool give_rows(struct session *session, struct answer *answer, const struct sql_receiver *receiver,
                      runnel_error *err)
{
    int count = sqlite3_column_count(answer->statement), status = sqlite3_step(answer->statement);
    struct sql_cell *cells = calloc((size_t)count + 1, sizeof *cells);
    bool ok = (cells || fail_memory(err)) && sql_check(session->database, status, err) &&
              (!count || give_titles(answer, count, receiver, err));
    while (cells && ok && status == SQLITE_ROW) {
        for (int i = 0; i < count; i++)
            cells[i] = sql_column_cell(answer->statement, i);
        /* That is how SQLite tells that it could not give a value. */
        ok = (sqlite3_errcode(session->database) != SQLITE_NOMEM || fail_memory(err)) &&
             receiver->take_row(receiver->context, cells, err) &&
             sql_check(session->database, status = sqlite3_step(answer->statement), err);
    }
    free(cells);
    return ok && (!count || !receiver->end || receiver->end(receiver->context, err));
}

/* Columns are known only of the tables that the query has named. */
static const char *hint_at_name(const struct schema *schema, const char *message,
                                struct suggestion *suggestion)
{
    const char *table = after_prefix(message, "no such table: ");
    const char *column = after_prefix(message, "no such column: "), *dot = strrchr(message, '.');
    const bool is_table = table != NULL;
    if (!table && !column)
        return "";
    suggestion->typed = table ? table : dot ? dot + 1 : column;
    for (size_t i = 0; i < schema->count; i++) {
        const struct relation *relation = schema->relations[i];
        const char *name = relation->alias && !relation->def ? relation->alias : relation->name,
                   *colon = strchr(relation->name, ':');
        /* People leave out the provider. */
        if (is_table && colon && strcmp(colon + 1, suggestion->typed) == 0) {
            suggestion->best = name;
            break;
        }
        if (is_table)
            suggest(suggestion, name);
        for (size_t j = 0; !is_table && relation->is_named && j < relation->column_count; j++)
            suggest(suggestion, relation->columns[j].name);
    }
    return *suggestion_hint(suggestion) ? suggestion_hint(suggestion)
                                        : "; the command \"runnel sql\" lists the tables";
}

static void refuse_statement(struct session *session, const char *statements, const char *start,
                             runnel_error *err)
{
    const struct source_text source = { "query", statements, strlen(statements) };
    const char *message = sqlite3_errmsg(session->database);
    int offset = sqlite3_error_offset(session->database);
    struct suggestion suggestion = { 0 };
    if (failed(err))
        return;
    error_set(err, RUNNEL_USAGE, "%s%s", message, hint_at_name(&session->schema, message, &suggestion));
    if (offset >= 0)
        error_locate_in_text(err, &source, (size_t)(start - statements) + (size_t)offset);
}

/* A statement may compute for long without reading the trace, and must be stoppable then too. */
static int tell_progress(void *context)
{
    const struct session *session = context;
    return !failed(session->err) && !trace_tell_progress(session->input->trace, session->err);
}

/* A PRAGMA acts as soon as it is prepared, so it cannot be refused later with the statements that write. */
static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *trigger)
{
    (void)context, (void)first, (void)database, (void)trigger;
    const bool runs_foreign_code = action == SQLITE_FUNCTION && (strcasecmp(second, "load_extension") == 0 ||
                                                                 strcasecmp(second, "fts3_tokenizer") == 0);
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA || runs_foreign_code ? SQLITE_DENY : SQLITE_OK;
}

static bool open_session(struct session *session, runnel_error *err)
{
    const struct sql_input *input = session->input;
    struct buffer text = { 0 };
    trace_notify_once(input->trace);
    int status = sqlite3_open_v2(":memory:", &session->database,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    sql_check(session->database, status, err);
    /* What is sorted beyond the cache goes to temporary files. */
    buffer_printf(&text, "PRAGMA cache_size = -16384; PRAGMA threads = %u", trace_threads(input->trace) - 1);
    buffer_add_text(&text, sql_temp_store(input));
    if (!sql_execute(session->database, &text, err))
        return false;
    sqlite3_progress_handler(session->database, PROGRESS_STEPS, tell_progress, session);
    if (input->is_read_only)
        sqlite3_set_authorizer(session->database, authorize, NULL);
    /* A mistyped name in double quotes would be taken for a string. */
    sqlite3_db_config(session->database, SQLITE_DBCONFIG_DQS_DML, 0, (int *)NULL);
    return schema_build(&session->schema, trace_catalog(input->trace), err) &&
           session_add_tables(session, err) && sql_add_functions(session, err);
}

static bool prepare_exactly(struct session *session, struct answer *answer, const char *script,
                            runnel_error *err)
{
    const char *written = sqlite3_sql(answer->as_written);
    const char *exact = guard_examine(&session->guard, session->database, written, script, err);
    if (exact == written)
        answer->statement = answer->as_written;
    else if (exact)
        sql_check(session->database,
                  sqlite3_prepare_v2(session->database, exact, -1, &answer->statement, NULL), err);
    return !failed(err);
}

bool sql_give_rows(const struct sql_input *input, const char *statements, const struct sql_receiver *receiver,
                   runnel_error *err)
{
    if (failed(err) || !sqlite_load(err))
        return false;
    struct session session = { .input = input, .script = statements, .err = err };
    const char *rest = open_session(&session, err) ? statements : "";
    for (bool goes_on = true; goes_on && *rest && !failed(err);) {
        struct answer answer = { 0 };
        const char *start = rest;
        int status = sqlite3_prepare_v2(session.database, start, -1, &answer.as_written, &rest);
        if (input->is_read_only && (status == SQLITE_AUTH || !sqlite3_stmt_readonly(answer.as_written)))
            error_set(err, RUNNEL_USAGE,
                      "only queries may be run here, and no statement that changes anything");
        else if (status != SQLITE_OK)
            refuse_statement(&session, statements, start, err);
        if (!failed(err) && answer.as_written && prepare_exactly(&session, &answer, statements, err))
            goes_on = give_rows(&session, &answer, receiver, err);
        if (answer.statement != answer.as_written)
            sqlite3_finalize(answer.statement);
        sqlite3_finalize(answer.as_written);
    }
    sqlite3_close(session.database);
    sqlite3_close(session.copies);
    arena_free(&session.guard.arena);
    schema_free(&session.schema);
    return !failed(err);
}

#endif
