/* The columns of an event's thread, which end every table of events. */
#ifndef OUTPUT_ARROW_THREAD_COLUMNS_H
#define OUTPUT_ARROW_THREAD_COLUMNS_H

#include "input/discover.h"
#include "output/arrow/column.h"

enum { THREAD_COLUMN_COUNT = 7 };

/* Zeroed, it stands for a table that has none. */
struct thread_shapes {
    struct shape *shapes[THREAD_COLUMN_COUNT];
};

/* Adds them to a table that has all its fields. As in SQL, one whose name a field has gets "ctx_" before it.
 */
bool thread_shapes_add(struct thread_shapes *shapes, struct shaper *shaper, struct shape *root,
                       const struct catalog *catalog, runnel_error *err);

/* Once the table's columns have been chosen. */
bool thread_shapes_are_shown(const struct thread_shapes *shapes);

/* Fills the last `count` rows of the table. The threads' names must stay at their addresses. */
void thread_columns_fill(const struct thread_shapes *shapes, struct column *root,
                         const runnel_thread *const *threads, size_t count);

#endif
