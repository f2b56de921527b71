/* The state of the pass that builds an index. */
#ifndef VIEW_INDEX_INDEXER_PRIVATE_H
#define VIEW_INDEX_INDEXER_PRIVATE_H

#include "analysis/cpu_runs.h"
#include "analysis/pairer.h"
#include "analysis/states.h"
#include "system/counters.h"
#include "view/index/item_queue.h"
#include "view/index/overview.h"

struct known_name {
    const char *text;
    uint32_t number;
};

struct indexed_process {
    struct track *track;
    size_t busy_count; /* Of its threads. */
    int64_t busy_since;
    int64_t busy_until; /* The latest time at which it is known to have been busy. */
    bool was_busy;
};

struct indexed_thread {
    struct track *track;
    struct indexed_process *busy_process; /* The one that counts it as busy, if any. */
    struct known_name run_name;
};

struct indexed_cpu {
    struct track *tracks[TRACK_EVENTS + 1]; /* By kind. */
    struct indexed_process *busy_process;
};

struct indexer {
    struct view_index *index;
    struct pass *pass;
    struct system *system;
    struct pairer pairer;
    struct cpu_runs runs;
    struct states states;
    struct item_queue queue;

    struct arena arena;
    struct array threads, cpus; /* By the system's indexes, like the next, which holds pointers. */
    struct array processes;
    struct map named_tracks; /* Of counters and of classes. */
    struct array span_names; /* One more than the index's number, by the pairer's. */
    uint32_t state_names[STATE_COUNT];
    struct known_name lone_begin_name;
    struct plan_cache classes;
    struct counter_reader counter_reader;
    struct buffer text;

    int64_t guessed_end;
    uint64_t event_count;
    struct event_density density; /* Of the selected events. */
};

/* From owners.c: the tracks of the system's parts. Each adds what it does not find, and gives NULL only with
 * `err` set. A thread's or a CPU's entry moves when another is added. */

struct indexed_thread *indexer_add_thread(struct indexer *indexer, const struct thread *thread,
                                          runnel_error *err);

static ALWAYS_INLINE struct indexed_thread *indexer_thread(struct indexer *indexer,
                                                           const struct thread *thread, runnel_error *err)
{
    struct indexed_thread *threads = indexer->threads.items;
    thread = thread->host_thread ? thread->host_thread : thread;
    return LIKELY(thread->index < indexer->threads.capacity && threads[thread->index].track)
               ? &threads[thread->index]
               : indexer_add_thread(indexer, thread, err);
}

struct indexed_process *indexer_process(struct indexer *indexer, const struct process *process,
                                        runnel_error *err);
struct indexed_cpu *indexer_cpu(struct indexer *indexer, const struct cpu *cpu, runnel_error *err);
struct track *indexer_add_cpu_track(struct indexer *indexer, const struct cpu *cpu, enum track_kind kind,
                                    runnel_error *err);

static ALWAYS_INLINE struct track *indexer_cpu_track(struct indexer *indexer, const struct cpu *cpu,
                                                     enum track_kind kind, runnel_error *err)
{
    const struct indexed_cpu *cpus = indexer->cpus.items;
    return LIKELY(cpu->index < indexer->cpus.capacity && cpus[cpu->index].tracks[kind])
               ? cpus[cpu->index].tracks[kind]
               : indexer_add_cpu_track(indexer, cpu, kind, err);
}

/* `process` may be NULL. */
struct track *indexer_counter_track(struct indexer *indexer, uint32_t name, const struct process *process,
                                    runnel_error *err);

/* For the events of one name that have no thread, on a host with no scheduler. */
struct track *indexer_class_track(struct indexer *indexer, uint32_t name, const struct host *host,
                                  runnel_error *err);

/* Gives the tracks the names and parents that have been learnt since they were added. */
void indexer_update_tracks(struct indexer *indexer, runnel_error *err);

/* From activity.c. A process is busy while a thread of it runs or, with no scheduler, is in a span. */

void activity_take_switch(struct indexer *indexer, const struct event_thread *own, int64_t time,
                          runnel_error *err);

/* For a selected event of a known thread, where there is no scheduler. */
void activity_take_event(struct indexer *indexer, const struct event_thread *own, int64_t time,
                         bool is_in_span, runnel_error *err);

/* It needs the lock, and a drained queue. */
void activity_show_open_items(struct indexer *indexer, runnel_error *err);

/* Stores what reaches the trace's end. */
void activity_finish(struct indexer *indexer, runnel_error *err);

/* From items.c. */

/* Adds the analyses whose results become items. */
bool indexer_listen(struct indexer *indexer, runnel_error *err);

/* It needs the lock, and a drained queue. */
void indexer_show_open_items(struct indexer *indexer, runnel_error *err);

#endif
