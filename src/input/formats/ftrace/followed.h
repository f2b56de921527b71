/* Which threads a recording followed, if it did not record all: `trace-cmd record -F` or `-P`, or tracefs's
 * set_event_pid. The file does not say so, but its switches show it.
 *
 * The kernel then records a switch only if one of its two threads is followed. So a thread that comes or goes
 * without a switch is not followed, and every thread that it is seen to switch with is. */
#ifndef INPUT_FORMATS_FTRACE_FOLLOWED_H
#define INPUT_FORMATS_FTRACE_FOLLOWED_H

#include "base/map.h"
#include "ctf/model/model.h"

/* Zeroed, it has seen nothing. */
struct followed_tasks {
    struct arena arena;
    struct map threads, pairs;
    const struct task_evidence *last_caller;
    uint32_t running; /* On the CPU being read. */
    bool knows_running, has_gap, is_full;
};

/* Each CPU's events come in order. These give false only with `err` set. */
bool followed_see_switch(struct followed_tasks *tasks, uint32_t prev_tid, uint32_t next_tid,
                         runnel_error *err);

/* For an event that is recorded only in a followed thread, such as a system call. */
bool followed_see_call(struct followed_tasks *tasks, uint32_t tid, runnel_error *err);

/* Before the events of another CPU, and after a loss. */
static inline void followed_forget_running(struct followed_tasks *tasks)
{
    tasks->knows_running = false;
}

/* Lists the threads in the environment's `followed_tids`, if following them explains the missing switches. */
bool followed_declare(struct followed_tasks *tasks, struct model *model, runnel_error *err);

void followed_free(struct followed_tasks *tasks);

#endif
