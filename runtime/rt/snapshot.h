/* A trace of its own from what a ring file holds now. */
#ifndef RT_SNAPSHOT_H
#define RT_SNAPSHOT_H

#include "rt/drain.h"
#include "rt/store.h"

/* It points into itself, so it must not move. */
struct snapshot {
    struct view view;
    char name[TRACE_NAME_BYTES];
    struct trace_store store;
    struct drain drain;
};

/* Prepares a trace inside `folder`, under a new UUID so that readers do not join it to another copy of the
 * same events. `err` is kept, for failures to write. Whatever happens, call snapshot_close(). */
bool snapshot_open(struct snapshot *snapshot, const char *ring_path, const char *folder, runnel_error *err);

void snapshot_close(struct snapshot *snapshot);

#endif
