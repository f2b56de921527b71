/* The result of a query in SQL as Arrow batches. In SQLite each value has a type of its own, and in Arrow
 * each column, so the whole result is kept until every value has been seen. */
#include "output/arrow/tables.h"
#include "output/sql/plain.h"
#include "output/sql/sql.h"
#include "reader/debug_info.h"

enum { MOST_DECIMAL_DIGITS = 37 };

struct result_column {
    struct sql_title title;
    struct shape *shape;
    unsigned kinds; /* A bit for each shape_kind that some value wants. */
    uint32_t magnitude_bits;
    bool has_negative;
};

struct sql_tables {
    runnel_tables tables;
    struct result_column *columns;
    size_t column_count;
    struct buffer values; /* Row by row: a type in one byte, then a number, or a size and that many bytes. */
    size_t taken;         /* Bytes of those that are in batches. */
    struct column root;
};

/* Whether a text is the digits of an integer that SQLite cannot hold, and a decimal column can. */
static bool parse_wide(const struct sql_cell *cell, struct wide *number)
{
    bool is_negative = cell->size && cell->bytes[0] == '-';
    const char *digit = cell->bytes + is_negative, *end = cell->bytes + cell->size;
    if (digit == end || *digit == '0' || end - digit > MOST_DECIMAL_DIGITS)
        return false;
    for (*number = wide_from_i64(0); digit < end; digit++) {
        if (digit_value(*digit) > 9)
            return false;
        *number = wide_add(wide_scale(*number, 10), wide_from_i64(is_negative ? '0' - *digit : *digit - '0'));
    }
    return !wide_fits_i64(*number);
}

static void note_integer(struct result_column *column, struct wide number)
{
    const uint64_t exact = UINT64_C(1) << DOUBLE_BITS;
    uint32_t bits = wide_fits_i64(number) ? (number.low + exact <= 2 * exact ? DOUBLE_BITS : 63)
                    : number.high         ? DECIMAL_BITS
                                          : 64;
    column->kinds |= 1U << SHAPE_INTEGER;
    column->magnitude_bits = MAX(column->magnitude_bits, bits);
    column->has_negative |= wide_is_negative(number);
}

static enum shape_kind kind_of(enum sql_type type)
{
    return type == SQL_INTEGER ? SHAPE_INTEGER
           : type == SQL_REAL  ? SHAPE_FLOAT
           : type == SQL_TEXT  ? SHAPE_TEXT
           : type == SQL_BLOB  ? SHAPE_BYTES
                               : SHAPE_NULL;
}

static void note_value(struct result_column *column, const struct sql_cell *cell)
{
    struct wide number;
    if (cell->type == SQL_INTEGER)
        note_integer(column, wide_from_i64(cell->integer));
    else if (cell->type == SQL_TEXT && column->title.type != SQL_TEXT && parse_wide(cell, &number))
        note_integer(column, number);
    else if (cell->type != SQL_NULL)
        column->kinds |= 1U << kind_of(cell->type);
}

static void store_value(struct buffer *out, const struct sql_cell *cell)
{
    buffer_add_char(out, (char)cell->type);
    if (cell->type == SQL_INTEGER) {
        buffer_add(out, &cell->integer, sizeof cell->integer);
    } else if (cell->type == SQL_REAL) {
        buffer_add(out, &cell->real, sizeof cell->real);
    } else if (cell->type != SQL_NULL) {
        buffer_add(out, &cell->size, sizeof cell->size);
        buffer_add(out, cell->bytes, cell->size);
    }
}

static const char *take_bytes(struct sql_tables *self, size_t size)
{
    self->taken += size;
    return self->values.data + self->taken - size;
}

static struct sql_cell take_value(struct sql_tables *self)
{
    struct sql_cell cell = { .type = (enum sql_type)take_bytes(self, 1)[0] };
    if (cell.type == SQL_INTEGER) {
        memcpy(&cell.integer, take_bytes(self, sizeof cell.integer), sizeof cell.integer);
    } else if (cell.type == SQL_REAL) {
        memcpy(&cell.real, take_bytes(self, sizeof cell.real), sizeof cell.real);
    } else if (cell.type != SQL_NULL) {
        memcpy(&cell.size, take_bytes(self, sizeof cell.size), sizeof cell.size);
        cell.bytes = take_bytes(self, cell.size);
    }
    return cell;
}

/* A later statement's result replaces an earlier one's. */
static bool begin_result(void *context, const struct sql_title *titles, size_t count, runnel_error *err)
{
    struct sql_tables *self = context;
    struct arena *arena = &self->tables.design.shaper.arena;
    struct field_columns names = { .format = COLUMNS_ARROW };
    self->values.size = 0;
    self->column_count = count;
    self->columns = ARENA_NEW(arena, struct result_column, count, err);
    for (size_t i = 0; i < count && !failed(err); i++) {
        const char *name = field_columns_name(&names, arena, "", titles[i].name, err);
        self->columns[i].title = (struct sql_title){ name, titles[i].type };
    }
    return !failed(err);
}

