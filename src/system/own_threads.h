/* The threads of events that each hold all there is to know of theirs, as in a trace of user space alone.
 * Nothing needs to be followed in order then, so any thread can look at any events. */
#ifndef SYSTEM_OWN_THREADS_H
#define SYSTEM_OWN_THREADS_H

#include "system/system.h"

/* Whether a trace is of that kind. False also with `err` set. */
bool events_hold_their_threads(const struct catalog *catalog, const struct vocabulary *rules,
                               runnel_error *err);

/* One thread's, for the events of one cursor. */
struct own_threads;

/* The catalog and the rules must outlast it. It takes up to `most_events` at once. */
struct own_threads *own_threads_new(const struct catalog *catalog, const struct vocabulary *rules,
                                    size_t most_events, runnel_error *err);

/* It may be NULL. */
void own_threads_free(struct own_threads *own);

/* Points each of `threads` to the thread of that event. They last until the next call, and their names as
 * long as `own`. */
bool own_threads_find(struct own_threads *own, const runnel_event *const *events, size_t count,
                      const runnel_thread **threads, runnel_error *err);

#endif
