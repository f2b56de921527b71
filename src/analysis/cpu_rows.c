#include "analysis/cpu_rows.h"

const struct column_def cpu_columns[] = {
    COLUMN(struct cpu_row, "kind", kind, TEXT,
           "thread or process; or for the rest of the time idle, unselected or unknown"),
    COLUMN(struct cpu_row, "duration", duration, DURATION, "nanoseconds on a CPU"),
    COLUMN(struct cpu_row, "runs", runs, INTEGER, "how often it held one"),
    COLUMN(struct cpu_row, "tid", who.tid, INTEGER, "the thread's id"),
    COLUMN(struct cpu_row, "pid", who.pid, INTEGER, "the process's id"),
    COLUMN(struct cpu_row, "procname", who.name, TEXT, "its name when it last ran"),
    IDENTITY_COLUMNS(struct cpu_row),
};

static void add_row(struct rows *rows, struct cpu_row made, runnel_error *err)
{
    struct cpu_row *row = ROWS_ADD(rows, struct cpu_row, err);
    if (row)
        *row = made;
}

static void add_rest(struct rows *rows, const char *kind, uint64_t time, runnel_error *err)
{
    if (time)
        add_row(rows, (struct cpu_row){ kind, (int64_t)time, -1, UNKNOWN_THREAD }, err);
}

static void add_rows(struct cpu_usage *usage, runnel_error *err)
{
    struct rows *rows = ((struct cpu_rows *)usage)->rows;
    for (size_t i = 0; i < usage->count; i++) {
        const struct cpu_share *share = usage->shares[i];
        add_row(rows,
                (struct cpu_row){ share->who.tid < 0 ? "process" : "thread", (int64_t)share->time,
                                  (int64_t)share->runs, share->who },
                err);
    }
    add_rest(rows, "idle", usage->idle_time, err);
    add_rest(rows, "unselected", usage->unselected_time, err);
    add_rest(rows, "unknown", usage->unknown_time, err);
}

bool cpu_rows_begin(struct cpu_rows *state, struct pass *pass, bool is_by_process,
                    const struct table_request *request, struct rows *rows, runnel_error *err)
{
    *state = (struct cpu_rows){
        { .is_by_process = is_by_process, .is_optional = request->is_optional, .finish = add_rows }, rows
    };
    return cpu_usage_begin(&state->usage, pass, err);
}

void cpu_rows_free(void *state)
{
    cpu_usage_free(&((struct cpu_rows *)state)->usage);
}
