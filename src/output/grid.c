#include "output/grid.h"

#include "base/escape.h"
#include "base/utf8.h"

#include <inttypes.h>

enum { MOST_WIDTH = 60 }; /* A longer cell pushes the rest of its own row aside. */
enum { LEAST_CUT_WIDTH = 24, DOTS = 3 };

struct grid_column {
    size_t width;
    bool is_numeric;
};

static size_t width_of(const char *cell)
{
    size_t width = 0;
    for (; *cell; cell++)
        width += (*cell & 0xC0) != 0x80;
    return width;
}

static void end_cell(struct grid *grid, size_t start, bool is_numeric)
{
    struct grid_column *column =
        ARRAY_AT(&grid->columns, struct grid_column, grid->cell_count++ % grid->column_count);
    buffer_add_char(&grid->cells, '\0');
    grid->cells.exhausted |= !column;
    if (!column || grid->cells.exhausted)
        return;
    size_t width = width_of(grid->cells.data + start);
    column->width = MAX(column->width, MIN(width, (size_t)MOST_WIDTH));
    column->is_numeric |= is_numeric;
}

void grid_add_text(struct grid *grid, const char *text, size_t size)
{
    size_t start = grid->cells.size;
    for (size_t done = 0, taken; done < size; done += MAX(taken, 1)) {
        const unsigned char *at = (const unsigned char *)text + done;
        taken = utf8_character_size(at, size - done);
        if (taken && !is_control_character(at))
            buffer_add(&grid->cells, at, taken);
        else
            escape_add_code(&grid->cells, at, MAX(taken, 1));
    }
    end_cell(grid, start, false);
}

void grid_add_number(struct grid *grid, const char *format, ...)
{
    size_t start = grid->cells.size;
    va_list args;
    va_start(args, format);
    buffer_vprintf(&grid->cells, format, args);
    va_end(args);
    end_cell(grid, start, true);
}

void duration_add(struct buffer *out, uint64_t nanoseconds)
{
    static const char *const units[] = { "ns", "us", "ms", "s" };
    double amount = (double)nanoseconds;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    buffer_printf(out, "%.*f %s",
                  !unit || amount >= 99.95 ? 0
                  : amount >= 9.995        ? 1
                                           : 2,
                  amount, units[unit]);
}

void grid_add_duration(struct grid *grid, uint64_t nanoseconds)
{
    size_t start = grid->cells.size;
    duration_add(&grid->cells, nanoseconds);
    end_cell(grid, start, true);
}

void grid_add_id(struct grid *grid, int64_t id)
{
    if (id < 0)
        grid_add_number(grid, "?");
    else
        grid_add_number(grid, "%" PRId64, id);
}

void grid_add_titles(struct grid *grid, const char *titles)
{
    grid->column_count = 1;
    for (const char *at = titles; *at; at++)
        grid->column_count += *at == ' ';
    do {
        size_t size = strcspn(titles, " ");
        grid_add_text(grid, titles, size);
        titles += size;
    } while (*titles++);
}

static const char *skip_characters(const char *text, size_t count)
{
    for (; *text && (count || (*text & 0xC0) == 0x80); text++)
        count -= (*text & 0xC0) != 0x80;
    return text;
}

/* The end stays, as that is where a C++ name has its function, and where equal names are told apart. */
static void add_cut(struct buffer *out, const char *cell, size_t width, size_t room)
{
    size_t tail = (room - DOTS) / 2;
    buffer_add(out, cell, (size_t)(skip_characters(cell, room - DOTS - tail) - cell));
    buffer_printf(out, "...%s", skip_characters(cell, width - tail));
}

void grid_print(struct grid *grid, struct buffer *out)
{
    const char *cell = grid->cells.data;
    size_t used = 0; /* Of the line. */
    size_t owed = 0; /* Spaces are written only before something else. */
    out->exhausted |= grid->cells.exhausted;
    for (size_t i = 0; i < grid->cell_count && !out->exhausted; i++, cell += strlen(cell) + 1) {
        const struct grid_column *column =
            (const struct grid_column *)grid->columns.items + i % grid->column_count;
        size_t width = width_of(cell), padding = column->width - MIN(column->width, width);
        owed += column->is_numeric ? padding : 0;
        bool is_last = (i + 1) % grid->column_count == 0;
        size_t room = MAX(grid->line_width - MIN(grid->line_width, used + owed), (size_t)LEAST_CUT_WIDTH);
        bool is_cut = is_last && grid->line_width && width > room;
        if (*cell)
            buffer_printf(out, "%*s%s", (int)owed, "", is_cut ? "" : cell);
        if (is_cut)
            add_cut(out, cell, width, room);
        used += *cell ? owed + width : 0;
        owed = (*cell ? 0 : owed) + (column->is_numeric ? 0 : padding) + 2;
        if (is_last) {
            buffer_add_char(out, '\n');
            used = owed = 0;
        }
    }
    grid->cells.size = grid->cell_count = 0;
}

void grid_free(struct grid *grid)
{
    buffer_free(&grid->cells);
    array_free(&grid->columns);
}
