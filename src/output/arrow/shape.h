/* The type of a column, worked out from all the field classes whose values go into it. */
#ifndef OUTPUT_ARROW_SHAPE_H
#define OUTPUT_ARROW_SHAPE_H

#include "output/arrow/dictionary.h"
#include "table/field_columns.h"

#include <runnel/arrow.h>

/* The most bits of an integer's magnitude that a decimal and a double hold exactly. */
enum { DECIMAL_BITS = 126, DOUBLE_BITS = 53 };

enum shape_kind {
    SHAPE_NULL,
    SHAPE_BOOLEAN,
    SHAPE_INTEGER,
    SHAPE_DECIMAL,
    SHAPE_FLOAT,
    SHAPE_TIME,
    SHAPE_UNIX_TIME,
    SHAPE_DURATION,
    SHAPE_DICTIONARY,
    SHAPE_TEXT, /* Also where classes disagree: values that are not text are then JSON. */
    SHAPE_BYTES,
    SHAPE_LIST,
    SHAPE_STRUCT,
};

#define NOT_SHOWN SIZE_MAX

struct shape {
    const char *name;
    size_t position; /* Among its parent's children, or NOT_SHOWN. */
    enum shape_kind kind;
    unsigned width; /* Bytes of a value, or of an offset. */
    bool is_signed;
    struct shape **children; /* Members; once settled, a list's element. */
    size_t child_count;
    struct labels labels; /* Of a dictionary. */

    /* Until it is settled. */
    unsigned kinds; /* A bit for each that some class wants. */
    uint32_t magnitude_bits;
    bool needs_double;
    struct shape *element;
    struct map children_by_name;
    struct field_columns fields;
};

/* Where the values of one field class go. */
struct route {
    const struct field_class *cls;
    const struct shape *shape;
    size_t member;   /* Its index in the structure around it. */
    bool has_labels; /* The column holds its labels, and not its number. */
    struct route *children;
    size_t child_count;
};

/* Shapes and routes are in the arena. */
struct shaper {
    struct arena arena;
    struct buffer name;
    struct dictionary *dictionaries;
};

void shaper_free(struct shaper *shaper);

/* The member of a structure that has this name, which may be new. */
struct shape *shape_member(struct shaper *shaper, struct shape *parent, const char *name, runnel_error *err);

/* The same, for a column that no field class describes. Its integers have 64 bits. */
struct shape *shape_plain_member(struct shaper *shaper, struct shape *parent, const char *name,
                                 enum shape_kind kind, runnel_error *err);

/* Makes room in a table's `root` for the members of a scope, and appends their routes to those of `to`. */
bool shape_add_scope(struct shaper *shaper, struct shape *root, const struct field_class *scope,
                     struct route *to, runnel_error *err);

/* Decides the kinds. Nothing can be added afterwards. */
void shape_settle(struct shape *shape);

/* The least bytes that a row takes. */
size_t shape_row_bytes(const struct shape *shape);

/* From schema.c. */
bool shape_export(const struct shape *shape, struct ArrowSchema *schema, runnel_error *err);

#endif
