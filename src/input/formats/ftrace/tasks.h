/* Threads' names from the kernel's saved_cmdlines.
 *
 * That is a cache, and may be out of date. So it names only the threads that no sched_switch does, each by
 * one event ftrace_comm at the time of the thread's first event. */
#ifndef INPUT_FORMATS_FTRACE_TASKS_H
#define INPUT_FORMATS_FTRACE_TASKS_H

#include "input/formats/spool.h"
#include "input/formats/tracing_data.h"

struct ftrace_task {
    uint32_t tid;
    struct byte_run name;
    const struct clock_class *clock; /* Of its first event; NULL if it has none. */
    uint64_t first_time;
    bool is_named_by_events;
};

struct tasks {
    struct ftrace_task *items;
    size_t count;
    struct map by_tid;
    uint32_t last_tid;
    struct ftrace_task *last; /* NULL if that thread has no saved name. */
};

bool tasks_load(struct tasks *tasks, struct byte_run text, struct arena *arena, runnel_error *err);

static inline void tasks_see(struct tasks *tasks, uint32_t tid, const struct clock_class *clock,
                             uint64_t time, bool is_named)
{
    if (tid != tasks->last_tid) {
        tasks->last_tid = tid;
        tasks->last = map_get(&tasks->by_tid, &tid, sizeof tid);
    }
    struct ftrace_task *task = tasks->last;
    if (!task)
        return;
    task->is_named_by_events |= is_named;
    if (!task->clock || (task->clock == clock && time < task->first_time)) {
        task->clock = clock;
        task->first_time = time;
    }
}

/* Adds a stream of those events, if there are any for the clock of `cls`, which has no CPU. */
bool tasks_spool(const struct tasks *tasks, struct model *model, const struct stream_class *cls,
                 struct spool *spool, runnel_error *err);

#endif
