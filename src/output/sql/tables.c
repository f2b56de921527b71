/* The virtual tables. SQLite checks every constraint again, so a scan only has to give enough rows.
 *
 * SQLite builds no index on a virtual table, and would read the trace once for each row of a join. So a
 * search that comes a second time is served from an indexed copy, in a temporary file, of the columns that it
 * uses. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/session.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LIMITS = 8, AMONG = 0 }; /* AMONG is no operator of SQLite's: the name is in a list. */

/* One way in which a query reads a table. */
struct table_search {
    uint64_t used;
    struct {
        int column, op;
    } limits[MOST_LIMITS];
    int limit_count;
    const char *order; /* "ASC" or "DESC" if the rows must come by time, which only a copy can promise. */
    bool was_run;
    bool has_whole_copy;
    char copy[32]; /* The name of its copy; "" until there is one. */
};

struct virtual_table {
    sqlite3_vtab base;
    struct session *session;
    const struct relation *relation;
    struct table_search **searches;
    size_t search_count;
};

struct name_test {
    int op;
    const char *text; /* In the cursor's arena. */
    struct map list;
};

struct cursor_state {
    sqlite3_vtab_cursor base;
    struct table_scan scan;
    struct name_test tests[MOST_LIMITS];
    size_t test_count;
    struct arena arena;
    sqlite3_stmt *lookup; /* In the copy of `search`. */
    const struct table_search *search;
    bool looks_up_reals; /* Which takes a slower lookup, so it is made only once one is asked for. */
    bool is_in_copy, has_ended;
};

struct table_source {
    struct session *session;
    struct relation *relation;
};

static struct virtual_table *table_of(const struct cursor_state *cursor)
{
    return (struct virtual_table *)cursor->base.pVtab;
}

static int status_of(const runnel_error *err)
{
    return failed(err) ? SQLITE_ERROR : SQLITE_OK;
}

static int connect_table(sqlite3 *database, void *own, int count, const char *const *words,
                         sqlite3_vtab **made, char **message)
{
    const struct table_source *source = own;
    struct session *session = source->session;
    struct virtual_table *table = ARENA_NEW(&session->schema.arena, struct virtual_table, 1, session->err);
    struct buffer text = { 0 };
    (void)count, (void)words, (void)message;
    if (!table || !relation_describe(&session->schema, source->relation, session->err))
        return SQLITE_ERROR;
    *table = (struct virtual_table){ .session = session, .relation = source->relation };
    *made = &table->base;
    source->relation->is_named = true;
    char address[40];
    const char *listed = arena_strdup(
        &session->schema.arena, sqlite3_snprintf(sizeof address, address, "vtab:%p", table), session->err);
    if (listed)
        map_put_text(&session->guard.relations, &session->schema.arena, listed, source->relation,
                     session->err);
    buffer_add_text(&text, "CREATE TABLE x");
    relation_add_columns(&text, source->relation, "COLLATE " DIGITS_COLLATION);
    if (sql_text_is_ready(&text, session->err))
        sql_check(database, sqlite3_declare_vtab(database, buffer_text(&text)), NULL, session->err);
    buffer_free(&text);
    return status_of(session->err);
}

/* The table is in the schema's arena. */
static int disconnect_table(sqlite3_vtab *table)
{
    (void)table;
    return SQLITE_OK;
}

static const char *comparison(int op)
{
    return op == SQLITE_INDEX_CONSTRAINT_EQ   ? "="
           : op == SQLITE_INDEX_CONSTRAINT_GT ? ">"
           : op == SQLITE_INDEX_CONSTRAINT_GE ? ">="
           : op == SQLITE_INDEX_CONSTRAINT_LT ? "<"
           : op == SQLITE_INDEX_CONSTRAINT_LE ? "<="
                                              : NULL;
}

