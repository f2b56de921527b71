/* The threads and processes that a trace has shown so far. */
#ifndef SYSTEM_THREADS_H
#define SYSTEM_THREADS_H

#include "base/array.h"
#include "ctf/decode/clock.h"
#include "system/conventions.h"
#include "system/names.h"

#include <runnel/query.h>

/* A thread's number, and what it is unique in. Several threads may have one key in turn. */
struct thread_key {
    const struct host *host;
    uint64_t scope; /* 0 for the host's own numbers. Else it stands for a namespace, a process or a CPU. */
    int64_t tid;
};

struct process {
    int64_t upid, pid;
    size_t index;
    struct thread *leader; /* The thread whose tid is its pid, though the trace may never show it. */
    const char *name;      /* That of the first of its threads to have one. */
    int64_t begin;         /* TIME_NONE if it was there when the trace began. */
    uint32_t generation;   /* Of its first leader. */
    bool has_events;       /* Some that name no thread. */
    bool is_saved;
    size_t last_renaming; /* Private. */
};

struct process_names {
    const char *of_leader, *of_any; /* Either may be NULL. */
};

/* A moment at which a process may have got another name. */
struct renaming {
    const struct process *process;
    int64_t time;
    struct process_names before;
    size_t earlier; /* Private. */
};

struct thread {
    struct thread_key key;
    struct process *process; /* NULL if it is not known. */
    const char *name;
    size_t name_size;
    int64_t utid;
    int64_t local_tid; /* Its number in its own namespace; -1 if that is not known. */
    uint64_t pid_namespace;
    size_t index; /* Counts threads from 0, for arrays kept beside them. */
    bool is_idle;
    bool is_exiting;   /* Its exit has begun, at `end`. */
    bool has_ended;    /* Its key now means another thread. */
    bool is_hidden;    /* It only holds a place: no event has shown it. */
    bool is_ambiguous; /* A local id that several threads of the host have. */
    bool is_saved;     /* In the checkpoint being made. */

    int64_t begin, end;     /* Of its fork and its exit; TIME_NONE if the trace does not have that. */
    const char *woken_name; /* What a wake-up called it, for want of a name. */
    const struct cpu *left_cpu;
    int64_t left_time;
    /* A local id has a thread of its own until the host's thread is known. Then they point to each other. */
    struct thread *host_thread, *local_thread;
    struct process *led_process;
    struct thread *older; /* The one that had its key before. */
    uint32_t generation;  /* Counts the threads of its key. */
    int64_t first_tid;    /* With the next, what its utid was made from. */
    uint32_t first_generation;
    /* These are TIME_NONE if it has not happened, or did before the checkpoint that the reading began at. */
    int64_t first_seen, process_since;
    int64_t tid_since; /* When execve() changed its tid. */
    /* If an exit and a fork were lost, two threads are taken for one, which seems to change its process. */
    struct process *former_process;
    int64_t former_process_since;
};

enum { RECENT_THREADS = 1 << 14 };

/* A zeroed set is empty. */
struct threads {
    struct thread **list;
    size_t count;
    struct process **processes;
    size_t process_count;
    bool keeps_renamings; /* Else threads_forget_renamings() drops them. */

    /* Private. */
    struct arena arena;
    struct map by_key;
    struct array pages;
    size_t capacity;
    struct renaming *renamings;
    size_t renaming_count, renaming_capacity;
    struct thread *recent[RECENT_THREADS];
};

/* The latest thread of a key, ended or not; NULL if there is none. */
struct thread *threads_get(const struct threads *threads, struct thread_key key);

/* The calls below give NULL only with `err` set. */

/* The same, but it adds a hidden thread if there is none. */
struct thread *threads_latest(struct threads *threads, struct thread_key key, runnel_error *err);

/* Adds a thread that takes the key over, and ends the one that had it at `time`, unless that has ended. A
 * generation of 0 is for a thread that no fork made, where its key had none before. */
struct thread *threads_add(struct threads *threads, struct thread_key key, uint32_t least_generation,
                           int64_t time, runnel_error *err);

/* For a checkpoint: finds the thread, or adds a hidden one. */
struct thread *threads_of_generation(struct threads *threads, struct thread_key key, uint32_t generation,
                                     runnel_error *err);

