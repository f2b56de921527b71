/* What the page looks at: one trace and its index. The thread that makes a viewer builds the index, and tasks
 * read both meanwhile. */
#ifndef VIEW_SERVER_VIEWER_H
#define VIEW_SERVER_VIEWER_H

#include "view/index/relay.h"
#include "view/server/source.h"

#include <signal.h>

/* Fill in the first group of members, and zero the rest. It must not move. */
struct viewer {
    const char *title;
    bool in_utc, avoids_cache;
    bool is_reopened;                         /* It follows one whose source had to be opened again. */
    struct notice_relay notices;              /* Its sink gets those of opening and indexing. */
    const volatile sig_atomic_t *stop_signal; /* Indexing stops once this is not 0. */
    struct view_source source;

    struct view_index *_Atomic index; /* NULL until the trace is open. Only then may `source` be used. */
    atomic_bool is_live, has_ended;
    runnel_error error; /* Of the indexing, once that has ended. */
};

/* The handler of the trace's notices, with a viewer as its context. */
void viewer_take_notice(void *context, const runnel_notice *notice);

/* Opens the index. The trace, and what the query points to, must outlast the viewer. */
bool viewer_open(struct viewer *viewer, struct trace *trace, const struct query *query, runnel_error *err);

/* Builds the index, and sets `error`. */
void viewer_build(struct viewer *viewer);

/* After a signal, or once the source has to be opened again. */
bool viewer_must_stop(const struct viewer *viewer);

/* Every task must have ended. */
void viewer_free(struct viewer *viewer);

/* Before there is an index, every count is 0. */
struct index_status viewer_status(const struct viewer *viewer);

/* The query of a snapshot, narrowed to these times. */
struct query viewer_query(const struct viewer *viewer, const struct snapshot *snapshot, int64_t begin,
                          int64_t end);

#endif