/* The operator to search by, or -1. */
static int usable_op(const struct relation *relation, sqlite3_index_info *info, int index)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];
    int op = constraint->op;
    if (!constraint->usable || constraint->iColumn < 0)
        return -1;
    enum sql_source source = relation->columns[constraint->iColumn].source;
    bool is_event_name = source == FROM_NAME && relation->index == RELATION_EVENTS;
    if (op == SQLITE_INDEX_CONSTRAINT_GLOB || op == SQLITE_INDEX_CONSTRAINT_LIKE)
        return is_event_name ? op : -1;
    if (op != SQLITE_INDEX_CONSTRAINT_EQ)
        return source == FROM_TIME && comparison(op) ? op : -1;
    const char *collation = sqlite3_vtab_collation(info, index);
    if (sqlite3_stricmp(collation, "BINARY") != 0 && sqlite3_stricmp(collation, DIGITS_COLLATION) != 0)
        return -1;
    if (!sqlite3_vtab_in(info, index, -1))
        return op;
    return is_event_name && sqlite3_vtab_in(info, index, 1) ? AMONG : -1;
}

/* "The next event after each of these" bounds the time by a value of the outer row, and wants the first by
 * time. Left to SQLite, that would sort all later rows for each. */
static const char *order_to_give(const struct relation *relation, sqlite3_index_info *info)
{
    sqlite3_value *constant;
    if (info->nOrderBy != 1 || info->aOrderBy[0].iColumn < 0 ||
        relation->columns[info->aOrderBy[0].iColumn].source != FROM_TIME)
        return NULL;
    for (int i = 0; i < info->nConstraint; i++)
        if (info->aConstraintUsage[i].argvIndex &&
            info->aConstraint[i].iColumn == info->aOrderBy[0].iColumn &&
            sqlite3_vtab_rhs_value(info, i, &constant) != SQLITE_OK)
            return info->aOrderBy[0].desc ? "DESC" : "ASC";
    return NULL;
}

static int plan_search(sqlite3_vtab *base, sqlite3_index_info *info)
{
    struct virtual_table *table = (struct virtual_table *)base;
    struct arena *arena = &table->session->schema.arena;
    runnel_error *err = table->session->err;
    struct table_search *search = ARENA_NEW(arena, struct table_search, 1, err);
    struct table_search **slot =
        search ? ARENA_APPEND(arena, struct table_search *, table->searches, table->search_count, err) : NULL;
    if (!slot)
        return SQLITE_ERROR;
    *slot = search;
    search->used = info->colUsed;
    double rows = 1e6;
    for (int i = 0; i < info->nConstraint && search->limit_count < MOST_LIMITS; i++) {
        int op = usable_op(table->relation, info, i);
        if (op < 0)
            continue;
        search->limits[search->limit_count].column = info->aConstraint[i].iColumn;
        search->limits[search->limit_count].op = op;
        info->aConstraintUsage[i].argvIndex = ++search->limit_count;
        rows /= op == SQLITE_INDEX_CONSTRAINT_EQ ? 1000 : 4;
    }
    search->order = order_to_give(table->relation, info);
    info->orderByConsumed = search->order != NULL;
    info->idxNum = (int)table->search_count - 1;
    info->estimatedCost = rows + 10;
    info->estimatedRows = (sqlite3_int64)rows + 1;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **made)
{
    struct cursor_state *cursor = calloc(1, sizeof *cursor);
    (void)table;
    *made = (sqlite3_vtab_cursor *)cursor;
    return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    table_scan_end(&cursor->scan);
    sqlite3_finalize(cursor->lookup);
    arena_free(&cursor->arena);
    free(cursor);
    return SQLITE_OK;
}

