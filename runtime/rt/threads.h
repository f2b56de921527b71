/* Which lane each thread writes to, and the calls that generated code makes for an event. */
#ifndef RT_THREADS_H
#define RT_THREADS_H

#include "rt/ring.h"

#include <signal.h>

/* What a slow path must leave as it was, since it may run anywhere in the program. */
struct shelter {
    int error_number, cancel_state;
    sigset_t signals;
};

void shelter_enter(struct shelter *shelter, bool blocks_signals);
void shelter_leave(const struct shelter *shelter);

/* Call it once, before any tracer has a ring. */
bool threads_prepare(void);

struct ring *tracer_ring(const runnel_rt_tracer *tracer);

/* Switches the tracer on or, given NULL, off. On return no thread can newly reach its former ring. */
void tracer_set_ring(runnel_rt_tracer *tracer, struct ring *ring);

/* In the child of a fork: forgets the parent's lanes, and says whether the fork interrupted an event. */
bool threads_forget(void);

#endif
