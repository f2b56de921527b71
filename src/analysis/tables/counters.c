/* The table `counters`. */
#include "system/counters.h"
#include "table/table_def.h"

struct counter_row {
    int64_t time;
    const char *name, *key;
    double value;
    runnel_thread who;
};

static const struct column_def columns[] = {
    COLUMN(struct counter_row, "time", time, TIME, "when the counter took the value"),
    COLUMN(struct counter_row, "name", name, TEXT, "the counter's name"),
    COLUMN(struct counter_row, "key", key, TEXT, "which one of that name it is, if its rule has `by`"),
    COLUMN(struct counter_row, "value", value, REAL, "its value; an integer is exact up to 2^53"),
    THREAD_COLUMNS(struct counter_row),
    IDENTITY_COLUMNS(struct counter_row),
};

struct table_state {
    struct counter_reader reader;
    struct rows *rows;
    const runnel_event *event;
    const struct event_thread *own;
};

static enum class_use use_of(void *context, const struct event_class *cls)
{
    const struct table_state *state = context;
    return class_has_counters(&state->reader, cls) ? USE_IN_RANGE : USE_NEVER;
}

static void add_row(void *context, const struct counter_sample *sample, runnel_error *err)
{
    struct table_state *state = context;
    const char *key = sample->key ? arena_strdup(&state->rows->texts, sample->key, err) : NULL;
    struct counter_row *row = ROWS_ADD(state->rows, struct counter_row, err);
    if (row)
        *row = (struct counter_row){ event_has_time(state->event) ? state->event->time : TIME_NONE,
                                     sample->name, key, sample->value, state->own->who };
}

static void take(void *context, const struct event_run *run, runnel_error *err)
{
    struct table_state *state = context;
    for (size_t i = 0; i < run->count && !failed(err); i++) {
        state->event = run->events[i];
        state->own = &run->threads[i];
        if (state->own->is_in_range && state->own->is_selected)
            counters_read(&state->reader, state->event, add_row, state, err);
    }
}

static bool open_table(void *own, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    struct table_state *state = own;
    (void)request;
    state->reader.rules = pass_query(pass)->rules.counter_rules;
    state->rows = rows;
    return pass_add(pass, &(struct observer){ state, use_of, .take = take }, err);
}

static void close_table(void *own)
{
    counter_reader_free(&((struct table_state *)own)->reader);
}

const struct table_def counters_table = {
    .name = "counters",
    .about = "the values of counters, from RUNNEL_COUNTER and from rules",
    .columns = columns,
    .column_count = COUNT_OF(columns),
    .row_size = sizeof(struct counter_row),
    .state_size = sizeof(struct table_state),
    .open = open_table,
    .close = close_table,
};