static void limit_time(struct time_range *range, int op, sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    double real = sqlite3_value_double(value);
    if (type != SQLITE_INTEGER && !(type == SQLITE_FLOAT && fabs(real) < 9e18))
        return;
    struct wide low =
        wide_from_i64(type == SQLITE_INTEGER ? sqlite3_value_int64(value) : (int64_t)floor(real));
    struct time_range limit = { low, wide_add(low, wide_from_u64(type == SQLITE_FLOAT)) };
    if (*comparison(op) == '<')
        limit.begin = WIDE_MIN;
    if (*comparison(op) == '>')
        limit.end = WIDE_MAX;
    *range = range_intersect(*range, limit);
}

static const char *copy_text(struct cursor_state *cursor, sqlite3_value *value, runnel_error *err)
{
    const char *text = (const char *)sqlite3_value_text(value);
    return arena_strdup(&cursor->arena, text ? text : "", err);
}

static void limit_name(struct cursor_state *cursor, int op, sqlite3_value *value, runnel_error *err)
{
    struct name_test *test = &cursor->tests[cursor->test_count++];
    sqlite3_value *item;
    *test = (struct name_test){ op, .text = op == AMONG ? "" : copy_text(cursor, value, err) };
    if (op != AMONG)
        return;
    for (int status = sqlite3_vtab_in_first(value, &item); status == SQLITE_OK && item && !failed(err);
         status = sqlite3_vtab_in_next(value, &item)) {
        const char *text = copy_text(cursor, item, err);
        if (text)
            map_put_text(&test->list, &cursor->arena, text, text, err);
    }
}

static bool wants_name(void *context, const char *name)
{
    const struct cursor_state *cursor = context;
    for (const struct name_test *test = cursor->tests; test < cursor->tests + cursor->test_count; test++)
        if (test->op == AMONG                          ? !map_get_text(&test->list, name)
            : test->op == SQLITE_INDEX_CONSTRAINT_GLOB ? sqlite3_strglob(test->text, name) != 0
            : test->op == SQLITE_INDEX_CONSTRAINT_LIKE ? sqlite3_strlike(test->text, name, 0) != 0
                                                       : strcmp(test->text, name) != 0)
            return false;
    return true;
}

/* With no values, it is a scan of every row. */
static bool begin_scan(struct cursor_state *cursor, const struct table_search *search, sqlite3_value **values,
                       runnel_error *err)
{
    struct virtual_table *table = table_of(cursor);
    const struct relation *relation = table->relation;
    struct table_scan *scan = &cursor->scan;
    *scan = (struct table_scan){ relation, ALL_TIME, search->used, .context = cursor };
    cursor->test_count = 0;
    for (int i = 0; values && i < search->limit_count; i++) {
        enum sql_source source = relation->columns[search->limits[i].column].source;
        if (source == FROM_TIME)
            limit_time(&scan->range, search->limits[i].op, values[i]);
        if (source == FROM_NAME && relation->index == RELATION_EVENTS)
            limit_name(cursor, search->limits[i].op, values[i], err);
    }
    scan->wants_name = cursor->test_count ? wants_name : NULL;
    return !failed(err) && table_scan_begin(scan, table->session->input, err);
}

/* SQLite may turn either side of a comparison into a number, so a key is a number wherever it can be one, and
 * a search finds whatever could be equal. Wide integers keep their digits: rounded, many would share a key.
 */
static void add_key(struct buffer *text, const struct relation *relation, int column, int number)
{
    buffer_printf(text, ",key%d %s AS (c%d)", number,
                  relation->columns[column].type == SQL_WIDE ? "" : "NUMERIC", column);
}

/* The key of each limit has its number, from 1. The cells have no type, so they are kept as they are. */
static void add_copy_table(struct buffer *text, const struct relation *relation,
                           const struct table_search *search)
{
    buffer_printf(text, "CREATE TABLE %s", search->copy);
    for (size_t i = 0; i < relation->column_count; i++)
        buffer_printf(text, "%cc%zu", i ? ',' : '(', i);
    buffer_add_text(text, ",id");
    add_key(text, relation, 0, 0);
    for (int i = 0; i < search->limit_count; i++)
        add_key(text, relation, search->limits[i].column, i + 1);
    buffer_add_char(text, ')');
}

