#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/search.h"
#include "output/sql/tokens.h"

const char *search_comparison(int op)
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
    const bool is_event_name = column_is_event_name(relation, constraint->iColumn);
    int op = constraint->op;
    if (!constraint->usable)
        return -1;
    if (op == SQLITE_INDEX_CONSTRAINT_GLOB || op == SQLITE_INDEX_CONSTRAINT_LIKE)
        return is_event_name ? op : -1;
    if (op != SQLITE_INDEX_CONSTRAINT_EQ)
        return search_comparison(op) && column_is_time(relation, constraint->iColumn) ? op : -1;
    const char *collation = sqlite3_vtab_collation(info, index);
    if (sqlite3_stricmp(collation, "BINARY") != 0 && sqlite3_stricmp(collation, DIGITS_COLLATION) != 0)
        return -1;
    if (!sqlite3_vtab_in(info, index, -1))
        return op;
    return is_event_name && sqlite3_vtab_in(info, index, 1) ? AMONG : -1;
}

static bool is_constant(sqlite3_index_info *info, int index)
{
    sqlite3_value *constant;
    return sqlite3_vtab_rhs_value(info, index, &constant) == SQLITE_OK;
}

enum { FROM_BELOW = 1, FROM_ABOVE = 2 };

/* The sides on which values of an outer row bound the time. */
static unsigned outer_bounds(const struct relation *relation, sqlite3_index_info *info)
{
    unsigned sides = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        if (!info->aConstraintUsage[i].argvIndex || !column_is_time(relation, info->aConstraint[i].iColumn) ||
            is_constant(info, i))
            continue;
        const char sign = *search_comparison(info->aConstraint[i].op);
        sides |= (sign != '<' ? FROM_BELOW : 0U) | (sign != '>' ? FROM_ABOVE : 0U);
    }
    return sides;
}

/* These guesses only have to rank the ways to join. A window of time around the outer row leaves few rows
 * however long the trace is, whereas an equal name or thread, or a bound on one side, leaves a share of it.
 */
static double guess_rows(const struct table_search *search, unsigned bounds)
{
    double rows = bounds == (FROM_BELOW | FROM_ABOVE) ? 100 : 1e6;
    for (const struct search_limit *limit = search->limits; limit < search->limits + search->limit_count;
         limit++)
        rows /= limit->column == ROW_ID ? 1e6 : limit->op == SQLITE_INDEX_CONSTRAINT_EQ ? 30 : 4;
    return rows;
}

/* "The next event after each of these" bounds the time by a value of the outer row, and wants the first by
 * time. Left to SQLite, that would sort all later rows for each. Further keys may break ties, unless they are
 * of mixed types, among which only the guard can tell whether wide integers are in order. */
static bool wants_first_by_time(const struct relation *relation, const sqlite3_index_info *info,
                                unsigned bounds)
{
    for (int i = 1; i < info->nOrderBy; i++) {
        const int column = info->aOrderBy[i].iColumn;
        if (column != ROW_ID && relation->columns[column].type == SQL_MIXED)
            return false;
    }
    return bounds && column_is_time(relation, info->aOrderBy[0].iColumn);
}

static bool has_few_values(const struct relation *relation, int column)
{
    const enum sql_source source = column == ROW_ID ? FROM_FIELD : relation->columns[column].source;
    return source == FROM_NAME || source == FROM_STREAM || source_is_of_thread(source);
}

/* SQLite reads a row's columns only once it has passed the conditions, but groups keep them for every row of
 * the scan. So they are not for conditions that may leave few rows, nor for any where the columns are long.
 */
static bool groups_may_waste_much(const struct table_search *search, const char *script,
                                  sqlite3_index_info *info)
{
    const struct relation *relation = search->relation;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        const bool is_harmless =
            column_is_event_name(relation, constraint->iColumn) ||
            constraint->op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL ||
            (is_constant(info, i) && (column_is_time(relation, constraint->iColumn) ||
                                      order_has_key(&search->order, constraint->iColumn)));
        if (!constraint->usable || !is_harmless)
            return true;
    }
    for (size_t i = 0; i < relation->column_count; i++)
        if (column_is_used(search->used, i) && relation->columns[i].type == SQL_JSON)
            return sql_count_word(script, "WHERE") > 0;
    return false;
}

static bool wants_groups(const struct table_search *search, const char *script, sqlite3_index_info *info)
{
    enum { FOR_ORDER_BY, FOR_GROUP_BY };
    /* SQLite reports a GROUP BY as an ORDER BY if the statement has both on the same keys. */
    const int purpose = sqlite3_vtab_distinct(info);
    for (int i = 0; i < info->nOrderBy; i++)
        if (!has_few_values(search->relation, info->aOrderBy[i].iColumn))
            return false;
    return (purpose == FOR_GROUP_BY || (purpose == FOR_ORDER_BY && sql_count_word(script, "GROUP"))) &&
           !groups_may_waste_much(search, script, info);
}

void search_plan(struct table_search *search, const struct session *session, const struct relation *relation,
                 sqlite3_index_info *info)
{
    search->relation = relation;
    search->used = info->colUsed;
    for (int i = 0; i < info->nConstraint && search->limit_count < MOST_LIMITS; i++) {
        const int op = usable_op(relation, info, i);
        if (op < 0)
            continue;
        search->limits[search->limit_count++] = (struct search_limit){ info->aConstraint[i].iColumn, op };
        info->aConstraintUsage[i].argvIndex = search->limit_count;
    }
    const unsigned bounds = outer_bounds(relation, info);
    const double rows = guess_rows(search, bounds);
    info->estimatedCost = rows + 10;
    info->estimatedRows = (sqlite3_int64)rows + 1;
    if (!info->nOrderBy || info->nOrderBy > MOST_ORDER_KEYS)
        return;
    search->order.count = info->nOrderBy;
    memcpy(search->order.keys, info->aOrderBy, (size_t)info->nOrderBy * sizeof *info->aOrderBy);
    search->is_grouped = wants_groups(search, session->script, info);
    info->orderByConsumed = search->is_grouped || wants_first_by_time(relation, info, bounds);
    if (!info->orderByConsumed)
        search->order.count = 0;
}

#endif
