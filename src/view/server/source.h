/* The trace that requests and jobs read, beside the indexer. A source that grows can be read only once, so
 * they read a stored copy of it, which the indexer's thread opens again whenever one of them asks. */
#ifndef VIEW_SERVER_SOURCE_H
#define VIEW_SERVER_SOURCE_H

#include "reader/reader.h"
#include "system/symbols.h"
#include "view/server/task.h"

/* Opens what has been stored so far, with the user's selection. NULL with `err` set. */
typedef runnel_reader *copy_opener(void *context, runnel_error *err);

struct snapshot {
    struct trace *trace;
    struct query query;
    runnel_reader *copy; /* NULL if it is the trace that is indexed. */
    unsigned user_count;
};

struct view_source {
    copy_opener *open_copy; /* NULL unless the source grows. */
    void *context;
    /* Set if it grows and its functions get names. The indexer's symbols change as it reads, so a job needs
     * its own. */
    const struct symbol_settings *symbol_settings;

    /* Opening may have skipped packet headers. The second is set if those show that it should not have. */
    atomic_bool is_provisional, must_reopen;

    /* Private. */
    struct view_task preparation; /* Of a finished trace, for seeking. */
    atomic_bool is_wanted;
    pthread_mutex_t lock; /* Over the rest. */
    struct snapshot *latest;
    runnel_error error; /* Why there is none. */
    uint64_t serial;
    bool grows;
};

/* The members before the private ones are set, and the rest zeroed. source_free() must follow. */
bool source_begin(struct view_source *source, struct trace *trace, const struct query *query,
                  runnel_error *err);
void source_free(struct view_source *source);

/* Reads the packet headers of a finished trace on a thread of its own, to confirm its layouts and to prepare
 * for seeking. Tasks get no snapshot until that is done. A cached index was built with confirmed layouts. */
bool source_prepare(struct view_source *source, bool has_cached_index, runnel_error *err);

/* On the indexer's thread: the first is called often, and the second when the source has ended. */
void source_serve(struct view_source *source);
void source_finish(struct view_source *source);

/* For a task: a snapshot that holds every event that is indexed. NULL with `err` set. */
struct snapshot *source_acquire(struct view_source *source, runnel_error *err);

/* `snapshot` may be NULL. */
void source_release(struct view_source *source, struct snapshot *snapshot);

#endif
