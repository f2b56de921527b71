/* Checkpoints that were saved earlier spare a cursor from reading up to its range to learn the threads. */
#ifndef TRACE_RESUME_H
#define TRACE_RESUME_H

#include "system/checkpoint.h"
#include "trace/query.h"

/* Finds a checkpoint of the whole trace, under the query's rules, at or before the query's range. Its bytes
 * go in `bytes`. False if there is none at hand, for whatever reason. */
typedef bool checkpoint_finder(void *context, const struct query *query, struct checkpoint *checkpoint,
                               struct buffer *bytes);

/* Before a cursor starts. */
void trace_set_checkpoint_finder(struct trace *trace, checkpoint_finder *finder, void *context);

struct cursor;

/* For a cursor that follows threads and is about to start. False with `err` set. */
bool cursor_resume(struct cursor *cursor, runnel_error *err);

#endif