struct thread *threads_search_living(struct threads *threads, struct thread_key key, int64_t time,
                                     runnel_error *err);

static ALWAYS_INLINE bool thread_has_key(const struct thread *thread, struct thread_key key)
{
    return thread->key.tid == key.tid && thread->key.scope == key.scope && thread->key.host == key.host;
}

/* The thread that an event at `time` means by a key: a new one if the last has ended. It is not hidden. */
static ALWAYS_INLINE struct thread *threads_living(struct threads *threads, struct thread_key key,
                                                   int64_t time, runnel_error *err)
{
    struct thread *recent = threads->recent[((uint64_t)key.tid + key.scope) % RECENT_THREADS];
    return LIKELY(recent && thread_has_key(recent, key) && !recent->is_exiting && !recent->has_ended)
               ? recent
               : threads_search_living(threads, key, time, err);
}

void thread_end(struct thread *thread, int64_t time);

/* For a thread, or NULL, whose tid is seen to be another's at that time. */
void thread_end_if_living(struct thread *thread, int64_t time);

static ALWAYS_INLINE int64_t thread_tid_at(const struct thread *thread, int64_t time)
{
    return time < thread->tid_since ? thread->first_tid : thread->key.tid;
}

/* NULL if it was not known by then. */
static ALWAYS_INLINE struct process *thread_process_at(const struct thread *thread, int64_t time)
{
    if (time >= thread->process_since)
        return thread->process;
    return time >= thread->former_process_since ? thread->former_process : NULL;
}

/* Gives a thread the tid of its process's leader, as execve() does, and ends that leader. */
bool threads_make_leader(struct threads *threads, struct thread *thread, int64_t tid, int64_t time,
                         runnel_error *err);

/* The process of which this thread is, or would be, the first. */
struct process *threads_led_process(struct threads *threads, struct thread *leader, runnel_error *err);

/* Puts a thread in the process of that pid, which counts in the thread's own scope. */
bool threads_set_pid(struct threads *threads, struct thread *thread, int64_t pid, int64_t time,
                     runnel_error *err);

/* A number that depends only on the arguments, so that every reading of a trace gives a thread the same. */
int64_t thread_unique_id(struct thread_key key, uint32_t generation);

static ALWAYS_INLINE bool thread_is_named(const struct thread *thread, const char *text, size_t size)
{
    return thread->name_size == size && thread->name && names_are_equal(thread->name, text, size);
}

#define UNKNOWN_THREAD ((runnel_thread){ -1, -1, -1, NULL, -1, -1, NULL })

/* What is known of a thread now. `cpu` is -1 if it is not known. */
static ALWAYS_INLINE runnel_thread thread_describe(const struct thread *thread, int64_t cpu)
{
    const struct process *process = thread->process;
    return (runnel_thread){ thread->key.tid,
                            process ? process->pid : -1,
                            cpu,
                            thread->name,
                            thread->utid,
                            process ? process->upid : -1,
                            thread->key.host->name };
}

/* Its leader's name, or failing that another thread's; NULL if none is known. */
const char *process_name(const struct process *process);

/* A whole run of events is followed before an analysis sees its first. So each change to the names of a
 * process is noted before it is made, and kept until the next run. */
bool threads_note_renaming(struct threads *threads, struct process *process, int64_t time, runnel_error *err);
void threads_forget_renamings(struct threads *threads);

/* Those of one process, from the latest back. NULL after the earliest. */
const struct renaming *threads_last_renaming(const struct threads *threads, const struct process *process);
const struct renaming *threads_earlier_renaming(const struct threads *threads, const struct renaming *later);

/* For a time in the current run of events. */
const char *process_name_at(const struct threads *threads, const struct process *process, int64_t time);

void threads_free(struct threads *threads);

/* For lists of threads: with no CPU, and if it never ran in the trace, with the name that a wake-up gave it.
 */
static inline runnel_thread thread_as_listed(const struct thread *thread)
{
    runnel_thread who = thread_describe(thread, -1);
    who.name = who.name ? who.name : thread->woken_name;
    return who;
}

#endif
