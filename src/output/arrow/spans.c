/* The table of spans. */
#include "analysis/pairer.h"
#include "output/arrow/tables.h"

enum span_column { TIME, DURATION, NAME, TID, PID, PROCNAME, CPU, DEPTH, COLUMN_COUNT };

struct span_tables {
    runnel_tables tables;
    runnel_spans *spans;
    struct shape *shapes[COLUMN_COUNT];
    struct column root;
};

static struct column *column_of(struct span_tables *self, enum span_column which)
{
    return column_child(&self->root, self->shapes[which]);
}

static void add_number(struct span_tables *self, enum span_column which, int64_t number, bool is_known)
{
    struct column *column = column_of(self, which);
    if (column && is_known)
        column_add_i64(column, self->root.length, number);
}

static void add_name(struct span_tables *self, enum span_column which, const char *name)
{
    struct column *column = column_of(self, which);
    if (!column || !name)
        return;
    add_valid_text(&column->bytes, name, strlen(name));
    column_end_row(column, self->root.length, column->bytes.size);
}

static void add_span(struct span_tables *self, const runnel_span *span)
{
    const runnel_thread *thread = span->thread;
    int64_t duration;
    bool has_duration = !__builtin_sub_overflow(span->end, span->begin, &duration);
    add_number(self, TIME, span->begin, true);
    add_number(self, DURATION, duration, has_duration);
    add_name(self, NAME, span->name);
    add_number(self, TID, thread->tid, thread->tid != -1);
    add_number(self, PID, thread->pid, thread->pid != -1);
    add_name(self, PROCNAME, thread->name);
    add_number(self, CPU, thread->cpu, thread->cpu != -1);
    add_number(self, DEPTH, span->depth, true);
    self->root.length++;
}

static bool advance(runnel_tables *tables, runnel_error *err)
{
    struct span_tables *self = (struct span_tables *)tables;
    runnel_error read_error = { 0 };
    const runnel_span *span;
    while ((span = runnel_spans_next(self->spans, &read_error)) != NULL) {
        add_span(self, span);
        size_t rows = self->root.length;
        if (rows == tables->design.batch_rows || (rows % 16 == 0 && column_size(&self->root) >= BATCH_BYTES))
            break;
    }
    return batches_add(&tables->ready, 0, &self->root, err) && (span || fail_with(err, &read_error));
}

static void finish(runnel_tables *tables)
{
    column_free(&((struct span_tables *)tables)->root);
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

static bool prepare(struct span_tables *self, const runnel_tables_opts *opts, runnel_error *err)
{
    static const char *const names[] = {
        "time", "duration", "name", "tid", "pid", "procname", "cpu", "depth"
    };
    struct design *design = &self->tables.design;
    struct table_design *table = design_add_table(design, "", err);
    for (enum span_column i = 0; table && i < COLUMN_COUNT; i++) {
        enum shape_kind kind = i == TIME                    ? time_kind(&self->tables.reader->catalog)
                               : i == DURATION              ? SHAPE_DURATION
                               : i == NAME || i == PROCNAME ? SHAPE_TEXT
                                                            : SHAPE_INTEGER;
        self->shapes[i] = shape_plain_member(&design->shaper, &table->root, names[i], kind, err);
    }
    if (opts->flags)
        error_set(err, RUNNEL_USAGE, "spans make one table, and not one for each name");
    return table && !failed(err) && design_finish(design, opts, err) &&
           column_init(&self->root, &table->root, err);
}

runnel_tables *runnel_tables_open_spans(runnel_spans *spans, const runnel_tables_opts *opts,
                                        runnel_error *err)
{
    runnel_tables_opts own;
    runnel_tables *tables =
        failed(err) ? NULL : tables_new(sizeof(struct span_tables), spans_reader(spans), opts, &own, err);
    if (!tables)
        return NULL;
    struct span_tables *self = (struct span_tables *)tables;
    tables->advance = advance;
    tables->finish = finish;
    self->spans = spans;
    if (prepare(self, &own, err))
        return tables;
    runnel_tables_close(tables);
    return NULL;
}
