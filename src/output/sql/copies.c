#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/copies.h"

static void add_column(struct buffer *text, int column)
{
    if (column == ROW_ID)
        buffer_add_text(text, "id");
    else
        buffer_printf(text, "c%d", column);
}

static bool has_type(const struct relation *relation, int column, enum sql_type type)
{
    return column != ROW_ID && relation->columns[column].type == type;
}

/* SQLite may turn either side of a comparison into a number, so a key is a number wherever it can be one, and
 * a search finds whatever could be equal. Wide integers keep their digits: rounded, many would share a key.
 */
static void add_key(struct buffer *text, const struct relation *relation, int column, int number)
{
    buffer_printf(text, ",key%d %s AS (", number, has_type(relation, column, SQL_WIDE) ? "" : "NUMERIC");
    add_column(text, column);
    buffer_add_char(text, ')');
}

/* The key of each limit has its number, from 1. The cells have no type, so they are kept as they are. */
static void add_table(struct buffer *text, const struct table_copy *copy, const struct table_search *search)
{
    buffer_printf(text, "CREATE TABLE %s", copy->name);
    for (size_t i = 0; i < search->relation->column_count; i++)
        buffer_printf(text, "%cc%zu", i ? ',' : '(', i);
    buffer_add_text(text, ",id");
    add_key(text, search->relation, 0, 0);
    for (int i = 0; i < search->limit_count; i++)
        add_key(text, search->relation, search->limits[i].column, i + 1);
    buffer_add_char(text, ')');
}

/* Equalities come first, so that a range of times can follow them. */
static void add_index(struct buffer *text, const struct table_copy *copy, const struct table_search *search)
{
    buffer_printf(text, "CREATE INDEX %s_index ON %s(", copy->name, copy->name);
    for (int i = 0; i < search->limit_count; i++)
        if (search->limits[i].op == SQLITE_INDEX_CONSTRAINT_EQ)
            buffer_printf(text, "key%d,", i + 1);
    buffer_add_text(text, "key0)");
}

static bool insert_row(struct session *session, sqlite3_stmt *insert, struct table_scan *scan,
                       runnel_error *err)
{
    const struct relation *relation = scan->relation;
    struct sql_cell cell;
    for (size_t i = 0; i < relation->column_count; i++)
        if (column_is_used(scan->used, i) &&
            (!row_read(&scan->rows, relation, i, &scan->row, &cell, err) ||
             (cell.type == SQL_TEXT &&
              !guard_check_cell(&session->guard, &relation->columns[i], cell.bytes, cell.size, err)) ||
             !sql_check(session->copies, sql_bind_cell(insert, (int)i + 1, &cell), err)))
            return false;
    int status = sqlite3_bind_int64(insert, (int)relation->column_count + 1, table_scan_row_id(scan));
    sql_check(session->copies, status == SQLITE_OK ? sqlite3_step(insert) : status, err);
    sqlite3_reset(insert);
    return !failed(err);
}

bool copy_make(struct table_copy *copy, struct session *session, const struct table_search *search,
               struct table_scan *scan, runnel_error *err)
{
    struct buffer text = { 0 };
    if (!session_name_copy(session, copy->name, sizeof copy->name, err))
        return false;
    add_table(&text, copy, search);
    sql_execute(session->copies, &text, err);
    sqlite3_stmt *insert =
        sql_prepare_insert(session->copies, copy->name, search->relation->column_count + 1, err);
    while (insert && table_scan_next(scan, err) && insert_row(session, insert, scan, err))
        continue;
    sqlite3_finalize(insert);
    add_index(&text, copy, search);
    return sql_execute(session->copies, &text, err);
}

/* The guard does not see this order, so it must be exact: integers that may be wide are all compared by their
 * digits. */
static void add_order(struct buffer *text, const struct table_search *search)
{
    for (int i = 0; i < search->order.count; i++) {
        const struct sqlite3_index_orderby *key = &search->order.keys[i];
        buffer_add_text(text, i ? "," : " ORDER BY ");
        if (column_is_time(search->relation, key->iColumn))
            buffer_add_text(text, "key0");
        else if (has_type(search->relation, key->iColumn, SQL_WIDE))
            buffer_printf(text, "CAST(c%d AS TEXT) COLLATE " DIGITS_COLLATION, key->iColumn);
        else
            add_column(text, key->iColumn);
        buffer_add_text(text, key->desc ? " DESC" : "");
    }
    buffer_add_text(text, search->is_grouped ? ",rowid" : "");
}

/* Times past 64 bits are rounded in their keys, so a bound admits its own value. SQLite checks it again. */
static void add_lookup(struct buffer *text, const struct copy_lookup *lookup,
                       const struct table_search *search)
{
    buffer_printf(text, "SELECT * FROM %s WHERE 1", lookup->copy.name);
    for (int i = 0; i < search->limit_count; i++) {
        const char *op = search_comparison(search->limits[i].op);
        /* Against text, a real number may be compared as its 15 digits. */
        if (op && *op == '=' && lookup->takes_reals &&
            has_type(search->relation, search->limits[i].column, SQL_TEXT))
            buffer_printf(text, " AND key%d IN (?%d, ?%d || '')", i + 1, i + 1, i + 1);
        else if (op && *op == '=')
            buffer_printf(text, " AND key%d = ?%d", i + 1, i + 1);
        else if (op)
            buffer_printf(text, " AND key0 %c= ?%d", *op, i + 1);
    }
    add_order(text, search);
}

bool copy_look_up(struct copy_lookup *lookup, const struct table_copy *copy, struct session *session,
                  const struct table_search *search, sqlite3_value **values, runnel_error *err)
{
    bool takes_reals = lookup->takes_reals;
    for (int i = 0; i < search->limit_count; i++)
        takes_reals |= sqlite3_value_type(values[i]) == SQLITE_FLOAT;
    if (strcmp(lookup->copy.name, copy->name) != 0 || takes_reals != lookup->takes_reals) {
        struct buffer text = { 0 };
        sqlite3_finalize(lookup->statement);
        *lookup = (struct copy_lookup){ NULL, *copy, takes_reals };
        add_lookup(&text, lookup, search);
        lookup->statement = sql_prepare(session->copies, &text, err);
    }
    sqlite3_reset(lookup->statement);
    for (int i = 0; i < search->limit_count && !failed(err); i++)
        if (search_comparison(search->limits[i].op))
            sql_check(session->copies, sqlite3_bind_value(lookup->statement, i + 1, values[i]), err);
    return !failed(err);
}

#endif