static bool keep_row(void *context, const struct sql_cell *cells, runnel_error *err)
{
    struct sql_tables *self = context;
    for (size_t i = 0; i < self->column_count; i++) {
        note_value(&self->columns[i], &cells[i]);
        store_value(&self->values, &cells[i]);
    }
    return buffer_check(&self->values, err);
}

static void add_as_text(struct buffer *out, const struct sql_cell *cell)
{
    if (cell->type == SQL_TEXT)
        add_valid_text(out, cell->bytes, cell->size);
    else
        sql_add_plain(out, cell, "");
}

static void add_integer(struct column *column, size_t row, const struct sql_cell *cell)
{
    struct wide number = wide_from_i64(cell->type == SQL_INTEGER ? cell->integer : 0);
    if (cell->type == SQL_TEXT)
        parse_wide(cell, &number);
    uint64_t *to = column_extend(column, row, 1);
    if (to && column->shape->kind == SHAPE_DECIMAL) {
        to[HOST_IS_BIG_ENDIAN] = number.low;
        to[!HOST_IS_BIG_ENDIAN] = number.high;
    } else if (to) {
        *to = number.low;
    }
}

static void add_value(struct column *column, size_t row, const struct sql_cell *cell)
{
    enum shape_kind kind = column->shape->kind;
    if (kind == SHAPE_INTEGER || kind == SHAPE_DECIMAL) {
        add_integer(column, row, cell);
    } else if (kind == SHAPE_FLOAT) {
        double *to = column_extend(column, row, 1);
        if (to)
            *to = cell->type == SQL_REAL ? cell->real : (double)cell->integer;
    } else {
        if (kind == SHAPE_BYTES)
            buffer_add(&column->bytes, cell->bytes, cell->size);
        else
            add_as_text(&column->bytes, cell);
        column_end_row(column, row, column->bytes.size);
    }
}

static bool advance(runnel_tables *tables, runnel_error *err)
{
    struct sql_tables *self = (struct sql_tables *)tables;
    struct column *root = &self->root;
    for (size_t start = self->taken; self->taken < self->values.size && self->taken - start < BATCH_BYTES &&
                                     root->length < tables->design.batch_rows;
         root->length++)
        for (size_t i = 0; i < self->column_count; i++) {
            const struct sql_cell cell = take_value(self);
            struct column *column = column_child(root, self->columns[i].shape);
            if (column && cell.type != SQL_NULL)
                add_value(column, root->length, &cell);
        }
    return batches_add(&tables->ready, 0, root, err) && self->taken < self->values.size;
}

static void finish(runnel_tables *tables)
{
    struct sql_tables *self = (struct sql_tables *)tables;
    buffer_free(&self->values);
    column_free(&self->root);
}

/* A column with no value has the type that it was declared with. Integers take at least 64 bits. */
static void describe_shape(struct shape *shape, const struct result_column *column)
{
    shape->kinds = column->kinds ? column->kinds : 1U << kind_of(column->title.type);
    shape->needs_double = true;
    shape->is_signed = column->has_negative || column->magnitude_bits < 64;
    shape->magnitude_bits = MAX(column->magnitude_bits, (uint32_t)DOUBLE_BITS);
}

static bool add_columns(struct sql_tables *self, const runnel_tables_opts *opts, runnel_error *err)
{
    struct design *design = &self->tables.design;
    struct table_design *table = design_add_table(design, "", err);
    if (!table)
        return false;
    table->root.kinds = 1U << SHAPE_STRUCT;
    for (size_t i = 0; i < self->column_count; i++) {
        struct result_column *column = &self->columns[i];
        if (!(column->shape = shape_member(&design->shaper, &table->root, column->title.name, err)))
            return false;
        describe_shape(column->shape, column);
    }
    return design_finish(design, opts, err) && column_init(&self->root, &table->root, err);
}

runnel_tables *runnel_tables_open_sql(runnel_reader *reader, const char *statements,
                                      const runnel_tables_opts *opts, runnel_error *err)
{
    runnel_tables_opts own;
    runnel_tables *tables = tables_new(sizeof(struct sql_tables), reader, opts, &own, err);
    if (!tables)
        return NULL;
    tables->advance = advance;
    tables->finish = finish;
    const struct sql_input input = { .trace = reader_trace(reader),
                                     .query = reader_query_for_answers(reader, err) };
    const struct sql_receiver receiver = { tables, begin_result, keep_row, NULL };
    if (own.flags)
        error_set(err, RUNNEL_USAGE, "a query makes one table, and not one for each name");
    if (trace_hub(input.trace))
        error_set(err, RUNNEL_UNSUPPORTED, "a trace that still grows has no fixed tables for SQL");
    if (reader_edit_query(reader, err) && sql_give_rows(&input, statements, &receiver, err) &&
        add_columns((struct sql_tables *)tables, &own, err))
        return tables;
    runnel_tables_close(tables);
    return NULL;
}
