/* Visiting the selected events in no order, on every thread. Streams are cut into pieces at packets. */
#ifndef TRACE_SCAN_H
#define TRACE_SCAN_H

#include "trace/cursor.h"

/* Where a piece starts is a guess until the piece before it has been read, so a visit changes only its
 * piece's state, and whatever is kept for its `worker`. Plan numbers, too, mean something only to one worker.
 */
struct scan {
    void *context;
    size_t state_size; /* Each piece has a zeroed state of this size. */
    /* On any thread, with events of one stream in order. NULL to count only. */
    bool (*visit)(void *context, void *state, unsigned worker, const runnel_event *events, size_t count,
                  runnel_error *err);
    /* On the calling thread, for each piece in order. It frees what the state holds, which counts only if the
     * piece is kept. May be NULL. */
    void (*finish)(void *context, void *state, bool is_kept, runnel_error *err);
};

/* Takes all the events that are left, and returns their number. Notices come stream by stream. Where the
 * cursor has started, or the query needs order, one piece has the merged events, one at a visit. */
uint64_t cursor_scan(struct cursor *cursor, const struct scan *scan, runnel_error *err);

/* The same with nothing to visit. 0 with `err` set. */
uint64_t cursor_count(struct cursor *cursor, runnel_error *err);

/* The same for the only cursor of a trace whose layouts may be provisional. It confirms them from the packets
 * as it counts. If it cannot, it replaces them and counts again. */
uint64_t cursor_count_provisional(struct cursor *cursor, runnel_error *err);

#endif
