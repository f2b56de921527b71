/* Cutting a trace into parts that other processes read on their own. */
#ifndef TRACE_PART_H
#define TRACE_PART_H

#include "trace/cursor.h"

/* As runnel_reader_plan(), for a cursor that has not started. */
bool cursor_plan_parts(struct cursor *cursor, uint64_t bytes, runnel_part_handler *handler, void *context,
                       runnel_error *err);

/* For opening: makes the trace of a part's file hold only that part. */
bool cursor_narrow_to_part(struct cursor *cursor, const runnel_part *part, runnel_error *err);

#endif
