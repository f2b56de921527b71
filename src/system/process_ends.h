/* When processes ended, which is when their last threads did. */
#ifndef SYSTEM_PROCESS_ENDS_H
#define SYSTEM_PROCESS_ENDS_H

#include "system/cut.h"

/* A time for each process, by its index; TIME_NONE if it lives, or the trace does not tell. NULL with `err`
 * set. */
int64_t *process_ends(struct system *system, struct arena *arena, runnel_error *err);

/* A cut of some threads lacks the exits of the others, so it stores the ends of its processes. */
bool process_ends_save(struct system *system, struct buffer *out, runnel_error *err);

#endif
