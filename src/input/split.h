/* Guessing where a packet starts far into a stream, without reading those before it. */
#ifndef INPUT_SPLIT_H
#define INPUT_SPLIT_H

#include "input/stream.h"

/* Moves `place`, which is a packet's or a packet range's start, about `bytes` on to what looks like another
 * packet. False if the packet ranges before `end_range` have too little left, or reading cannot start there.
 */
bool layout_split(const struct layout *layout, struct read_context *reading, size_t end_range, uint64_t bytes,
                  struct stream_place *place, runnel_error *err);

#endif
