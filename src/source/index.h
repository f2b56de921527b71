/* LTTng's index/NAME.idx, which lists the packets that were written to the file NAME. An index may be stale
 * or wrong, so it never decides what is read. It only shows what a file has lost. */
#ifndef SOURCE_INDEX_H
#define SOURCE_INDEX_H

#include "source/discover.h"
#include "source/reading.h"

/* Reports the packets that the index lists and its data file lacks. Fails only for lack of memory. */
bool index_check(struct reading *reading, const struct stream_index *index, runnel_error *err);

#endif
