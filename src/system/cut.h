/* What a trace that `convert` cut out of another knows of the original. It is kept in a hidden file beside
 * the metadata, so that the cut gives the answers that the original does. */
#ifndef SYSTEM_CUT_H
#define SYSTEM_CUT_H

#include "system/checkpoint.h"

#define CUT_FILE_NAME ".runnel-cut"

struct id_set {
    int64_t *ids;
    size_t count;
    bool is_limited; /* Else it holds every id. */
};

struct cut {
    int64_t begin, end;       /* INT64_MIN and INT64_MAX leave a side open. */
    struct id_set tids, pids; /* It has every switch of these threads, and no others that can be relied on. */
    struct id_set heirs;      /* Threads that get a selected tid or pid later, each by its cut_heir_id(). */
    bool lacks_events;   /* A filter left out events of those threads, which may have been ends of spans. */
    bool lacks_switches; /* Some of those were switches. */
    bool has_losses;     /* The state tells where the original lacked events. */
    struct checkpoint state; /* Empty if the original could not be read twice, or its clock was reset. */

    bool is_usable;           /* It has a state, and all that is being read of its hosts is of this cut. */
    struct id_set late_upids; /* While it is made: older processes that its threads join after it begins. */
};

bool id_set_has(const struct id_set *set, int64_t id);

/* It is the same in every reading. */
int64_t cut_heir_id(const struct thread *thread);

/* Whether the cut selects a thread at that time, and so has all its switches. */
bool cut_has_switches_at(const struct cut *cut, const struct thread *thread, int64_t time);

static inline bool cut_has_switches_of(const struct cut *cut, const struct thread *thread)
{
    return cut_has_switches_at(cut, thread, INT64_MAX);
}

/* Whether it selects the thread at any time, or may do once the thread's process is known. */
bool cut_may_have_thread(const struct cut *cut, const struct thread *thread);

static inline bool cut_selects_threads(const struct cut *cut)
{
    return cut->tids.is_limited || cut->pids.is_limited;
}

/* Appends the content of its file. */
void cut_encode(const struct cut *cut, struct buffer *out);

/* The cut points into `bytes`. */
bool cut_decode(struct cut *cut, struct arena *arena, const void *bytes, size_t size, runnel_error *err);

#endif
