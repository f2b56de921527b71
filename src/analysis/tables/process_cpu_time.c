/* The table `process_cpu_time`. */
#include "analysis/cpu_rows.h"

static bool open_table(void *state, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    return cpu_rows_begin(state, pass, true, request, rows, err);
}

const struct table_def process_cpu_time_table = {
    .name = "process_cpu_time",
    .about = "CPU time by process, the largest first; the rows add up to the CPUs times the selected time",
    .columns = cpu_columns,
    .column_count = CPU_COLUMN_COUNT,
    .row_size = sizeof(struct cpu_row),
    .state_size = sizeof(struct cpu_rows),
    .open = open_table,
    .close = cpu_rows_free,
};
