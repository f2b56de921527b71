/* The traced system: its hosts, CPUs, processes and threads. It is fed the merged events, and tells the
 * thread of each: from the event's own fields, or by following the scheduler. docs/threads.md has the rules.
 */
#ifndef SYSTEM_SYSTEM_H
#define SYSTEM_SYSTEM_H

#include "ctf/decode/field_access.h"
#include "ctf/decode/plan_cache.h"
#include "system/stream_state.h"
#include "system/threads.h"

struct cpu {
    const struct host *host;
    int64_t number; /* Negative for a stream whose events name no CPU. */
    size_t index;
    struct thread *running;              /* NULL if that is not known. */
    int64_t since;                       /* The time of its last switch. */
    const struct stream_state *switches; /* The stream of that switch; NULL before the first of a boot. */
    struct thread *idle;                 /* Linux's; NULL until it is seen. */
    bool has_switched;                   /* Ever. */
    bool is_scheduled;                   /* It has an event in a trace that has switches. */
};

/* Who made one event. What the pointers lead to may be newer than the event. */
struct event_thread {
    runnel_thread who;
    struct thread *thread; /* NULL if it is not known. */
    const struct cpu *cpu;
    const struct stream_state *stream;
    int64_t running_since; /* When `thread` took its CPU; INT64_MAX if that is not known. */
    uint8_t sched_kind;
    bool is_in_range, is_selected; /* True, until a cursor has judged. */

    /* The rest is set only for an event of a scheduler. */
    bool is_first_switch;      /* Of its CPU, in this boot. */
    struct thread *subject;    /* May be NULL. */
    const char *entering_name; /* At a switch or a wake-up: what `subject` was called then, or NULL. */
    struct thread *leaving;    /* At a switch; may be NULL. */
    int64_t ran_since;         /* When `leaving` took the CPU; TIME_NONE if switches may be missing since. */
};

/* The thread that held a CPU when the stream of its switches ended, or was reset. */
struct last_run {
    struct thread *thread;
    const struct cpu *cpu;
    int64_t begin;
    int64_t end; /* INT64_MAX: as long as its host was traced. */
    uint32_t boot;
};

/* From the first event to the last, between two resets of the clock. */
struct traced_time {
    int64_t begin, end; /* `end` is below `begin` if there was no event. */
};

struct boot_times {
    const struct host *host;
    uint32_t boot;
    struct traced_time all, scheduled; /* Of all its streams, and of those of traces that have switches. */
};

struct system {
    struct conventions conventions;
    struct threads threads;
    struct name_pool *names;
    struct cpu **cpus;
    size_t cpu_count;
    struct stream_state *streams, *first_stream; /* The newest comes first in the list. */
    struct loss_window all_losses;               /* It overlaps whatever some stream's does. */
    struct last_run *last_runs;
    size_t last_run_count;
    struct boot_times **boots;
    size_t boot_count;
    uint64_t switch_count;
    uint64_t
        unexplained_switch_count;  /* Those that do not follow from the one before, with no loss between. */
    int64_t ignores_losses_before; /* A checkpoint knows of those already. */

    const struct cut *cut_being_saved; /* Set by system_choose_saved(); NULL for a whole checkpoint. */
    size_t loss_change_count;          /* Of those that are kept for a cut to store. */

    /* Private to this folder. */
    struct thread_change *due_changes; /* These two have what a cut has stored, the next one last. */
    struct loss_change *due_losses;
    size_t due_change_count, due_loss_count;
    struct loss_change *loss_changes;
    bool keeps_loss_changes;
    struct arena arena;
    struct field_access access;
    struct map cpus_by_key, streams_by_id, boots_by_key;
    struct plan_cache class_fields; /* Of pointers. */
    struct map stream_fields;       /* Those that several classes share. */
    struct array streams_by_file;   /* The stream that last read from each. */
    unsigned unfollowed_count;      /* How often a thread vanished that has never been seen to leave a CPU. */
    struct array namespace_use; /* By host: whether perf's ids have been seen to differ from the kernel's. */
};

/* `user_rules` may be NULL. All three must outlast the system. NULL for lack of memory. */
struct system *system_new(const struct catalog *catalog, const struct vocabulary *user_rules,
                          struct name_pool *names, runnel_error *err);
void system_free(struct system *system);

/* Call it for each batch that a stream reads, once the events of its last batch have been followed. `*stream`
 * is NULL at first. */
bool system_add_batch(struct system *system, struct stream_state **stream, notice_kinds kinds,
                      const runnel_event *events, size_t count, runnel_error *err);

/* Whether that call would learn as much from a batch's first and last events alone. `has_discarded` is of the
 * stream so far. */
bool system_needs_only_ends(const runnel_event *events, size_t count, bool has_discarded);

/* Call it when a stream has no more events. It may be NULL. */
bool system_end_stream(struct system *system, struct stream_state *stream, notice_kinds kinds,
                       runnel_error *err);

/* Follows events in the order of the merge, and fills one of `threads` for each. Events that need not be
 * followed may be left out, but for the last of each batch. */
bool system_follow(struct system *system, const runnel_event *const *events, size_t count,
                   struct event_thread *threads, runnel_error *err);

/* These make what they do not find, and give NULL for lack of memory. */
struct cpu *system_cpu(struct system *system, const struct host *host, int64_t number, runnel_error *err);
struct stream_state *system_stream(struct system *system, uint64_t id, runnel_error *err);
struct boot_times *system_boot(struct system *system, const struct host *host, uint32_t boot,
                               runnel_error *err);

/* The thread that is known to hold the CPU at that time, or NULL. */
static ALWAYS_INLINE struct thread *cpu_running_at(const struct cpu *cpu, int64_t time)
{
    return cpu->running && !loss_window_overlaps(&cpu->switches->losses, cpu->since, time) &&
                   time <= cpu->switches->end
               ? cpu->running
               : NULL;
}

/* For a switch that takes another thread off a CPU than the one that was known to run there. */
void system_note_unexplained_switch(struct system *system, const struct model_facts *model,
                                    const struct thread *running);

/* Whether so many switches are missing that the recording must have followed tasks, and not CPUs. */
bool system_lacks_switches(const struct system *system);

#endif
