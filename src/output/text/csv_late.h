/* CSV's header is written once, but a source that grows may bring new fields. */
#ifndef OUTPUT_TEXT_CSV_LATE_H
#define OUTPUT_TEXT_CSV_LATE_H

#include "output/text/csv.h"
#include "trace/cursor.h"

/* The classes of the events printed so far, and what each lacks. A zeroed one is ready. */
struct late_columns {
    struct arena arena;
    struct map by_class;
    struct late_class *last, *lacking;
};

/* Counts the events that have a field with no column. The first of each class is reported as damage. */
bool late_columns_count(struct late_columns *late, const struct csv_columns *columns, struct cursor *cursor,
                        const runnel_event *const *events, size_t count, runnel_error *err);

/* Reports the totals, and frees. */
void late_columns_finish(struct late_columns *late, struct cursor *cursor);

#endif
