/* The table `off_cpu_stacks`. */
#include "analysis/stack_rows.h"

static bool open_table(void *state, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    return stack_rows_begin(state, pass, true, request, rows, err);
}

const struct table_def off_cpu_stacks_table = {
    .name = "off_cpu_stacks",
    .about = "the stacks with which each thread left its CPU, by the time until it ran again",
    .columns = stack_columns,
    .column_count = STACK_COLUMN_COUNT,
    .row_size = sizeof(struct stack_row),
    .state_size = sizeof(struct stack_rows),
    .open = open_table,
    .close = stack_rows_free,
};
