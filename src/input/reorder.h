/* Putting in order the packets of a stream whose time steps back, such as a dumped ring buffer. */
#ifndef INPUT_REORDER_H
#define INPUT_REORDER_H

#include "input/packet_range.h"

/* Whether every packet range has times, and none begins before the one before it. */
bool packet_ranges_are_ordered(const struct packet_range *ranges, size_t count);

/* Reorders the packet ranges of one stream if their times or their sequence numbers prove another order, and
 * says whether it did. `facts` are those of any of its packets. */
bool packet_ranges_reorder(struct packet_range *ranges, size_t count, const struct packet_facts *facts,
                           runnel_error *err);

#endif
