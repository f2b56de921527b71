/* The table `spans`. Given the times at which the wanted spans begin, it reads from the first of them, and
 * stops when the last has ended. */
#include "analysis/span_rows.h"

/* Looking for spans that are still open costs as much as there are, so it is done only now and then. */
enum { EVENTS_PER_OPEN_SPAN = 8 };

extern const struct table_def spans_table;

struct spans_state {
    struct span_rows rows;
    struct pass *pass;
    uint64_t events_since_search;
};

/* A span's depth is the one thing about it that depends on spans that began earlier. */
static bool may_skip_history(const struct table_request *request)
{
    return !request->must_read_all && !table_request_wants(request, &spans_table, "depth");
}

static void narrow(struct query *query, const struct table_request *request)
{
    if (may_skip_history(request))
        query->range = range_intersect(query->range, (struct time_range){ request->times.begin, WIDE_MAX });
}

static uint64_t row_id(const void *row)
{
    return ((const struct span_row *)row)->id;
}

static void stop_when_done(void *context, const struct event_run *run, runnel_error *err)
{
    struct spans_state *state = context;
    const struct pairer *pairer = &state->rows.pairer;
    const struct time_range *times = &state->rows.request->times;
    (void)err;
    state->events_since_search += run->count;
    state->rows.rows->needs_all = pairer->has_missed_history;
    if (pairer->has_missed_history)
        pass_abandon(state->pass);
    if (run->events[run->count - 1]->time <= time_clamp(times->end) ||
        state->events_since_search < EVENTS_PER_OPEN_SPAN * (uint64_t)pairer->open_count)
        return;
    state->events_since_search = 0;
    if (pass_is_in_order(state->pass) &&
        !pairer_has_open_span(pairer, time_clamp(times->begin), time_clamp(times->end)))
        pass_stop(state->pass);
}

static bool open_table(void *own, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    struct spans_state *state = own;
    const struct span_listener listener = { .whole = span_rows_add,
                                            .may_skip_history = may_skip_history(request) };
    state->pass = pass;
    if (wide_less(request->times.end, WIDE_MAX))
        pass_learn_order(pass);
    return span_rows_begin(&state->rows, pass, &spans_table, request, rows, listener, err) &&
           pass_add(pass, &(struct observer){ state, .take = stop_when_done }, err);
}

const struct table_def spans_table = {
    .name = "spans",
    .about = "each begin with its end, in the order of their ends",
    .columns = span_columns,
    .column_count = SPAN_COLUMN_COUNT,
    .row_size = sizeof(struct span_row),
    .outranks_events = true,
    .narrow = narrow,
    .row_id = row_id,
    .state_size = sizeof(struct spans_state),
    .open = open_table,
    .close = span_rows_free,
};
