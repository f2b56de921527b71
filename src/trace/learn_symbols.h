/* Reading a trace for where its programs were loaded, so that the names of addresses depend neither on which
 * events are selected nor on their order. */
#ifndef TRACE_LEARN_SYMBOLS_H
#define TRACE_LEARN_SYMBOLS_H

#include "system/symbols.h"
#include "trace/trace.h"

/* Does nothing for a trace that can be read only once. */
bool symbols_learn(struct symbols *symbols, struct trace *trace, runnel_error *err);

#endif
