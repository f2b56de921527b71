/* Putting in order the packets of a stream whose time steps back, such as a dumped ring buffer. */
#ifndef SOURCE_REORDER_H
#define SOURCE_REORDER_H

#include "source/span.h"

/* Whether every span has times, and none begins before the one before it. */
bool spans_are_ordered(const struct span *spans, size_t count);

/* Reorders the spans of one stream if that removes every backward step between packets, and says whether it
 * did. `sequence_mask` is 0 if the packets have no sequence numbers. */
bool spans_reorder(struct span *spans, size_t count, uint64_t sequence_mask, runnel_error *err);

#endif
