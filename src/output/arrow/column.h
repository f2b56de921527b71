/* A column being filled. Rows come in order, and one that is passed over is null. A failed allocation sticks,
 * and shows when the column is exported. */
#ifndef OUTPUT_ARROW_COLUMN_H
#define OUTPUT_ARROW_COLUMN_H

#include "output/arrow/shape.h"

enum { LABEL_CACHE_BITS = 8 };

/* The labels that one batch has met lately, and those that the shape lacks. */
struct label_cache {
    struct recent_label {
        const void *owner;
        uint64_t number;
        uint32_t index;
    } recent[1 << LABEL_CACHE_BITS];
    struct labels added;
    struct arena arena;
};

struct column {
    const struct shape *shape;
    size_t length, null_count;
    struct buffer nulls;  /* A bit for each row, as far as the last null. */
    struct buffer values; /* Or where each row ends, after a zero. */
    struct buffer bytes;
    struct column *children;
    struct label_cache *cache;
    size_t misfits; /* Values that its type cannot hold, and that are null. */
    size_t last_values_size, last_bytes_size;
};

bool column_init(struct column *column, const struct shape *shape, runnel_error *err);
void column_free(struct column *column);

/* The member of a structure that has this shape; NULL if it is not shown. */
static inline struct column *column_child(struct column *column, const struct shape *shape)
{
    return shape->position == NOT_SHOWN ? NULL : &column->children[shape->position];
}

/* Adds nulls until it has `length` rows. */
void column_pad(struct column *column, size_t length);

/* Makes a row null that it already has. */
void column_set_null(struct column *column, size_t row);

/* Adds `count` rows from `row` on, and returns where their values go; NULL for lack of memory. */
static inline void *column_extend(struct column *column, size_t row, size_t count)
{
    if (UNLIKELY(column->length != row))
        column_pad(column, row);
    size_t size = count * column->shape->width;
    char *to = buffer_reserve(&column->values, size);
    column->length += count;
    column->values.size += to ? size : 0;
    return to;
}

static inline void column_add_i64(struct column *column, size_t row, int64_t number)
{
    int64_t *to = column_extend(column, row, 1);
    if (to)
        *to = number;
}

/* Ends a row of text or bytes, or of a list, at `end`. */
static inline void column_end_row(struct column *column, size_t row, size_t end)
{
    uint32_t *to = column_extend(column, row, 1);
    if (to)
        *to = (uint32_t)end;
}

#define NO_LABEL UINT32_MAX

/* Where a dictionary column remembers the index of what `owner` and `number` stand for, if it does. */
static inline struct recent_label *column_recent(const struct column *column, const void *owner,
                                                 uint64_t number)
{
    uint64_t hash = ((uintptr_t)owner + number) * UINT64_C(0x9E3779B97F4A7C15);
    return &column->cache->recent[hash >> (64 - LABEL_CACHE_BITS)];
}

/* The index of a text in this batch's dictionary; NO_LABEL for NULL. */
uint32_t column_label_index(struct column *column, const char *text);

static inline void column_add_label(struct column *column, size_t row, uint32_t index)
{
    uint32_t *to = index == NO_LABEL ? NULL : column_extend(column, row, 1);
    if (to)
        *to = index;
}

/* Gives `count` rows one text, which stays at its address. */
void column_add_name(struct column *column, size_t row, size_t count, const char *name);

/* The bytes that it holds. */
size_t column_size(const struct column *column);

/* The first column at or below it that has misfits, or NULL. */
const struct column *column_with_misfits(const struct column *column);

/* Hands over its first `length` rows, which are all it has, and leaves it empty. After a failure it can only
 * be freed. */
bool column_export(struct column *column, size_t length, struct ArrowArray *array, runnel_error *err);

#endif
