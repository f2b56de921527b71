/* Which threads and processes a query is about: those that were alive in its range and pass its filters. */
#ifndef ANALYSIS_PRESENCE_H
#define ANALYSIS_PRESENCE_H

#include "trace/pass.h"

struct presence {
    struct pass *pass;

    /* Private. */
    struct array has_event; /* By thread: whether an event of it was selected. */
    void (*finish)(struct presence *presence, runnel_error *err);
};

/* Adds an observer, which calls `finish` once the calls below are final. The presence must not move. */
bool presence_begin(struct presence *presence, struct pass *pass,
                    void (*finish)(struct presence *presence, runnel_error *err), runnel_error *err);

/* Whether its events name their thread, and so may be the only ones to show it before the range. */
bool class_shows_thread(const struct event_class *cls);

/* In an array of bool, marks each thread that has a selected event of the run within the range. */
void mark_selected_threads(struct array *by_thread, const struct event_run *run, runnel_error *err);

bool presence_has_thread(const struct presence *presence, const struct thread *thread, runnel_error *err);

/* When a thread ended; TIME_NONE if it had not by the end of the range. */
int64_t presence_thread_end(const struct presence *presence, const struct thread *thread);

void presence_free(struct presence *presence);

#endif
