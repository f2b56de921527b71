/* The table `threads`. */
#include "analysis/presence.h"
#include "table/table_def.h"

struct thread_row {
    runnel_thread who;
    int64_t begin, end;
};

static const struct column_def columns[] = {
    COLUMN(struct thread_row, "utid", who.utid, INTEGER, "a number that no other thread of the trace has"),
    COLUMN(struct thread_row, "upid", who.upid, INTEGER, "its process's key in the table processes"),
    COLUMN(struct thread_row, "host", who.host, TEXT, "the machine's name"),
    COLUMN(struct thread_row, "pid", who.pid, INTEGER, "its process's id"),
    COLUMN(struct thread_row, "tid", who.tid, INTEGER,
           "its last id, as the host has it where the trace tells"),
    COLUMN(struct thread_row, "procname", who.name, TEXT, "its last name"),
    COLUMN(struct thread_row, "begin", begin, TIME,
           "when it was forked; NULL if the trace does not have that"),
    COLUMN(struct thread_row, "end", end, TIME, "when it exited; NULL if the trace does not have that"),
};

struct threads_state {
    struct presence presence;
    struct rows *rows;
};

static void add_rows(struct presence *presence, runnel_error *err)
{
    struct rows *rows = ((struct threads_state *)presence)->rows;
    const struct threads *threads = &pass_system(presence->pass)->threads;
    for (size_t i = 0; i < threads->count && !failed(err); i++) {
        const struct thread *thread = threads->list[i];
        struct thread_row *row =
            presence_has_thread(presence, thread, err) ? ROWS_ADD(rows, struct thread_row, err) : NULL;
        if (row)
            *row = (struct thread_row){ thread_as_listed(thread), thread->begin,
                                        presence_thread_end(presence, thread) };
    }
}

static bool open_table(void *own, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    struct threads_state *state = own;
    (void)request;
    state->rows = rows;
    return presence_begin(&state->presence, pass, add_rows, err);
}

static void close_table(void *own)
{
    presence_free(&((struct threads_state *)own)->presence);
}

const struct table_def threads_table = {
    .name = "threads",
    .about = "each thread that was alive in the selected time",
    .columns = columns,
    .column_count = COUNT_OF(columns),
    .row_size = sizeof(struct thread_row),
    .state_size = sizeof(struct threads_state),
    .open = open_table,
    .close = close_table,
};
