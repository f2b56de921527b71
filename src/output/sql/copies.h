/* SQLite builds no index on a virtual table, and would read the trace once for each row of a join. So a
 * search that comes again is served from an indexed copy, in a temporary file, of the columns that it uses.
 */
#ifndef OUTPUT_SQL_COPIES_H
#define OUTPUT_SQL_COPIES_H

#include "output/sql/search.h"

struct table_copy {
    char name[32];
};

/* Reads a scan that has begun to its end. */
bool copy_make(struct table_copy *copy, struct session *session, const struct table_search *search,
               struct table_scan *scan, runnel_error *err);

/* A zeroed one is ready. The caller finalizes its statement. */
struct copy_lookup {
    sqlite3_stmt *statement; /* Its columns are the relation's, and then the row's id. */

    /* Private. */
    struct table_copy copy;
    bool takes_reals; /* That is slower, so it starts only when one is asked for. */
};

/* Makes the statement ready to step through the rows that may meet the search's limits. */
bool copy_look_up(struct copy_lookup *lookup, const struct table_copy *copy, struct session *session,
                  const struct table_search *search, sqlite3_value **values, runnel_error *err);

#endif
