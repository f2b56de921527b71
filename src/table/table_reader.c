#include "table/table_reader.h"

#include <stdlib.h>

struct table_reader {
    struct open_table table;
    struct trace *trace;
    struct query query;
    struct name_pool *names;
    struct pass *pass;
    size_t next;
    uint64_t given, to_skip;
    bool has_ended;
};

bool open_table_begin(struct open_table *table, const struct table_def *def, struct pass *pass,
                      const struct table_request *request, runnel_error *err)
{
    *table =
        (struct open_table){ def, *request, .state = failed(err) ? NULL : calloc(1, def->state_size + 1) };
    return table->state ? def->open(table->state, pass, &table->request, &table->rows, err)
                        : fail_memory(err);
}

void open_table_close(struct open_table *table)
{
    if (table->state && table->def->close)
        table->def->close(table->state);
    free(table->state);
    table->state = NULL;
    rows_free(&table->rows);
}

static bool begin(struct table_reader *reader, const struct table_def *def, struct table_request request,
                  runnel_error *err)
{
    struct query query = reader->query;
    /* A limit counts events from the start of the user's range. */
    if (query.limit != UINT64_MAX || !def->narrow)
        request.times = ALL_TIME;
    if (def->narrow)
        def->narrow(&query, &request);
    reader->pass = pass_open(reader->trace, &query, &(struct pass_opts){ .names = reader->names }, err);
    return reader->pass && open_table_begin(&reader->table, def, reader->pass, &request, err);
}

static void end(struct table_reader *reader)
{
    open_table_close(&reader->table);
    pass_close(reader->pass);
    reader->pass = NULL;
}

struct table_reader *table_reader_open(const struct table_def *def, struct trace *trace,
                                       const struct query *query, const struct table_request *request,
                                       struct name_pool *names, runnel_error *err)
{
    struct table_reader *reader = failed(err) ? NULL : calloc(1, sizeof *reader);
    struct table_request own = *request;
    if (!reader) {
        fail_memory(err);
        return NULL;
    }
    *reader = (struct table_reader){ .trace = trace, .query = *query, .names = names };
    own.must_read_all |= trace_is_one_pass(trace);
    if (begin(reader, def, own, err))
        return reader;
    table_reader_close(reader);
    return NULL;
}

/* The rows given so far come first in the new reading too. */
static bool begin_again(struct table_reader *reader, runnel_error *err)
{
    struct table_request request = reader->table.request;
    request.must_read_all = true;
    end(reader);
    trace_notify_once(reader->trace);
    reader->to_skip = reader->given;
    reader->has_ended = false;
    return begin(reader, reader->table.def, request, err);
}

const void *table_reader_next(struct table_reader *reader, runnel_error *err)
{
    struct rows *rows = &reader->table.rows;
    while (reader->next == rows->count && !failed(err)) {
        reader->next = 0;
        rows_clear(rows);
        if (rows->needs_all ? !begin_again(reader, err) : reader->has_ended)
            return NULL;
        reader->has_ended = !pass_step(reader->pass, err);
        reader->next = (size_t)MIN(reader->to_skip, (uint64_t)rows->count);
        reader->to_skip -= reader->next;
    }
    reader->given++;
    return failed(err) ? NULL : open_table_row(&reader->table, reader->next++);
}

void *table_reader_state(const struct table_reader *reader)
{
    return reader->table.state;
}

void table_reader_close(struct table_reader *reader)
{
    if (!reader)
        return;
    end(reader);
    free(reader);
}
