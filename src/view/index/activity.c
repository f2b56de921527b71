/* When each process was busy. The runs and spans of its threads overlap and are told only as they end, so
 * this counts its busy threads as the events come. */
#include "view/index/indexer_private.h"

static void add_activity(struct indexer *indexer, struct indexed_process *process, int64_t begin, int64_t end,
                         runnel_error *err)
{
    *item_queue_add(&indexer->queue, err) = (struct queued_item){ process->track,
                                                                  begin,
                                                                  .end = MAX(begin, end),
                                                                  .name = process->track->item_name,
                                                                  .related_track = NO_TRACK,
                                                                  .end_name = NO_NAME,
                                                                  .group = GROUP_ACTIVITY };
}

static struct indexed_process *enter(struct indexer *indexer, const struct thread *thread, int64_t time,
                                     runnel_error *err)
{
    struct indexed_process *process = thread->process ? indexer_process(indexer, thread->process, err) : NULL;
    if (!process)
        return NULL;
    if (!process->busy_count++)
        process->busy_since = time;
    process->busy_until = time;
    process->was_busy = true;
    return process;
}

/* `time` is TIME_NONE if it is not known when the thread stopped. */
static void leave(struct indexer *indexer, struct indexed_process *process, int64_t time, runnel_error *err)
{
    if (time != TIME_NONE)
        process->busy_until = time;
    if (!--process->busy_count)
        add_activity(indexer, process, process->busy_since, process->busy_until, err);
}

static bool is_selected(struct indexer *indexer, const struct thread *thread, int64_t cpu, runnel_error *err)
{
    const runnel_thread who = thread_describe(thread, cpu);
    return !query_filters(&indexer->index->query) || pass_selects_thread(indexer->pass, &who, err);
}

void activity_take_switch(struct indexer *indexer, const struct event_thread *own, int64_t time,
                          runnel_error *err)
{
    struct indexed_cpu *cpu = indexer_cpu(indexer, own->cpu, err);
    if (!cpu)
        return;
    const struct thread *next = own->sched_kind == SCHED_SWITCH_OUT ? NULL : own->subject;
    if (cpu->busy_process)
        leave(indexer, cpu->busy_process, own->ran_since == TIME_NONE ? TIME_NONE : time, err);
    cpu->busy_process = next && !next->is_idle && is_selected(indexer, next, own->who.cpu, err)
                            ? enter(indexer, next, time, err)
                            : NULL;
}

/* A process that has only instants is marked at each of them, so that it does not look empty when folded. */
void activity_take_event(struct indexer *indexer, const struct event_thread *own, int64_t time,
                         bool is_in_span, runnel_error *err)
{
    if (!own->thread->process || own->thread->is_idle)
        return;
    const struct span_stack *stack = pairer_thread_stack(&indexer->pairer, own->thread);
    const bool is_busy = stack && stack->count;
    struct indexed_thread *thread = indexer_thread(indexer, own->thread, err);
    if (!thread)
        return;
    if (thread->busy_process && is_busy) {
        thread->busy_process->busy_until = time;
    } else if (is_busy) {
        thread->busy_process = enter(indexer, own->thread, time, err);
    } else if (thread->busy_process) {
        leave(indexer, thread->busy_process, is_in_span ? time : TIME_NONE, err);
        thread->busy_process = NULL;
    } else {
        struct indexed_process *process = indexer_process(indexer, own->thread->process, err);
        if (process && !process->was_busy)
            add_activity(indexer, process, time, time, err);
    }
}

/* The last run of a CPU reaches the trace's end, unless events were lost since it began. */
static void end_last_runs(struct indexer *indexer, runnel_error *err)
{
    const struct indexed_cpu *cpus = indexer->cpus.items;
    const int64_t end = indexer->density.last_time;
    for (size_t i = 0; i < MIN(indexer->system->cpu_count, indexer->cpus.capacity); i++) {
        const struct cpu *cpu = indexer->system->cpus[i];
        if (cpus[i].busy_process)
            leave(indexer, cpus[i].busy_process, cpu_running_at(cpu, end) ? end : TIME_NONE, err);
    }
}

void activity_finish(struct indexer *indexer, runnel_error *err)
{
    struct indexed_process *const *processes = indexer->processes.items;
    end_last_runs(indexer, err);
    for (size_t i = 0; i < indexer->processes.capacity; i++)
        if (processes[i] && processes[i]->busy_count)
            add_activity(indexer, processes[i], processes[i]->busy_since, processes[i]->busy_until, err);
}

void activity_show_open_items(struct indexer *indexer, runnel_error *err)
{
    struct indexed_process *const *processes = indexer->processes.items;
    for (size_t i = 0; i < indexer->processes.capacity && !failed(err); i++) {
        const struct indexed_process *process = processes[i];
        if (!process || !process->busy_count)
            continue;
        const struct index_item item = { .begin = process->busy_since,
                                         .name = process->track->item_name,
                                         .related_track = NO_TRACK };
        track_show_open_item(indexer->index, process->track, GROUP_ACTIVITY, 0, &item, err);
    }
}
