/* The virtual tables, whose rows come from a scan of the trace, from groups of its rows or from a copy. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/copies.h"
#include "output/sql/groups.h"

#include <math.h>
#include <stdlib.h>

/* A search, and what its runs have left for the next. */
struct search_state {
    struct table_search search;
    bool was_run;
    struct table_copy copy;
    /* A copy has the rows of one run, of every run with the same tests of the name, or all. */
    enum { COPY_OF_RUN, COPY_OF_NAMES, COPY_OF_ALL } extent;
    const char *copied_names; /* As `names` of a cursor. */
    size_t copied_names_size;
    /* Left by a closed cursor. A correlated subquery opens a new one for each outer row. */
    struct copy_lookup spare_lookup;
};

struct virtual_table {
    sqlite3_vtab base;
    struct session *session;
    const struct relation *relation;
    struct search_state **searches;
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
    struct row_groups *groups;
    const struct sql_cell *grouped_row; /* NULL unless the rows come from `groups`. */
    struct buffer names;                /* The tests as bytes, to tell whether they have changed. */
    struct copy_lookup lookup;
    struct search_state *lookup_owner; /* NULL until there is a lookup. */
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

static bool model_has_clocks(const struct model *model)
{
    for (size_t i = 0; i < model->event_count; i++)
        if (!model->events[i]->stream->clock)
            return false;
    return true;
}

/* An event has a time if its stream has a clock. So has then each row of a table that can seek by time. */
static bool always_has_time(const struct session *session, const struct relation *relation)
{
    const struct catalog *catalog = trace_catalog(session->input->trace);
    for (size_t i = 0; i < relation->class_count; i++)
        if (!relation->classes[i]->stream->clock)
            return false;
    for (size_t i = 0; !relation->class_count && i < catalog->model_count; i++)
        if (!model_has_clocks(catalog->models[i]))
            return false;
    /* A source that grows may declare more streams later. */
    return !trace_hub(session->input->trace) && (!relation->def || relation->def->narrow);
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
    /* Only for a column that is never NULL does SQLite seek min(time), and not read every row for it. */
    relation_add_columns(&text, source->relation, "COLLATE " DIGITS_COLLATION,
                         always_has_time(session, source->relation) ? " NOT NULL" : "");
    if (sql_text_is_ready(&text, session->err))
        sql_check(database, sqlite3_declare_vtab(database, buffer_text(&text)), session->err);
    buffer_free(&text);
    return status_of(session->err);
}

/* The table is in the schema's arena. */
static int disconnect_table(sqlite3_vtab *base)
{
    const struct virtual_table *table = (struct virtual_table *)base;
    for (size_t i = 0; i < table->search_count; i++)
        sqlite3_finalize(table->searches[i]->spare_lookup.statement);
    return SQLITE_OK;
}

static int plan_search(sqlite3_vtab *base, sqlite3_index_info *info)
{
    struct virtual_table *table = (struct virtual_table *)base;
    struct arena *arena = &table->session->schema.arena;
    runnel_error *err = table->session->err;
    struct search_state *state = ARENA_NEW(arena, struct search_state, 1, err);
    if (!state || !ARENA_PUSH(arena, table->searches, table->search_count, state, err))
        return SQLITE_ERROR;
    search_plan(&state->search, table->session, table->relation, info);
    info->idxNum = (int)table->search_count - 1;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **made)
{
    struct cursor_state *cursor = calloc(1, sizeof *cursor);
    (void)table;
    *made = (sqlite3_vtab_cursor *)cursor;
    return cursor ? SQLITE_OK : SQLITE_NOMEM;
}

/* Gives the cursor's lookup back to its search, and takes that of `state`, which may be NULL. */
static void change_lookup(struct cursor_state *cursor, struct search_state *state)
{
    struct search_state *owner = cursor->lookup_owner;
    if (owner == state)
        return;
    if (owner) {
        sqlite3_reset(cursor->lookup.statement);
        sqlite3_finalize(owner->spare_lookup.statement);
        owner->spare_lookup = cursor->lookup;
    }
    if (state) {
        cursor->lookup = state->spare_lookup;
        state->spare_lookup = (struct copy_lookup){ 0 };
    }
    cursor->lookup_owner = state;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    table_scan_end(&cursor->scan);
    row_groups_free(cursor->groups);
    change_lookup(cursor, NULL);
    buffer_free(&cursor->names);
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
    if (*search_comparison(op) == '<')
        limit.begin = WIDE_MIN;
    if (*search_comparison(op) == '>')
        limit.end = WIDE_MAX;
    *range = range_intersect(*range, limit);
}

static const char *copy_text(struct cursor_state *cursor, sqlite3_value *value, runnel_error *err)
{
    const char *text = (const char *)sqlite3_value_text(value);
    text = text ? text : "";
    buffer_add_char(&cursor->names, '"');
    buffer_add(&cursor->names, text, strlen(text) + 1);
    return arena_strdup(&cursor->arena, text, err);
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

/* A name may equal a number that is spelled in another way, so only text is a test of equality. */
static bool limit_names(struct cursor_state *cursor, const struct table_search *search,
                        sqlite3_value **values, runnel_error *err)
{
    arena_reset(&cursor->arena);
    cursor->test_count = cursor->names.size = 0;
    for (int i = 0; i < search->limit_count; i++) {
        const struct search_limit *limit = &search->limits[i];
        if (!column_is_event_name(search->relation, limit->column) ||
            (limit->op == SQLITE_INDEX_CONSTRAINT_EQ && sqlite3_value_type(values[i]) != SQLITE_TEXT))
            continue;
        limit_name(cursor, limit->op, values[i], err);
        buffer_add_char(&cursor->names, (char)i);
    }
    return !failed(err) && buffer_check(&cursor->names, err);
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

/* It gives the rows that pass the cursor's tests of the name; with no values, at any time. */
static bool begin_scan(struct cursor_state *cursor, const struct table_search *search, sqlite3_value **values,
                       runnel_error *err)
{
    struct table_scan *scan = &cursor->scan;
    *scan = (struct table_scan){ search->relation, ALL_TIME, search->used,
                                 cursor->test_count ? wants_name : NULL, .context = cursor };
    for (int i = 0; values && i < search->limit_count; i++)
        if (column_is_time(search->relation, search->limits[i].column))
            limit_time(&scan->range, search->limits[i].op, values[i]);
    return table_scan_begin(scan, table_of(cursor)->session->input, err);
}

static bool copy_will_do(const struct cursor_state *cursor, const struct search_state *state)
{
    const size_t size = cursor->names.size;
    return state->extent == COPY_OF_ALL ||
           (state->extent == COPY_OF_NAMES && state->copied_names_size == size && size &&
            memcmp(state->copied_names, cursor->names.data, size) == 0);
}

/* Each copy of a search has more rows than the one before, so there are three at most. */
static bool make_copy(struct cursor_state *cursor, struct search_state *state, sqlite3_value **values,
                      runnel_error *err)
{
    struct session *session = table_of(cursor)->session;
    if (state->was_run)
        state->extent = state->extent == COPY_OF_RUN && cursor->test_count ? COPY_OF_NAMES : COPY_OF_ALL;
    if (state->extent == COPY_OF_ALL)
        cursor->test_count = 0;
    if (state->extent == COPY_OF_NAMES) {
        state->copied_names = arena_copy(&session->schema.arena, cursor->names.data, cursor->names.size, err);
        state->copied_names_size = cursor->names.size;
    }
    if (!failed(err) && begin_scan(cursor, &state->search, state->extent == COPY_OF_RUN ? values : NULL, err))
        copy_make(&state->copy, session, &state->search, &cursor->scan, err);
    table_scan_end(&cursor->scan);
    return !failed(err);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    struct session *session = table_of(cursor)->session;
    if (cursor->grouped_row) {
        cursor->has_ended = !row_groups_next(cursor->groups, session->err);
    } else if (cursor->is_in_copy) {
        int status = sqlite3_step(cursor->lookup.statement);
        cursor->has_ended = status != SQLITE_ROW;
        sql_check(session->copies, status, session->err);
    } else if ((cursor->has_ended = !table_scan_next(&cursor->scan, session->err))) {
        table_scan_end(&cursor->scan);
    }
    return status_of(session->err);
}

static void gather_groups(struct cursor_state *cursor, const struct table_search *search, runnel_error *err)
{
    cursor->groups = row_groups_gather(table_of(cursor)->session, &cursor->scan, &search->order, err);
    cursor->grouped_row = cursor->groups ? row_groups_cells(cursor->groups) : NULL;
    table_scan_end(&cursor->scan);
}

static int start_search(sqlite3_vtab_cursor *base, int number, const char *text, int count,
                        sqlite3_value **values)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    struct search_state *state = table_of(cursor)->searches[number];
    const struct table_search *search = &state->search;
    struct session *session = table_of(cursor)->session;
    runnel_error *err = session->err;
    (void)text, (void)count;
    table_scan_end(&cursor->scan);
    row_groups_free(cursor->groups);
    cursor->groups = NULL;
    cursor->grouped_row = NULL;
    cursor->is_in_copy = state->was_run || (search->order.count && !search->is_grouped);
    if (state->extent != COPY_OF_ALL && !limit_names(cursor, search, values, err))
        return SQLITE_ERROR;
    if (!cursor->is_in_copy) {
        if (begin_scan(cursor, search, values, err) && search->is_grouped)
            gather_groups(cursor, search, err);
    } else if (copy_will_do(cursor, state) || make_copy(cursor, state, values, err)) {
        change_lookup(cursor, state);
        copy_look_up(&cursor->lookup, &state->copy, session, search, values, err);
    }
    state->was_run = true;
    return failed(err) ? SQLITE_ERROR : next_row(base);
}

static int has_ended(sqlite3_vtab_cursor *base)
{
    return ((struct cursor_state *)base)->has_ended;
}

static int give_cell(const struct cursor_state *cursor, sqlite3_context *result, int column,
                     const struct sql_cell *cell)
{
    const struct virtual_table *table = table_of(cursor);
    if (cell->type == SQL_TEXT && !guard_check_cell(&table->session->guard, &table->relation->columns[column],
                                                    cell->bytes, cell->size, table->session->err))
        return SQLITE_ERROR;
    if (cell->type == SQL_INTEGER)
        sqlite3_result_int64(result, cell->integer);
    else if (cell->type == SQL_REAL)
        sqlite3_result_double(result, cell->real);
    else if (cell->type == SQL_TEXT)
        sqlite3_result_text64(result, cell->bytes, cell->size, COPY_IT, SQLITE_UTF8);
    else if (cell->type == SQL_BLOB)
        sqlite3_result_blob64(result, cell->bytes, cell->size, COPY_IT);
    return SQLITE_OK;
}

static NEVER_INLINE int read_any_column(struct cursor_state *cursor, sqlite3_context *result, int column)
{
    struct table_scan *scan = &cursor->scan;
    struct sql_cell cell;
    if (cursor->is_in_copy) {
        sqlite3_result_value(result, sqlite3_column_value(cursor->lookup.statement, column));
        return SQLITE_OK;
    }
    if (cursor->grouped_row)
        return give_cell(cursor, result, column, &cursor->grouped_row[column]);
    return row_read(&scan->rows, scan->relation, (size_t)column, &scan->row, &cell,
                    table_of(cursor)->session->err)
               ? give_cell(cursor, result, column, &cell)
               : SQLITE_ERROR;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    struct cursor_state *cursor = (struct cursor_state *)base;
    if (!cursor->grouped_row || cursor->grouped_row[column].type != SQL_INTEGER)
        return read_any_column(cursor, result, column);
    sqlite3_result_int64(result, cursor->grouped_row[column].integer);
    return SQLITE_OK;
}

/* SQLite tells by it whether two searches found the same row. */
static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id)
{
    const struct cursor_state *cursor = (const struct cursor_state *)base;
    const size_t column = table_of(cursor)->relation->column_count;
    *id = cursor->grouped_row  ? cursor->grouped_row[column].integer
          : cursor->is_in_copy ? sqlite3_column_int64(cursor->lookup.statement, (int)column)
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
                      sqlite3_create_module(session->database, name, &module, &sources[i / 2]), err);
    }
    return !failed(err);
}

#endif
