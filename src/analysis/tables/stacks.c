/* The table `stacks`. */
#include "analysis/stack_rows.h"

static bool open_table(void *state, struct pass *pass, const struct table_request *request, struct rows *rows,
                       runnel_error *err)
{
    return stack_rows_begin(state, pass, false, request, rows, err);
}

const struct table_def stacks_table = {
    .name = "stacks",
    .about = "each thread's stacks: call chains by their samples, or else nested spans by their self time",
    .columns = stack_columns,
    .column_count = STACK_COLUMN_COUNT,
    .row_size = sizeof(struct stack_row),
    .state_size = sizeof(struct stack_rows),
    .open = open_table,
    .close = stack_rows_free,
};
