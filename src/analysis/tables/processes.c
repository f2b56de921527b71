/* The table `processes`. */
#include "analysis/presence.h"
#include "system/process_ends.h"
#include "table/table_def.h"

struct process_row {
    int64_t upid, pid, tid;
    const char *host, *name;
    int64_t begin, end, thread_count;
};

static const struct column_def columns[] = {
    COLUMN(struct process_row, "upid", upid, INTEGER, "a number that no other process of the trace has"),
    COLUMN(struct process_row, "host", host, TEXT, "the machine's name"),
    COLUMN(struct process_row, "pid", pid, INTEGER, "its id, as the host has it where the trace tells"),
    COLUMN(struct process_row, "tid", tid, INTEGER,
           "the id of its first thread, if the trace shows that one"),
    COLUMN(struct process_row, "procname", name, TEXT, "that thread's last name, or else another's"),
    COLUMN(struct process_row, "begin", begin, TIME,
           "when it was forked; NULL if the trace does not have that"),
    COLUMN(struct process_row, "end", end, TIME,
           "when its last thread exited; NULL if the trace does not have that"),
    COLUMN(struct process_row, "threads", thread_count, INTEGER,
           "how many rows of the table threads are its own"),
};

struct processes_state {
    struct presence presence;
    struct rows *rows;
};

/* What the threads of one process say of it. */
struct process_summary {
    int64_t listed_count;
    bool has_threads;
};

static void add_thread(struct process_summary *summary, const struct presence *presence,
                       const struct thread *thread, runnel_error *err)
{
    summary->listed_count += presence_has_thread(presence, thread, err);
    summary->has_threads = true;
}

/* A trace may name the processes of its events, and no threads. */
static bool is_listed(const struct presence *presence, const struct process *process,
                      const struct process_summary *summary, runnel_error *err)
{
    const runnel_thread who = { -1, process->pid, -1, process_name(process), -1, process->upid, NULL };
    return summary->has_threads ? summary->listed_count > 0
                                : process->has_events && pass_selects_thread(presence->pass, &who, err);
}

static void add_rows(struct presence *presence, runnel_error *err)
{
    struct rows *rows = ((struct processes_state *)presence)->rows;
    const struct threads *threads = &pass_system(presence->pass)->threads;
    struct arena arena = { 0 };
    struct process_summary *summaries =
        ARENA_NEW(&arena, struct process_summary, threads->process_count + 1, err);
    const int64_t *ends = summaries ? process_ends(pass_system(presence->pass), &arena, err) : NULL;
    for (size_t i = 0; ends && i < threads->count; i++) {
        const struct thread *thread = threads->list[i];
        if (thread->process && !thread->is_hidden)
            add_thread(&summaries[thread->process->index], presence, thread, err);
    }
    for (size_t i = 0; ends && i < threads->process_count && !failed(err); i++) {
        const struct process *process = threads->processes[i];
        const struct thread *leader = process->leader;
        const struct process_summary *summary = &summaries[i];
        struct process_row *row =
            is_listed(presence, process, summary, err) ? ROWS_ADD(rows, struct process_row, err) : NULL;
        bool has_ended = summary->has_threads && ends[i] <= pass_range(presence->pass, leader->key.host).end;
        if (row)
            *row = (struct process_row){ process->upid,
                                         process->pid,
                                         leader->is_hidden ? -1 : leader->key.tid,
                                         leader->key.host->name,
                                         process_name(process),
                                         process->begin,
                                         has_ended ? ends[i] : TIME_NONE,
                                         summary->listed_count };
    }
    arena_free(&arena);
}

static bool open_table(void *own, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    struct processes_state *state = own;
    (void)request;
    state->rows = rows;
    return presence_begin(&state->presence, pass, add_rows, err);
}

static void close_table(void *own)
{
    presence_free(&((struct processes_state *)own)->presence);
}

const struct table_def processes_table = {
    .name = "processes",
    .about = "each process that was alive in the selected time",
    .columns = columns,
    .column_count = COUNT_OF(columns),
    .row_size = sizeof(struct process_row),
    .state_size = sizeof(struct processes_state),
    .open = open_table,
    .close = close_table,
};
