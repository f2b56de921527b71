/* Running statements, and writing their rows or handing them over. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "base/suggest.h"
#include "output/grid.h"
#include "output/sql/plain.h"
#include "output/sql/session.h"
#include "table/values.h"

#include <stdlib.h>
#include <strings.h>

enum {
    GRID_ROWS = 1000,        /* So many rows are aligned together. */
    PROGRESS_STEPS = 100000, /* Of SQLite's bytecode, between two calls of the progress handler. */
};

/* Where rows go: to the receiver if there is one, and else to the sink. */
struct destination {
    const struct sql_receiver *receiver;
    struct sink *sink;
    enum sql_format format;
};

struct answer {
    sqlite3_stmt *statement;
    sqlite3_stmt *as_written; /* It gives the titles. The one that runs may have other literals. */
    enum sql_format format;
    struct buffer out, cell;
    struct grid grid;
};

static void add_cell(struct answer *answer, int column)
{
    struct buffer *out = &answer->out;
    const struct sql_cell cell = sql_column_cell(answer->statement, column);
    const char *text = cell.type == SQL_TEXT ? cell.bytes : NULL;
    size_t size = cell.size;
    const char *quote = answer->format == SQL_AS_JSONL ? "\"" : "";
    if (answer->format == SQL_AS_TABLE && (text || cell.type == SQL_NULL)) {
        grid_add_text(&answer->grid, text, size);
    } else if (answer->format == SQL_AS_TABLE) {
        answer->cell.size = 0;
        sql_add_plain(&answer->cell, &cell, "");
        out->exhausted |= answer->cell.exhausted;
        grid_add_number(&answer->grid, "%s", buffer_text(&answer->cell));
    } else if (text) {
        buffer_add_text(out, quote);
        escape_add(out, *quote ? ESCAPE_JSON : ESCAPE_CSV, text, size);
        buffer_add_text(out, quote);
    } else if (cell.type == SQL_NULL) {
        buffer_add_text(out, *quote ? "null" : "");
    } else {
        sql_add_plain(out, &cell, quote);
    }
}

static const char *title_of(struct answer *answer, int column)
{
    const char *title = sqlite3_column_name(answer->as_written, column);
    answer->out.exhausted |= !title;
    return title ? title : "";
}

static void add_row(struct answer *answer, int count)
{
    struct buffer *out = &answer->out;
    for (int i = 0; i < count; i++) {
        if (answer->format == SQL_AS_JSONL) {
            buffer_add_char(out, i ? ',' : '{');
            json_add_string(out, title_of(answer, i));
            buffer_add_char(out, ':');
        } else if (answer->format == SQL_AS_CSV && i) {
            buffer_add_char(out, ',');
        }
        add_cell(answer, i);
    }
    if (answer->format != SQL_AS_TABLE)
        buffer_add_text(out, answer->format == SQL_AS_JSONL ? "}\n" : "\n");
}

static void add_titles(struct answer *answer, int count)
{
    answer->grid.column_count = (size_t)count;
    for (int i = 0; i < count && answer->format != SQL_AS_JSONL; i++) {
        if (answer->format == SQL_AS_TABLE) {
            grid_add_name(&answer->grid, title_of(answer, i));
            continue;
        }
        escape_add_text(&answer->out, ESCAPE_CSV, title_of(answer, i));
        buffer_add_char(&answer->out, i + 1 < count ? ',' : '\n');
    }
}

static void write_rows(struct session *session, struct answer *answer, struct sink *sink, runnel_error *err)
{
    int count = sqlite3_column_count(answer->statement), status = sqlite3_step(answer->statement);
    if (sql_check(session->database, status, err))
        add_titles(answer, count);
    for (uint64_t rows = 1; status == SQLITE_ROW; rows++, status = sqlite3_step(answer->statement)) {
        add_row(answer, count);
        if (rows % GRID_ROWS == 0)
            grid_print(&answer->grid, &answer->out);
        if (!sink_offer(sink, &answer->out, err))
            return;
    }
    /* The rows before a failure are written too. */
    runnel_error write_error = { 0 };
    grid_print(&answer->grid, &answer->out);
    if (sql_check(session->database, status, err) || answer->out.size)
        sink_write(sink, &answer->out, &write_error);
    if (failed(&write_error))
        fail_with(err, &write_error);
}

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
    for (int i = 0; i < count; i++)
        titles[i] = (struct sql_title){ title_of(answer, i), declared_type(answer->statement, i) };
    bool ok =
        buffer_check(&answer->out, err) && receiver->begin(receiver->context, titles, (size_t)count, err);
    free(titles);
    return ok;
}

static void give_rows(struct session *session, struct answer *answer, const struct sql_receiver *receiver,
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
}

/* Columns are known only of the tables that the query has named. */
static const char *hint_at_name(const struct schema *schema, const char *message,
                                struct suggestion *suggestion)
{
    static const char no_table[] = "no such table: ", no_column[] = "no such column: ";
    bool is_table = strncmp(message, no_table, strlen(no_table)) == 0;
    if (!is_table && strncmp(message, no_column, strlen(no_column)) != 0)
        return "";
    const char *dot = strrchr(message, '.');
    suggestion->typed = dot && !is_table ? dot + 1 : message + strlen(is_table ? no_table : no_column);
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

static bool run_statements(const struct sql_input *input, const char *statements, struct destination to,
                           runnel_error *err)
{
    if (failed(err) || !sqlite_load(err))
        return false;
    struct session session = { .input = input, .script = statements, .err = err };
    const char *rest = open_session(&session, err) ? statements : "";
    while (*rest && !failed(err) && !(to.sink && to.sink->is_closed)) {
        struct answer answer = { .format = to.format };
        const char *start = rest;
        int status = sqlite3_prepare_v2(session.database, start, -1, &answer.as_written, &rest);
        if (input->is_read_only && (status == SQLITE_AUTH || !sqlite3_stmt_readonly(answer.as_written)))
            error_set(err, RUNNEL_USAGE,
                      "only queries may be run here, and no statement that changes anything");
        else if (status != SQLITE_OK)
            refuse_statement(&session, statements, start, err);
        bool is_ready =
            !failed(err) && answer.as_written && prepare_exactly(&session, &answer, statements, err);
        if (is_ready && to.receiver)
            give_rows(&session, &answer, to.receiver, err);
        else if (is_ready)
            write_rows(&session, &answer, to.sink, err);
        if (answer.statement != answer.as_written)
            sqlite3_finalize(answer.statement);
        sqlite3_finalize(answer.as_written);
        buffer_free(&answer.out);
        buffer_free(&answer.cell);
        grid_free(&answer.grid);
    }
    sqlite3_close(session.database);
    sqlite3_close(session.copies);
    arena_free(&session.guard.arena);
    schema_free(&session.schema);
    return !failed(err);
}

bool sql_run(const struct sql_input *input, const char *statements, enum sql_format format, struct sink *sink,
             runnel_error *err)
{
    return run_statements(input, statements, (struct destination){ .sink = sink, .format = format }, err);
}

bool sql_give_rows(const struct sql_input *input, const char *statements, const struct sql_receiver *receiver,
                   runnel_error *err)
{
    return run_statements(input, statements, (struct destination){ .receiver = receiver }, err);
}

#endif