/* Equalities come first, so that a range of times can follow them. */
static void add_index(struct buffer *text, const struct table_search *search)
{
    buffer_printf(text, "CREATE INDEX %s_index ON %s(", search->copy, search->copy);
    for (int i = 0; i < search->limit_count; i++)
        if (search->limits[i].op == SQLITE_INDEX_CONSTRAINT_EQ)
            buffer_printf(text, "key%d,", i + 1);
    buffer_add_text(text, "key0)");
}

/* With values, it copies only the rows that this one search needs. */
static bool make_copy(struct cursor_state *cursor, struct table_search *search, sqlite3_value **values,
                      runnel_error *err)
{
    struct session *session = table_of(cursor)->session;
    const struct relation *relation = table_of(cursor)->relation;
    struct buffer text = { 0 };
    if (!session->copies) {
        int status = sqlite3_open(trace_key(session->input->trace) ? ":memory:" : "", &session->copies);
        sql_check(session->copies, status, NULL, err);
        buffer_add_text(&text, sql_temp_store(session->input));
        buffer_add_text(&text, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; BEGIN;");
    }
    snprintf(search->copy, sizeof search->copy, "copy%zu", session->copy_count++);
    search->has_whole_copy = !values;
    cursor->search = NULL;
    add_copy_table(&text, relation, search);
    sql_execute(session->copies, &text, NULL, err);
    sqlite3_stmt *insert = sql_prepare_insert(session->copies, search->copy, relation->column_count + 1, err);
    struct table_scan *scan = &cursor->scan;
    if (insert && begin_scan(cursor, search, values, err))
        while (
            table_scan_next(scan, err) &&
            sqlite3_bind_int64(insert, (int)relation->column_count + 1, table_scan_row_id(scan)) ==
                SQLITE_OK &&
            sql_insert(insert, &scan->rows, relation, search->used, &scan->row, &session->guard, NULL, err))
            continue;
    table_scan_end(scan);
    sqlite3_finalize(insert);
    add_index(&text, search);
    return sql_execute(session->copies, &text, NULL, err);
}

/* Times past 64 bits are rounded in their keys, so a bound admits its own value. SQLite checks it again. */
static void add_lookup(struct buffer *text, const struct relation *relation,
                       const struct table_search *search, bool has_reals)
{
    buffer_printf(text, "SELECT * FROM %s WHERE 1", search->copy);
    for (int i = 0; i < search->limit_count; i++) {
        const char *op = comparison(search->limits[i].op);
        enum sql_type type = relation->columns[search->limits[i].column].type;
        /* Against text, a real number may be compared as its 15 digits. */
        if (op && *op == '=' && type == SQL_TEXT && has_reals)
            buffer_printf(text, " AND key%d IN (?%d, ?%d || '')", i + 1, i + 1, i + 1);
        else if (op && *op == '=')
            buffer_printf(text, " AND key%d = ?%d", i + 1, i + 1);
        else if (op)
            buffer_printf(text, " AND key0 %c= ?%d", *op, i + 1);
    }
    if (search->order)
        buffer_printf(text, " ORDER BY key0 %s", search->order);
}

static bool look_up(struct cursor_state *cursor, const struct table_search *search, sqlite3_value **values,
                    runnel_error *err)
{
    sqlite3 *copies = table_of(cursor)->session->copies;
    bool has_reals = cursor->looks_up_reals;
    for (int i = 0; i < search->limit_count; i++)
        has_reals |= sqlite3_value_type(values[i]) == SQLITE_FLOAT;
    if (cursor->search != search || has_reals != cursor->looks_up_reals) {
        struct buffer text = { 0 };
        add_lookup(&text, table_of(cursor)->relation, search, has_reals);
        cursor->looks_up_reals = has_reals;
        sqlite3_finalize(cursor->lookup);
        cursor->lookup = sql_prepare(copies, &text, err);
        cursor->search = search;
    }
    sqlite3_reset(cursor->lookup);
    for (int i = 0; i < search->limit_count && !failed(err); i++)
        if (comparison(search->limits[i].op))
            sql_check(copies, sqlite3_bind_value(cursor->lookup, i + 1, values[i]), NULL, err);
    return !failed(err);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    struct session *session = table_of(cursor)->session;
    if (cursor->is_in_copy) {
        int status = sqlite3_step(cursor->lookup);
        cursor->has_ended = status != SQLITE_ROW;
        sql_check(session->copies, status, NULL, session->err);
    } else if ((cursor->has_ended = !table_scan_next(&cursor->scan, session->err))) {
        table_scan_end(&cursor->scan);
    }
    return status_of(session->err);
}

static int start_search(sqlite3_vtab_cursor *base, int number, const char *text, int count,
                        sqlite3_value **values)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    struct table_search *search = table_of(cursor)->searches[number];
    runnel_error *err = table_of(cursor)->session->err;
    (void)text, (void)count;
    table_scan_end(&cursor->scan);
    cursor->is_in_copy = search->was_run || search->order;
    if (!cursor->is_in_copy)
        begin_scan(cursor, search, values, err);
    else if (search->has_whole_copy || make_copy(cursor, search, search->was_run ? NULL : values, err))
        look_up(cursor, search, values, err);
    search->was_run = true;
    return failed(err) ? SQLITE_ERROR : next_row(base);
}

