/* Reading the rows of a table from the trace. Several scans may be under way, each with a cursor of its own.
 */
#ifndef OUTPUT_SQL_SCANS_H
#define OUTPUT_SQL_SCANS_H

#include "output/sql/row.h"
#include "output/sql/sql.h"
#include "table/table_reader.h"

/* The caller fills the first part of a zeroed scan. A scan may give rows that the limits would exclude. */
struct table_scan {
    const struct relation *relation;
    struct time_range range;
    uint64_t used; /* A bit for each column that is read, as SQLite gives that mask. */
    bool (*wants_name)(void *context, const char *name); /* May be NULL. */
    void *context;

    struct sql_row row;
    struct row_reader rows;

    /* Private. */
    struct cursor *cursor;
    struct table_reader *answers;
    const runnel_event *const *next, *const *end;
    const struct event_thread *thread;
    uint64_t row_count;
    bool checks_names;
};

static inline bool column_is_used(uint64_t used, size_t column)
{
    return used >> MIN(column, 63) & 1;
}

/* Whatever it returns, table_scan_end() must follow. The scan must not move. */
bool table_scan_begin(struct table_scan *scan, const struct sql_input *input, runnel_error *err);

/* Sets `scan->row`. False at the end, or with `err` set. */
bool table_scan_next(struct table_scan *scan, runnel_error *err);

/* A number for the row that is the same in every scan. */
int64_t table_scan_row_id(const struct table_scan *scan);

/* It may be called again, and on a zeroed scan. */
void table_scan_end(struct table_scan *scan);

#endif
