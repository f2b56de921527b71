/* The public way to take spans one by one. */
#include "analysis/spans.h"

#include "analysis/span_rows.h"
#include "analysis/tables.h"
#include "reader/debug_info.h"
#include "table/table_reader.h"

#include <stdlib.h>

struct runnel_spans {
    runnel_reader *reader;
    struct table_reader *rows; /* NULL until the first span is taken, since rules may be added until then. */
    runnel_span span;
};

runnel_spans *runnel_spans_open(runnel_reader *reader, runnel_error *err)
{
    runnel_spans *spans = reader_edit_query(reader, err) ? calloc(1, sizeof *spans) : NULL;
    if (spans)
        spans->reader = reader;
    else
        fail_memory(err);
    return spans;
}

void runnel_spans_close(runnel_spans *spans)
{
    if (spans)
        table_reader_close(spans->rows);
    free(spans);
}

bool runnel_spans_add_rule(runnel_spans *spans, const char *begin, const char *end, const char *key,
                           runnel_error *err)
{
    if (!failed(err) && spans->rows)
        error_set(err, RUNNEL_USAGE, "add rules before taking the first span");
    return !failed(err) && runnel_reader_add_span_rule(spans->reader, begin, end, key, err);
}

bool spans_begin(runnel_spans *spans, uint64_t columns, runnel_error *err)
{
    const struct query query = reader_query_for_answers(spans->reader, err);
    const struct table_request request = { columns, ALL_TIME, .must_read_all = true };
    if (!spans->rows && !failed(err))
        spans->rows = table_reader_open(table_def_named("spans", err), reader_trace(spans->reader), &query,
                                        &request, reader_names(spans->reader), err);
    return !failed(err);
}

const void *spans_next_row(runnel_spans *spans, runnel_error *err)
{
    /* All but the fields, which are the last two. */
    const uint64_t columns = low_mask(SPAN_COLUMN_COUNT - 2);
    return !failed(err) && (spans->rows || spans_begin(spans, columns, err))
               ? table_reader_next(spans->rows, err)
               : NULL;
}

const runnel_span *runnel_spans_next(runnel_spans *spans, runnel_error *err)
{
    const struct span_row *row = spans_next_row(spans, err);
    if (!row)
        return NULL;
    spans->span = (runnel_span){ row->name,
                                 row->time,
                                 (int64_t)((uint64_t)row->time + (uint64_t)row->duration),
                                 &row->who,
                                 (uint32_t)row->depth,
                                 (uint64_t)row->self };
    return &spans->span;
}

void runnel_spans_unmatched(const runnel_spans *spans, uint64_t *begins, uint64_t *ends)
{
    const struct span_rows *state = spans && spans->rows ? table_reader_state(spans->rows) : NULL;
    *begins = state ? state->pairer.unmatched_begins : 0;
    *ends = state ? state->pairer.unmatched_ends : 0;
}

runnel_reader *spans_reader(const runnel_spans *spans)
{
    return spans->reader;
}