static int has_ended(sqlite3_vtab_cursor *base)
{
    return ((struct cursor_state *)base)->has_ended;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    struct table_scan *scan = &cursor->scan;
    struct session *session = table_of(cursor)->session;
    struct sql_cell cell;
    if (cursor->is_in_copy)
        sqlite3_result_value(result, sqlite3_column_value(cursor->lookup, column));
    else if (!row_read(&scan->rows, scan->relation, (size_t)column, &scan->row, &cell, session->err) ||
             (cell.type == SQL_TEXT && !guard_check_cell(&session->guard, &scan->relation->columns[column],
                                                         cell.bytes, cell.size, session->err)))
        return SQLITE_ERROR;
    else if (cell.type == SQL_INTEGER)
        sqlite3_result_int64(result, cell.integer);
    else if (cell.type == SQL_REAL)
        sqlite3_result_double(result, cell.real);
    else if (cell.type == SQL_TEXT)
        sqlite3_result_text64(result, cell.bytes, cell.size, COPY_IT, SQLITE_UTF8);
    else if (cell.type == SQL_BLOB)
        sqlite3_result_blob64(result, cell.bytes, cell.size, COPY_IT);
    return SQLITE_OK;
}

/* SQLite tells by it whether two searches found the same row. */
static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id)
{
    const struct cursor_state *cursor = (const struct cursor_state *)base;
    *id = cursor->is_in_copy
              ? sqlite3_column_int64(cursor->lookup, (int)table_of(cursor)->relation->column_count)
              : table_scan_row_id(&cursor->scan);
    return SQLITE_OK;
}

bool session_add_tables(struct session *session, runnel_error *err)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_search,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_search,
        .xNext = next_row,
        .xEof = has_ended,
        .xColumn = read_column,
        .xRowid = read_row_id,
    };
    struct schema *schema = &session->schema;
    struct table_source *sources = ARENA_NEW(&schema->arena, struct table_source, schema->count, err);
    for (size_t i = 0; i < 2 * schema->count && !failed(err); i++) {
        struct relation *relation = schema->relations[i / 2];
        const char *name = i % 2 ? relation->alias : relation->name;
        sources[i / 2] = (struct table_source){ session, relation };
        if (name)
            sql_check(session->database,
                      sqlite3_create_module(session->database, name, &module, &sources[i / 2]), NULL, err);
    }
    return !failed(err);
}

#endif
