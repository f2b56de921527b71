/* Guessing where a packet starts far into a stream, without reading those before it. */
#ifndef SOURCE_CUT_H
#define SOURCE_CUT_H

#include "source/stream.h"

/* Moves `place`, which is a packet's or a span's start, about `bytes` on to what looks like another packet.
 * False if the spans before `end_span` have too little left, or reading cannot start there. */
bool layout_cut(const struct layout *layout, struct reading *reading, size_t end_span, uint64_t bytes,
                struct stream_place *place, runnel_error *err);

#endif
