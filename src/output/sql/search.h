/* One way in which a query reads a table: which of its conditions the table uses, and in what order it gives
 * its rows. SQLite checks every condition again, so a search only has to give enough rows. */
#ifndef OUTPUT_SQL_SEARCH_H
#define OUTPUT_SQL_SEARCH_H

#include "output/sql/session.h"

enum {
    MOST_LIMITS = 8,
    MOST_ORDER_KEYS = 4,
    AMONG = 0,   /* No operator of SQLite's: the name is in a list. */
    ROW_ID = -1, /* As SQLite numbers that column. */
};

struct search_limit {
    int column, op;
};

struct search_order {
    int count;
    struct sqlite3_index_orderby keys[MOST_ORDER_KEYS];
};

struct table_search {
    const struct relation *relation;
    uint64_t used; /* A bit for each column that is read, as SQLite gives that mask. */
    struct search_limit limits[MOST_LIMITS];
    int limit_count;
    struct search_order order; /* With no keys, any will do. */
    bool is_grouped;           /* The order is for groups.h to give. Otherwise only a copy can. */
};

/* Answers SQLite's xBestIndex, but for the search's number. The search is zeroed. */
void search_plan(struct table_search *search, const struct session *session, const struct relation *relation,
                 sqlite3_index_info *info);

/* The operator as SQL writes it; NULL unless it is =, <, <=, > or >=. */
const char *search_comparison(int op);

static inline bool column_is_time(const struct relation *relation, int column)
{
    return column != ROW_ID && relation->columns[column].source == FROM_TIME;
}

static inline bool column_is_event_name(const struct relation *relation, int column)
{
    return column != ROW_ID && relation->columns[column].source == FROM_NAME;
}

static inline bool order_has_key(const struct search_order *order, int column)
{
    for (int i = 0; i < order->count; i++)
        if (order->keys[i].iColumn == column)
            return true;
    return false;
}

#endif
