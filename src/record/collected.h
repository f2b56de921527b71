/* What a collector had written before it stopped. */
#ifndef RECORD_COLLECTED_H
#define RECORD_COLLECTED_H

#include "rt/snapshot.h"

/* Copies its whole packets into the snapshot's trace, and makes each stream go on from its last one. */
bool collected_copy(const char *folder, struct snapshot *snapshot, runnel_error *err);

/* Copies a trace whose process ended well, if `folder` is one, to the new folder `copy`. */
bool collected_copy_whole(const char *folder, const char *copy, runnel_error *err);

#endif
