/* From classes to columns, wherever events become rows. Fields of different classes share a column if they
 * have the same path, and no others do, whatever their names look like when they are joined by dots. */
#ifndef TABLE_FIELD_COLUMNS_H
#define TABLE_FIELD_COLUMNS_H

#include "base/map.h"
#include "ctf/model/field.h"

/* CSV and SQL give a column to each member of a structure. In Arrow a structure is one column, whose members
 * are a set of columns of their own. */
enum column_format { COLUMNS_CSV, COLUMNS_SQL, COLUMNS_ARROW };

#define COLUMN_NOT_PLACED SIZE_MAX

struct field_column {
    const char *name; /* Valid UTF-8, and unique in its set. */
    bool has_labels;  /* It holds the labels of the field, and not its number. */
    size_t index;     /* For the owner of the set to choose; COLUMN_NOT_PLACED until then. */
};

/* A zeroed set with a format is empty. */
struct field_columns {
    enum column_format format;
    struct map by_path, names;
};

/* Padding is left out, and so are a packet's sizes, times and counters. */
static inline bool member_is_shown(const struct member *member)
{
    return member->name && !field_is_bookkeeping(member->cls);
}

/* What goes before the name of a scope's member, such as "context."; NULL for a header, which is not shown. A
 * payload's member is known by its name alone, unless that could be another column's. */
const char *column_prefix(enum scope scope, const char *member_name);

/* Names a column that is no field: `wanted`, or if that is taken with `prefix` before it. NULL on failure. */
const char *field_columns_name(struct field_columns *columns, struct arena *arena, const char *prefix,
                               const char *wanted, runnel_error *err);

/* `member` is the field's index in the class around it. Returns false with `err` set to stop. */
typedef bool column_visitor(void *context, struct field_column *column, const struct field_class *cls,
                            size_t member, runnel_error *err);

/* Visits the columns of a scope, which may be NULL, or in Arrow of any structure or variant. Those that the
 * set lacks are added to it. `visit` may be NULL. */
bool field_columns_add(struct field_columns *columns, struct arena *arena,
                       const struct field_class *structure, column_visitor *visit, void *context,
                       runnel_error *err);

/* The same with no change to the set, so threads may share it. A column that it lacks is visited with
 * COLUMN_NOT_PLACED, and lasts only for that call. */
bool field_columns_find(const struct field_columns *columns, const struct field_class *structure,
                        column_visitor *visit, void *context, runnel_error *err);

#endif
