/* Reading a trace for where its programs were loaded, so that the names of addresses depend neither on which
 * events are selected nor on their order. */
#ifndef TRACE_LEARN_SYMBOLS_H
#define TRACE_LEARN_SYMBOLS_H

#include "system/symbols.h"
#include "trace/trace.h"

/* These take the maps that a cut has kept, and then read the trace, unless it can be read only once. */
bool address_maps_learn(struct address_maps *maps, struct trace *trace, runnel_error *err);
bool symbols_learn(struct symbols *symbols, struct trace *trace, runnel_error *err);

/* For a table or a report of a user who has not asked for debugging information: the symbols that name its
 * functions all the same, for the caller to free. NULL if the trace gets none, or with `err` set. */
struct symbols *symbols_by_default(struct trace *trace, runnel_error *err);

/* Warns of what has kept addresses from being named since the last call. */
void symbols_tell_gaps(struct symbols *symbols, struct trace *trace);

#endif
