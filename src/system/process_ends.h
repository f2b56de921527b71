/* When processes ended, which is when their last threads did. */
#ifndef SYSTEM_PROCESS_ENDS_H
#define SYSTEM_PROCESS_ENDS_H

#include "system/cut.h"

/* A time for each process, by its index; TIME_NONE if it lives, or the trace does not tell. NULL with `err`
 * set. */
int64_t *process_ends(struct system *system, struct arena *arena, runnel_error *err);

/* Such a result, and how many processes there were when it was made. */
struct process_ends {
    int64_t *times;
    size_t count;
};

/* Appends those of the saved processes, for a cut by threads, which may lack their last threads. */
bool process_ends_save(struct system *system, struct process_ends *ends, struct buffer *out,
                       runnel_error *err);

#endif
