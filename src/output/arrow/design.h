/* Which tables there are, their columns, and where the fields of each event class go. */
#ifndef OUTPUT_ARROW_DESIGN_H
#define OUTPUT_ARROW_DESIGN_H

#include "output/arrow/thread_columns.h"
#include "reader/reader.h"

struct table_design {
    const char *name;
    size_t index;
    struct shape root;
    struct shape *time, *event_name, *stream;
    struct thread_shapes thread;
    bool has_many_names;
};

struct class_design {
    const struct event_class *cls;
    const struct table_design *table;
    struct route fields; /* Only its children mean anything. */
};

/* Zeroed, it is empty. Once made it does not change, and any thread may read it. */
struct design {
    struct shaper shaper;
    struct table_design **tables;
    size_t table_count;
    struct map tables_by_name, classes;
    size_t batch_rows;
};

struct table_design *design_add_table(struct design *design, const char *name, runnel_error *err);

/* Adds the tables of the event classes that the query selects. */
bool design_add_events(struct design *design, const struct catalog *catalog, const struct query *query,
                       bool for_each_name, runnel_error *err);

/* Gives each of those tables the columns of the thread. */
bool design_add_threads(struct design *design, const struct catalog *catalog, runnel_error *err);

/* Keeps the columns that are asked for, and decides their types and the size of a batch. */
bool design_finish(struct design *design, const runnel_tables_opts *opts, runnel_error *err);

/* Whether a finished design has kept a column of the thread. */
bool design_shows_threads(const struct design *design);

/* `cls` is one that the reader selects. */
static inline const struct class_design *design_class(const struct design *design,
                                                      const struct event_class *cls)
{
    cls = event_original(cls);
    return map_get(&design->classes, (const void *)&cls, sizeof(void *));
}

#endif
