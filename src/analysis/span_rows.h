/* The rows that the tables `spans` and `open_spans` share. */
#ifndef ANALYSIS_SPAN_ROWS_H
#define ANALYSIS_SPAN_ROWS_H

#include "analysis/pairer.h"
#include "table/table_def.h"

struct span_row {
    int64_t time, duration, self, depth;
    const char *name, *begin_fields, *end_fields;
    runnel_thread who;
    uint64_t id;
};

enum { SPAN_COLUMN_COUNT = 14 };
extern const struct column_def span_columns[SPAN_COLUMN_COUNT];

struct span_rows {
    struct pairer pairer;
    const struct table_request *request;
    struct rows *rows;

    /* Private. */
    int64_t first_time, last_time;
    bool wants_end_fields;
    struct field_access access;
    struct scope_writer payloads;
    struct buffer text;
};

/* Fills in the listener's context, and what it wants of fields. Whatever it returns, span_rows_free() must
 * follow. */
bool span_rows_begin(struct span_rows *state, struct pass *pass, const struct table_def *def,
                     const struct table_request *request, struct rows *rows, struct span_listener listener,
                     runnel_error *err);

/* For a listener's `whole` or `open`. */
void span_rows_add(void *context, const struct open_span *span, const struct span_end *end,
                   runnel_error *err);

void span_rows_free(void *context);

/* Nanoseconds as a column holds them: negative if they do not fit. */
static inline int64_t duration_between(int64_t begin, int64_t end)
{
    return (int64_t)((uint64_t)end - (uint64_t)begin);
}

#endif
