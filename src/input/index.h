/* LTTng's index/NAME.idx, which lists the packets that were written to the file NAME. An index may be stale
 * or wrong, so it never decides what is read. It shows what a file has lost, and suggests where to cut one.
 */
#ifndef INPUT_INDEX_H
#define INPUT_INDEX_H

#include "input/discover.h"
#include "input/packet_range.h"

/* Reports the packets that the index lists and its data file lacks. Fails only for lack of memory. */
bool index_check(struct read_context *reading, const struct stream_index *index, runnel_error *err);

/* Fills an empty list with packet ranges that cover the file, cut where its index says that packets start.
 * Nothing else about them is known, and a cut must be confirmed before it is used. False, with the list
 * empty, if there is no index that reaches the end of the file. */
bool index_outline(struct read_context *reading, const struct packet_range *whole, uint64_t range_bytes,
                   struct packet_range_list *list, runnel_error *err);

#endif
