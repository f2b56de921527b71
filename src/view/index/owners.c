/* Which track a thread, a process, a CPU or a counter has. */
#include "view/index/indexer_private.h"

#include <inttypes.h>

static runnel_thread describe_process(const struct process *process)
{
    runnel_thread who = UNKNOWN_THREAD;
    if (!process)
        return who;
    who.pid = process->pid;
    who.upid = process->upid;
    who.name = process_name(process);
    who.host = process->leader ? process->leader->key.host->name : NULL;
    return who;
}

struct indexed_process *indexer_process(struct indexer *indexer, const struct process *process,
                                        runnel_error *err)
{
    struct indexed_process **slot = ARRAY_AT(&indexer->processes, struct indexed_process *, process->index);
    if (!slot) {
        fail_memory(err);
        return NULL;
    }
    if (LIKELY(*slot))
        return *slot;
    const runnel_thread who = describe_process(process);
    const struct indexed_process own = { .track = index_add_track(indexer->index, TRACK_PROCESS, NO_TRACK,
                                                                  &who, err) };
    return *slot = own.track ? arena_copy(&indexer->arena, &own, sizeof own, err) : NULL;
}

static uint32_t parent_of(struct indexer *indexer, const struct thread *thread, runnel_error *err)
{
    const struct indexed_process *process =
        thread->process ? indexer_process(indexer, thread->process, err) : NULL;
    return process ? process->track->number : NO_TRACK;
}

struct indexed_thread *indexer_add_thread(struct indexer *indexer, const struct thread *thread,
                                          runnel_error *err)
{
    const runnel_thread who = thread_as_listed(thread);
    struct indexed_thread *own = ARRAY_AT(&indexer->threads, struct indexed_thread, thread->index);
    if (!own) {
        fail_memory(err);
        return NULL;
    }
    own->track = index_add_track(indexer->index, TRACK_THREAD, parent_of(indexer, thread, err), &who, err);
    return own->track ? own : NULL;
}

struct indexed_cpu *indexer_cpu(struct indexer *indexer, const struct cpu *cpu, runnel_error *err)
{
    struct indexed_cpu *own = ARRAY_AT(&indexer->cpus, struct indexed_cpu, cpu->index);
    if (!own)
        fail_memory(err);
    return own;
}

/* Where there is a scheduler, a CPU's other tracks fold into that of its runs. Elsewhere, its track of events
 * has only spans, and a stream stands for a CPU that is not known. */
static struct track *new_cpu_track(struct indexer *indexer, const struct cpu *cpu, enum track_kind kind,
                                   runnel_error *err)
{
    char name[48] = "Spans";
    runnel_thread who = UNKNOWN_THREAD;
    who.cpu = MAX(cpu->number, -1);
    who.host = cpu->host->name;
    if (cpu->number < -1)
        snprintf(name, sizeof name, "Spans, stream %" PRId64, -cpu->number);
    if (kind == TRACK_EVENTS && !cpu->host->has_switches)
        who.name = name;
    const bool has_parent = kind != TRACK_CPU && cpu->host->has_switches && cpu->number >= 0;
    const struct track *parent = has_parent ? indexer_cpu_track(indexer, cpu, TRACK_CPU, err) : NULL;
    return index_add_track(indexer->index, kind, parent ? parent->number : NO_TRACK, &who, err);
}

struct track *indexer_add_cpu_track(struct indexer *indexer, const struct cpu *cpu, enum track_kind kind,
                                    runnel_error *err)
{
    struct indexed_cpu *own = indexer_cpu(indexer, cpu, err);
    return own ? own->tracks[kind] = new_cpu_track(indexer, cpu, kind, err) : NULL;
}

/* `owner` tells apart the tracks that have one kind and one name. */
static struct track *named_track(struct indexer *indexer, enum track_kind kind, uint32_t name, int64_t owner,
                                 runnel_thread who, runnel_error *err)
{
    const int64_t key[3] = { kind, name, owner };
    struct track *track = map_get(&indexer->named_tracks, key, sizeof key);
    if (track)
        return track;
    who.name = indexer->index->names[name];
    track = index_add_track(indexer->index, kind, NO_TRACK, &who, err);
    const void *kept_key = track ? arena_copy(&indexer->arena, key, sizeof key, err) : NULL;
    return kept_key && map_put(&indexer->named_tracks, &indexer->arena, kept_key, sizeof key, track, err)
               ? track
               : NULL;
}

struct track *indexer_counter_track(struct indexer *indexer, uint32_t name, const struct process *process,
                                    runnel_error *err)
{
    return named_track(indexer, TRACK_COUNTER, name, process ? process->upid : -1, describe_process(process),
                       err);
}

struct track *indexer_class_track(struct indexer *indexer, uint32_t name, const struct host *host,
                                  runnel_error *err)
{
    runnel_thread who = UNKNOWN_THREAD;
    who.host = host->name;
    return named_track(indexer, TRACK_EVENTS, name, host->index, who, err);
}

void indexer_update_tracks(struct indexer *indexer, runnel_error *err)
{
    const struct threads *threads = &indexer->system->threads;
    const struct indexed_thread *indexed = indexer->threads.items;
    for (size_t i = 0; i < MIN(threads->count, indexer->threads.capacity) && !failed(err); i++) {
        const struct thread *thread = threads->list[i];
        if (!indexed[i].track)
            continue;
        const runnel_thread who = thread_as_listed(thread);
        track_update(indexer->index, indexed[i].track, parent_of(indexer, thread, err), &who, err);
    }
    struct indexed_process *const *processes = indexer->processes.items;
    for (size_t i = 0; i < MIN(threads->process_count, indexer->processes.capacity) && !failed(err); i++) {
        if (!processes[i])
            continue;
        const runnel_thread who = describe_process(threads->processes[i]);
        track_update(indexer->index, processes[i]->track, NO_TRACK, &who, err);
    }
}
