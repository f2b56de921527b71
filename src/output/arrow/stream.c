/* One table as an Arrow C stream. */
#include "output/arrow/tables.h"

#include <errno.h>
#include <stdlib.h>

struct batch_stream {
    runnel_tables *tables;
    char last_error[sizeof(runnel_error) + 64];
};

static int status_of(struct batch_stream *state, const runnel_error *err)
{
    if (!failed(err))
        return 0;
    FILE *text = fmemopen(state->last_error, sizeof state->last_error, "w");
    if (text) {
        error_print(err, "", text);
        fclose(text);
        state->last_error[strcspn(state->last_error, "\n")] = '\0';
    } else {
        memcpy(state->last_error, err->message, sizeof err->message);
    }
    return err->code == RUNNEL_NO_MEMORY ? ENOMEM
           : err->code == RUNNEL_STOPPED ? ECANCELED
           : err->code == RUNNEL_IO      ? EIO
                                         : EINVAL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    struct batch_stream *state = stream->private_data;
    runnel_error err = { 0 };
    runnel_tables_schema(state->tables, 0, schema, &err);
    return status_of(state, &err);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    struct batch_stream *state = stream->private_data;
    runnel_error err = { 0 };
    runnel_tables_next(state->tables, NULL, batch, &err);
    return status_of(state, &err);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const struct batch_stream *state = stream->private_data;
    return state->last_error[0] ? state->last_error : NULL;
}

static void release(struct ArrowArrayStream *stream)
{
    struct batch_stream *state = stream->private_data;
    runnel_tables_close(state->tables);
    free(state);
    stream->release = NULL;
}

bool runnel_tables_into_stream(runnel_tables *tables, struct ArrowArrayStream *stream, runnel_error *err)
{
    *stream = (struct ArrowArrayStream){ 0 };
    if (!failed(err) && tables->design.table_count != 1)
        error_set(err, RUNNEL_USAGE, "a stream holds one table, and there are %zu",
                  tables->design.table_count);
    struct batch_stream *state = failed(err) ? NULL : calloc(1, sizeof *state);
    if (!state) {
        runnel_tables_close(tables);
        return fail_memory(err);
    }
    state->tables = tables;
    *stream = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release, state };
    return true;
}
