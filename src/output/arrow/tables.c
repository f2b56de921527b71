#include "output/arrow/tables.h"

#include "base/options.h"

#include <stdlib.h>

runnel_tables *tables_new(size_t size, runnel_reader *reader, const runnel_tables_opts *opts,
                          runnel_tables_opts *own, runnel_error *err)
{
    if (!options_copy(own, sizeof *own, opts, err) || failed(err))
        return NULL;
    if (own->flags & ~(uint64_t)RUNNEL_TABLE_FOR_EACH_NAME) {
        error_set(err, RUNNEL_USAGE, "the options have a flag that this version of runnel does not know");
        return NULL;
    }
    runnel_tables *tables = calloc(1, size);
    if (tables)
        tables->reader = reader;
    else
        fail_memory(err);
    return tables;
}

void runnel_tables_close(runnel_tables *tables)
{
    if (!tables)
        return;
    tables->finish(tables);
    batches_free(&tables->ready);
    shaper_free(&tables->design.shaper);
    free(tables);
}

const char *runnel_tables_name(const runnel_tables *tables, size_t index)
{
    return tables && index < tables->design.table_count ? tables->design.tables[index]->name : NULL;
}

bool runnel_tables_schema(const runnel_tables *tables, size_t index, struct ArrowSchema *schema,
                          runnel_error *err)
{
    if (failed(err))
        return false;
    if (index >= tables->design.table_count)
        return fail(err, RUNNEL_USAGE, "there is no table %zu", index);
    return shape_export(&tables->design.tables[index]->root, schema, err);
}

static void warn_of_misfit(runnel_tables *tables, const struct shape *shape)
{
    tables->warned_of_misfit = true;
    trace_doubt(reader_trace(tables->reader),
                "the column \"%s\" has nulls in place of values that are too large for its type",
                shape->name);
}

bool runnel_tables_next(runnel_tables *tables, size_t *index, struct ArrowArray *batch, runnel_error *err)
{
    struct batch next;
    *batch = (struct ArrowArray){ 0 };
    if (failed(err))
        return false;
    while (!batches_take(&tables->ready, &next)) {
        if (tables->has_ended)
            return failed(&tables->failure) && fail_with(err, &tables->failure);
        tables->has_ended = !tables->advance(tables, &tables->failure);
    }
    if (next.misfit && !tables->warned_of_misfit)
        warn_of_misfit(tables, next.misfit);
    if (index)
        *index = next.table;
    *batch = next.array;
    return true;
}
