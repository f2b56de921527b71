/* The table `thread_states`. */
#include "analysis/states.h"
#include "table/table_def.h"

struct state_row {
    int64_t time, duration;
    const char *state;
    runnel_thread who;
    int64_t waker_tid, waker_utid;
    const char *cause, *syscall;
};

static const struct column_def columns[] = {
    COLUMN(struct state_row, "time", time, TIME, "when the state began, or the selected time did"),
    COLUMN(struct state_row, "duration", duration, DURATION, "how long it lasted within the selected time"),
    COLUMN(struct state_row, "state", state, TEXT,
           "running, runnable (after a wake-up), preempted, sleeping, blocked or unknown"),
    COLUMN(struct state_row, "tid", who.tid, INTEGER, "the thread's id"),
    COLUMN(struct state_row, "pid", who.pid, INTEGER, "its process's id"),
    COLUMN(struct state_row, "procname", who.name, TEXT, "its name at the time"),
    COLUMN(struct state_row, "cpu", who.cpu, INTEGER,
           "the CPU that it ran on, was preempted on, or got after its wake-up"),
    COLUMN(struct state_row, "waker_tid", waker_tid, INTEGER, "the thread that ended its sleep"),
    COLUMN(struct state_row, "cause", cause, TEXT, "the interrupt that ended its sleep, if no thread did"),
    COLUMN(struct state_row, "syscall", syscall, TEXT, "the system call that it was in while off its CPU"),
    IDENTITY_COLUMNS(struct state_row),
    COLUMN(struct state_row, "waker_utid", waker_utid, INTEGER, "the waker's key in the table threads"),
};

struct table_state {
    struct states states;
    struct rows *rows;
};

static void add_row(void *context, const struct state_interval *interval, runnel_error *err)
{
    struct table_state *state = context;
    const struct wake_up *wake_up = &interval->wake_up;
    struct state_row *row =
        states_select(&state->states, interval, err) ? ROWS_ADD(state->rows, struct state_row, err) : NULL;
    if (row)
        *row = (struct state_row){ interval->begin,
                                   (int64_t)state_interval_length(interval),
                                   thread_state_name(interval->state),
                                   state_interval_who(interval),
                                   wake_up->waker ? wake_up->waker_tid : -1,
                                   wake_up->waker ? wake_up->waker->utid : -1,
                                   wake_up->cause,
                                   interval->syscall };
}

static bool open_table(void *own, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    struct table_state *state = own;
    const struct state_listener listener = { state, add_row, .is_optional = request->is_optional };
    state->rows = rows;
    return states_begin(&state->states, pass, &listener, err);
}

static void close_table(void *own)
{
    states_free(&((struct table_state *)own)->states);
}

const struct table_def thread_states_table = {
    .name = "thread_states",
    .about = "what each thread was doing, in the order in which the states ended",
    .columns = columns,
    .column_count = COUNT_OF(columns),
    .row_size = sizeof(struct state_row),
    .state_size = sizeof(struct table_state),
    .open = open_table,
    .close = close_table,
};
