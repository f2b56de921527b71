#include "analysis/span_rows.h"

const struct column_def span_columns[] = {
    COLUMN(struct span_row, "time", time, TIME, "when it began"),
    COLUMN(struct span_row, "duration", duration, DURATION, "its nanoseconds; of an open span, those so far"),
    COLUMN(struct span_row, "name", name, TEXT, "such as syscall:read"),
    THREAD_COLUMNS(struct span_row),
    COLUMN(struct span_row, "depth", depth, INTEGER, "how many spans of its thread were open when it began"),
    COLUMN(struct span_row, "self", self, DURATION, "its nanoseconds outside the spans nested in it"),
    IDENTITY_COLUMNS(struct span_row),
    COLUMN(struct span_row, "begin_fields", begin_fields, JSON, "the payload of its begin"),
    COLUMN(struct span_row, "end_fields", end_fields, JSON, "the payload of its end"),
};

bool span_rows_begin(struct span_rows *state, struct pass *pass, const struct table_def *def,
                     const struct table_request *request, struct rows *rows, struct span_listener listener,
                     runnel_error *err)
{
    state->request = request;
    state->rows = rows;
    state->first_time = time_clamp(request->times.begin);
    state->last_time = time_clamp(request->times.end);
    state->wants_end_fields = table_request_wants(request, def, "end_fields");
    listener.context = state;
    listener.wants_fields = table_request_wants(request, def, "begin_fields");
    return pairer_begin(&state->pairer, pass, &listener, err);
}

static const char *keep_end_fields(struct span_rows *state, const runnel_event *event, runnel_error *err)
{
    state->text.size = 0;
    scope_add_json(&state->payloads, &state->text, &state->access, event, SCOPE_PAYLOAD);
    return buffer_check(&state->text, err)
               ? arena_copy(&state->rows->texts, state->text.data, state->text.size, err)
               : NULL;
}

void span_rows_add(void *context, const struct open_span *span, const struct span_end *end, runnel_error *err)
{
    struct span_rows *state = context;
    if (span->begin < state->first_time || span->begin > state->last_time)
        return;
    struct span_row *row = ROWS_ADD(state->rows, struct span_row, err);
    bool is_known = end->time != TIME_NONE;
    if (!row)
        return;
    *row = (struct span_row){
        .time = span->begin,
        .duration = is_known ? duration_between(span->begin, end->time) : -1,
        .self = is_known ? (int64_t)end->self : -1,
        .depth = span->depth,
        .name = span->name->text,
        .begin_fields = span->fields ? arena_strdup(&state->rows->texts, span->fields, err) : NULL,
        .end_fields = state->wants_end_fields && end->event ? keep_end_fields(state, end->event, err) : NULL,
        .who = span->who,
        .id = end->event ? event_place(end->event) + span->action->id_offset : 0,
    };
}

void span_rows_free(void *context)
{
    struct span_rows *state = context;
    pairer_free(&state->pairer);
    field_access_free(&state->access);
    scope_writer_free(&state->payloads);
    buffer_free(&state->text);
}
