/* Putting in order the packets of a stream whose time steps back, such as a dumped ring buffer. */
#ifndef SOURCE_REORDER_H
#define SOURCE_REORDER_H

#include "source/span.h"

/* Whether every span has times, and none begins before the one before it. */
bool spans_are_ordered(const struct span *spans, size_t count);

/* Reorders the spans of one stream if their times or their sequence numbers prove another order, and says
 * whether it did. `facts` are those of any of its packets. */
bool spans_reorder(struct span *spans, size_t count, const struct packet_facts *facts, runnel_error *err);

#endif
