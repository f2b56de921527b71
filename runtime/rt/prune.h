/* Keeping a folder of flight recorders' ring files within a size. */
#ifndef RT_PRUNE_H
#define RT_PRUNE_H

#include "rt/ring.h"

/* Removes the oldest ring files of processes that have ended, until the folder of `heir` holds at most
 * `most_bytes`, counting one lane for the heir. Their events are counted as discarded in the heir. It does
 * not allocate, since the child of a fork calls it. */
void prune_rings(struct ring *heir, uint64_t most_bytes);

#endif
