/* What the user adds to the clocks of some traces and not of others, as when hosts disagree on the time. */
#ifndef TRACE_CLOCK_OFFSETS_H
#define TRACE_CLOCK_OFFSETS_H

#include "input/discover.h"

#include <runnel/reader.h>

/* A copy of the list, which may be NULL, that lasts as long as the arena. */
const runnel_trace_offset *clock_offsets_copy(const runnel_trace_offset *offsets, struct arena *arena,
                                              runnel_error *err);

/* The sum of those that are for one trace, which must have its model. */
struct wide clock_offset_of(const runnel_trace_offset *offsets, const struct trace_folder *folder);

/* Fails with RUNNEL_NOT_FOUND if an offset is for no trace of the catalog. */
bool clock_offsets_check(const runnel_trace_offset *offsets, const struct catalog *catalog,
                         runnel_error *err);

#endif
