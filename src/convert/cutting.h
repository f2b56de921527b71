/* Working out what a selection of a trace needs besides its own events, to answer as the original does. That
 * takes a pass of its own, before the conversion. */
#ifndef CONVERT_CUTTING_H
#define CONVERT_CUTTING_H

#include "ctf/encode/sealer.h"
#include "trace/pass.h"

/* A zeroed one is of a conversion that leaves nothing out. */
struct cutting {
    bool is_cut;
    struct cut cut;

    /* Private. */
    struct buffer state;
    struct arena arena;
    struct map
        threads; /* By utid: the threads that were selected, and the first threads of their processes. */
    struct map partners;   /* By place: other threads' events that begin or end a selected span. */
    struct map named_tids; /* Those that the result has shown so far. */
};

/* Whatever it returns, cutting_free() must follow. */
bool cutting_plan(struct cutting *cutting, struct trace *trace, const struct query *query, runnel_error *err);

/* In a cut by threads: whether to keep an event. Call it for each that is in the range, in their order. */
bool cutting_keeps(struct cutting *cutting, const runnel_event *event, const struct event_thread *thread,
                   runnel_error *err);

/* Writes the cut's file into the result's copy of a folder, if there is anything to tell. With a key, the
 * folder's sealer encrypts the file, and will note it in the seal. */
bool cutting_write(const struct cutting *cutting, const struct trace_folder *original, const char *folder,
                   struct sealer *sealer, runnel_error *err);

void cutting_free(struct cutting *cutting);

#endif
