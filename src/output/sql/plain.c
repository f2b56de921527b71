#include "output/sql/plain.h"

#include "base/number.h"
#include "table/values.h"

#include <math.h>

static void add_real(struct buffer *out, double real, const char *quote)
{
    char *to = isinf(real) ? NULL : buffer_reserve(out, FLOAT_ROOM);
    if (to)
        buffer_commit(out, put_double_shortest(to, real));
    else
        buffer_printf(out, "%s%sInfinity%s", quote, real < 0 ? "-" : "", quote);
}

void sql_add_plain(struct buffer *out, const struct sql_cell *cell, const char *quote)
{
    if (cell->type == SQL_INTEGER) {
        char *to = buffer_reserve(out, NUMBER_ROOM);
        if (to)
            buffer_commit(out, put_i64(to, cell->integer));
    } else if (cell->type == SQL_REAL) {
        add_real(out, cell->real, quote);
    } else if (cell->type == SQL_BLOB) {
        buffer_add_text(out, quote);
        add_hex_bytes(out, &(struct value){ .base = (const uint8_t *)cell->bytes, .count = cell->size }, "");
        buffer_add_text(out, quote);
    }
}
