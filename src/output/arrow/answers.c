/* Any table of answers as Arrow batches. */
#include "analysis/spans.h"
#include "analysis/tables.h"
#include "output/arrow/tables.h"
#include "reader/debug_info.h"
#include "table/table_reader.h"

struct answer_tables {
    runnel_tables tables;
    const struct table_def *def;
    struct table_reader *rows; /* NULL if they come from `spans`. */
    runnel_spans *spans;
    struct shape *shapes[MOST_TABLE_COLUMNS];
    struct column root;
};

static void add_row(struct answer_tables *self, const void *row)
{
    for (size_t i = 0; i < self->def->column_count; i++) {
        const struct column_def *def = &self->def->columns[i];
        struct column *column = column_child(&self->root, self->shapes[i]);
        if (!column || column_is_null(def, row))
            continue;
        /* A real takes 64 bits too, which are copied as they are. */
        if (!column_holds_text(def)) {
            column_add_i64(column, self->root.length, column_number(def, row));
            continue;
        }
        const char *text = column_text(def, row);
        add_valid_text(&column->bytes, text, strlen(text));
        column_end_row(column, self->root.length, column->bytes.size);
    }
    self->root.length++;
}

static bool advance(runnel_tables *tables, runnel_error *err)
{
    struct answer_tables *self = (struct answer_tables *)tables;
    runnel_error read_error = { 0 };
    const void *row;
    while ((row = self->rows ? table_reader_next(self->rows, &read_error)
                             : spans_next_row(self->spans, &read_error)) != NULL) {
        add_row(self, row);
        size_t rows = self->root.length;
        if (rows == tables->design.batch_rows || (rows % 16 == 0 && column_size(&self->root) >= BATCH_BYTES))
            break;
    }
    return batches_add(&tables->ready, 0, &self->root, err) && (row || fail_with(err, &read_error));
}

static void finish(runnel_tables *tables)
{
    struct answer_tables *self = (struct answer_tables *)tables;
    table_reader_close(self->rows);
    column_free(&self->root);
}

static enum shape_kind time_kind(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->stream_count; j++) {
            const struct clock_class *clock = catalog->models[i]->streams[j]->clock;
            if (clock && clock->origin != ORIGIN_UNIX_EPOCH)
                return SHAPE_TIME;
        }
    return SHAPE_UNIX_TIME;
}

static bool add_columns(struct answer_tables *self, const runnel_tables_opts *opts, runnel_error *err)
{
    const enum shape_kind kinds[] = {
        [COLUMN_INTEGER] = SHAPE_INTEGER,
        [COLUMN_TIME] = time_kind(trace_catalog(reader_trace(self->tables.reader))),
        [COLUMN_DURATION] = SHAPE_DURATION,
        [COLUMN_REAL] = SHAPE_FLOAT,
        [COLUMN_TEXT] = SHAPE_TEXT,
        [COLUMN_JSON] = SHAPE_TEXT,
    };
    struct design *design = &self->tables.design;
    struct table_design *table = design_add_table(design, "", err);
    for (size_t i = 0; table && i < self->def->column_count; i++) {
        const struct column_def *column = &self->def->columns[i];
        self->shapes[i] =
            shape_plain_member(&design->shaper, &table->root, column->name, kinds[column->type], err);
    }
    if (opts->flags)
        error_set(err, RUNNEL_USAGE, "%s make one table, and not one for each name", self->def->name);
    return table && !failed(err) && design_finish(design, opts, err) &&
           column_init(&self->root, &table->root, err);
}

static bool begin_rows(struct answer_tables *self, runnel_error *err)
{
    runnel_reader *reader = self->tables.reader;
    const struct query query = reader_query_for_answers(reader, err);
    struct table_request request = { .times = ALL_TIME };
    for (size_t i = 0; i < self->def->column_count; i++)
        request.columns |= (uint64_t)(column_child(&self->root, self->shapes[i]) != NULL) << i;
    if (self->spans)
        return spans_begin(self->spans, request.columns, err);
    self->rows = reader_edit_query(reader, err)
                     ? table_reader_open(self->def, reader_trace(reader), &query, &request, NULL, err)
                     : NULL;
    return self->rows != NULL;
}

static runnel_tables *open_answers(runnel_reader *reader, const char *name, runnel_spans *spans,
                                   const runnel_tables_opts *opts, runnel_error *err)
{
    runnel_tables_opts own;
    const struct table_def *def = table_def_named(name ? name : "", err);
    runnel_tables *tables = def ? tables_new(sizeof(struct answer_tables), reader, opts, &own, err) : NULL;
    if (!tables)
        return NULL;
    struct answer_tables *self = (struct answer_tables *)tables;
    tables->advance = advance;
    tables->finish = finish;
    self->def = def;
    self->spans = spans;
    if (add_columns(self, &own, err) && begin_rows(self, err))
        return tables;
    runnel_tables_close(tables);
    return NULL;
}

static const struct table_def *table_at(size_t index)
{
    const struct table_def *const *def = table_defs;
    while (*def && index--)
        def++;
    return *def;
}

const char *runnel_named_table(size_t index, const char **about)
{
    const struct table_def *def = table_at(index);
    if (about)
        *about = def ? def->about : NULL;
    return def ? def->name : NULL;
}

const char *runnel_named_table_column(size_t table, size_t index, const char **about)
{
    const struct table_def *def = table_at(table);
    const struct column_def *column = def && index < def->column_count ? &def->columns[index] : NULL;
    if (about)
        *about = column ? column->about : NULL;
    return column ? column->name : NULL;
}

runnel_tables *runnel_tables_open_named(runnel_reader *reader, const char *name,
                                        const runnel_tables_opts *opts, runnel_error *err)
{
    return failed(err) ? NULL : open_answers(reader, name, NULL, opts, err);
}

runnel_tables *runnel_tables_open_spans(runnel_spans *spans, const runnel_tables_opts *opts,
                                        runnel_error *err)
{
    return failed(err) ? NULL : open_answers(spans_reader(spans), "spans", spans, opts, err);
}
