/* Following a recording of librunnel-rt: the events that no collector is going to store are taken from the
 * ring files, and continue the live streams of the stored streams. */
#ifndef INPUT_LIVE_LEFTOVERS_H
#define INPUT_LIVE_LEFTOVERS_H

#include "input/live/live_stream.h"
#include "input/rings/rings.h"

/* A zeroed one is ready. Its memory is the catalog's. */
struct leftovers {
    /* The paths of the ring files that have been taken, and of folders that were reported. */
    struct map seen;
    struct map removed; /* By the trace's UUID: the last packets of files that are gone. */
};

/* Lists in `found` the folder's ring files that are due. Call it before looking at the folder's traces, so
 * that their files are seen as the collector left them. `folder` needs no catalog and no sink. */
void leftovers_find(struct leftovers *leftovers, struct feed *feed, struct ring_search folder,
                    struct catalog *found, runnel_error *err);

/* Adds a live stream for each stream of those ring files, and frees `found`. */
void leftovers_take(struct leftovers *leftovers, struct feed *feed, struct catalog *found, runnel_error *err);

/* Call it for a file that has been removed, so that its events are not given again. */
void leftovers_note_removal(struct leftovers *leftovers, const struct live_stream *live_stream,
                            runnel_error *err);

#endif
