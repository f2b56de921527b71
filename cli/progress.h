/* How much of the input has been read, shown on a terminal during a long job. It runs from a timer signal, so
 * it needs no thread. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "trace/trace.h"

/* Does nothing unless standard error is a terminal that the results do not go to. */
void progress_start(struct trace *trace, bool writes_to_stdout);

/* The same for a job that reads some other way. It adds to the count of KiB that this gives, unless NULL. */
atomic_ulong *progress_count(uint64_t total_bytes);

/* Clears the line for a message. It comes back at the next tick. */
void progress_hide(void);

void progress_stop(void);

#endif
