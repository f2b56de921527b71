/* Switching the sites of macros on and off. A site is resolved when it is first reached, and again after each
 * start or stop of a recording. Callers must have signals blocked. */
#ifndef RT_SITES_H
#define RT_SITES_H

#include "rt/classes.h"
#include "rt/ring.h"
#include "rt/selection.h"

/* All the macros of a process are one tracer. */
extern runnel_rt_tracer macro_tracer;

void sites_add_module(runnel_rt_module *handle);
void sites_remove_module(runnel_rt_module *handle);

/* Gives the ring the classes that are known, and from now on each new one. The selection is kept. */
bool sites_attach(struct ring *ring, const struct selection *selection, runnel_error *err);
void sites_detach(void);

/* Around fork(), so that the child has no class that is half declared. */
void sites_before_fork(void);
void sites_after_fork(void);

#endif
