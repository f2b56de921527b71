/* Text in columns, for people. Rows are kept until they are printed, to learn the widths. */
#ifndef OUTPUT_GRID_H
#define OUTPUT_GRID_H

#include "base/array.h"
#include "base/buffer.h"

/* Zeroed but for `column_count`, it is ready. A failed allocation shows in what it is printed to. */
struct grid {
    size_t column_count;
    size_t line_width; /* If not 0, a long text in the last column loses its middle to make its line fit. */

    /* Private. */
    struct buffer cells; /* Each ends in a null byte. */
    size_t cell_count;
    struct array columns;
};

/* Each adds the next cell. A column that has a number is aligned to the right. */
void grid_add_text(struct grid *grid, const char *text, size_t size); /* Control characters are escaped. */
void grid_add_number(struct grid *grid, const char *format, ...) PRINTF_LIKE(2);
void grid_add_duration(struct grid *grid, uint64_t nanoseconds);
void grid_add_id(struct grid *grid, int64_t id); /* -1 is not known. */

/* NULL is not known. */
static inline void grid_add_name(struct grid *grid, const char *name)
{
    grid_add_text(grid, name ? name : "?", name ? strlen(name) : 1);
}

/* Adds a row of titles, with spaces between them, and sets `column_count`. */
void grid_add_titles(struct grid *grid, const char *titles);

/* Whether it has rows below its titles. */
static inline bool grid_has_rows(const struct grid *grid)
{
    return grid->cell_count > grid->column_count || grid->cells.exhausted;
}

/* Appends the rows so far, and forgets them. Columns never become narrower. */
void grid_print(struct grid *grid, struct buffer *out);
void grid_free(struct grid *grid);

/* Three digits and a unit: "12.3 ms". */
void duration_add(struct buffer *out, uint64_t nanoseconds);

#endif
