/* The rows that the tables `stacks` and `off_cpu_stacks` share. */
#ifndef ANALYSIS_STACK_ROWS_H
#define ANALYSIS_STACK_ROWS_H

#include "analysis/stacks.h"
#include "table/table_def.h"

struct stack_row {
    const char *stack, *name, *source;
    int64_t weight, depth;
    runnel_thread who;
};

enum { STACK_COLUMN_COUNT = 12 };
extern const struct column_def stack_columns[STACK_COLUMN_COUNT];

struct stack_rows {
    struct stacks stacks;
    struct rows *rows;
};

/* Whatever it returns, stack_rows_free() must follow. */
bool stack_rows_begin(struct stack_rows *state, struct pass *pass, bool is_off_cpu,
                      const struct table_request *request, struct rows *rows, runnel_error *err);
void stack_rows_free(void *state);

#endif
