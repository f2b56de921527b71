/* The rows of a scan, in the order that a GROUP BY needs.
 *
 * SQLite would sort all the rows. Where the keys have few values, as names, threads and CPUs do, it is much
 * quicker to append each row to a list for its group, and to sort only the lists. Those wait in the session's
 * temporary database. Within a group, rows keep the order of the scan. */
#ifndef OUTPUT_SQL_GROUPS_H
#define OUTPUT_SQL_GROUPS_H

#include "output/sql/search.h"

struct row_groups;

/* Reads a scan that has begun to its end. NULL with `err` set. */
struct row_groups *row_groups_gather(struct session *session, struct table_scan *scan,
                                     const struct search_order *keys, runnel_error *err);

/* Goes to the next row. False at the end, or with `err` set. */
bool row_groups_next(struct row_groups *groups, runnel_error *err);

/* By column, and after the last column the row's id. Each call of row_groups_next() fills them again. */
const struct sql_cell *row_groups_cells(const struct row_groups *groups);

/* It may be NULL. */
void row_groups_free(struct row_groups *groups);

#endif
