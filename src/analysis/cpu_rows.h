/* The rows that the tables of CPU time by thread and by process share. */
#ifndef ANALYSIS_CPU_ROWS_H
#define ANALYSIS_CPU_ROWS_H

#include "analysis/cpu.h"
#include "table/table_def.h"

struct cpu_row {
    const char *kind;
    int64_t duration, runs;
    runnel_thread who;
};

enum { CPU_COLUMN_COUNT = 9 };
extern const struct column_def cpu_columns[CPU_COLUMN_COUNT];

struct cpu_rows {
    struct cpu_usage usage;
    struct rows *rows;
};

/* Whatever it returns, cpu_rows_free() must follow. */
bool cpu_rows_begin(struct cpu_rows *state, struct pass *pass, bool is_by_process,
                    const struct table_request *request, struct rows *rows, runnel_error *err);
void cpu_rows_free(void *state);

#endif
