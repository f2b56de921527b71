/* The first seek in a stream reads all its packet headers, which for small packets is the whole file. These
 * do that ahead of time, and carry the result over to another process. */
#ifndef TRACE_SEEK_TABLE_H
#define TRACE_SEEK_TABLE_H

#include "base/serializer.h"
#include "trace/trace.h"

/* These two give no notices, and fail with RUNNEL_STOPPED soon after `*must_stop` is set. That may be NULL.
 */

/* Does nothing for a trace that is read once. */
bool trace_prepare_seeking(struct trace *trace, const atomic_bool *must_stop, runnel_error *err);

/* As layouts_confirm(). If it is false and `err` is clear, the trace must be opened again, not provisionally.
 */
bool trace_confirm_layouts(struct trace *trace, const atomic_bool *must_stop, runnel_error *err);

/* Saves what seeks have found so far, or loads it into a trace of the same files. The bytes are untrusted. */
void trace_describe_seeking(struct trace *trace, struct serializer *serializer, runnel_error *err);

#endif
