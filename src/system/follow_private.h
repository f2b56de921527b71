/* What the files that follow an event share: the event, and its fields as bound to its class. */
#ifndef SYSTEM_FOLLOW_PRIVATE_H
#define SYSTEM_FOLLOW_PRIVATE_H

#include "ctf/decode/probe.h"
#include "system/system.h"

/* How the thread of an event is found. */
enum id_use {
    IDS_NONE,       /* By the scheduler alone. */
    IDS_OF_HOST,    /* It has the host's tid. */
    IDS_TRANSLATED, /* It has a local tid, on a host whose kernel names threads. */
    IDS_LOCAL,      /* It has a local tid, and nothing knows better. */
};

struct class_fields {
    enum id_use id_use;
    bool is_of_perf;   /* Its local ids are those of the recording program's namespace. */
    bool is_anonymous; /* It tells neither its process nor its thread's name. */
    const struct model_facts *model;
    const struct host *host;
    struct probe parts[PART_COUNT];
    /* Which parts come from the environment. Traces may share the class, so the stream has their values. */
    bool has_constant_pid, has_constant_namespace, has_constant_name;

    const struct sched_rule *sched;
    struct probe subject_tid, subject_pid, subject_name, subject_local_tid, subject_namespace;
    struct probe prev_tid, prev_pid, prev_name, prev_state;
    struct probe is_exec;
};

struct event_context {
    struct system *system;
    const runnel_event *event;
    const struct class_fields *fields;
    struct stream_state *stream;
    struct cpu *cpu;
    runnel_error *err;
};

/* -1 if the event lacks it, or it is negative. */
static ALWAYS_INLINE int64_t read_id(const struct event_context *context, const struct probe *probe)
{
    uint64_t bits;
    return probe_bits(probe, &context->system->access, context->event, &bits) && bits <= INT64_MAX
               ? (int64_t)bits
               : -1;
}

/* False if the event lacks it, or it is empty. */
static ALWAYS_INLINE bool read_name(const struct event_context *context, const struct probe *probe,
                                    const char **text, size_t *size)
{
    return probe_exists(probe) && probe_text(probe, &context->system->access, context->event, text, size) &&
           *size;
}

/* From names of threads, in sched_events.c. The text has READ_SLACK readable bytes after it. */
void rename_thread(const struct event_context *context, struct thread *thread, const char *text, size_t size);

static ALWAYS_INLINE void learn_name(const struct event_context *context, struct thread *thread,
                                     const struct probe *probe)
{
    const char *text;
    size_t size;
    if (read_name(context, probe, &text, &size) && !thread_is_named(thread, text, size))
        rename_thread(context, thread, text, size);
}

struct thread *add_idle_thread(const struct event_context *context);

/* The living thread that has one of the host's numbers; NULL if that is negative, or with `err` set. Linux
 * has an idle thread for each CPU, though all have the tid 0. */
static ALWAYS_INLINE struct thread *host_thread(const struct event_context *context, int64_t tid)
{
    const struct host *host = context->fields->host;
    if (!tid && host->is_linux)
        return context->cpu->idle ? context->cpu->idle : add_idle_thread(context);
    return tid < 0 ? NULL
                   : threads_living(&context->system->threads, (struct thread_key){ host, 0, tid },
                                    context->event->time, context->err);
}

/* From sched_events.c: applies an event of a scheduler, and returns the event's own thread. That is
 * `running`, which may be NULL, unless the event knows better. */
struct thread *follow_sched_event(const struct event_context *context, struct thread *running,
                                  struct event_thread *result);

/* execve() takes the tid of its process's leader some time before it reports that. If this is why an event of
 * the running thread has another tid, gives the thread that one. */
bool has_become_leader(const struct event_context *context, struct thread *running, int64_t tid);

/* The rest is from local_ids.c. */

/* A thread's ids as it sees them. Each is -1 if the event lacks it. */
struct local_ids {
    int64_t tid, pid, pid_namespace;
};

static ALWAYS_INLINE struct local_ids read_local_ids(const struct event_context *context)
{
    const struct class_fields *fields = context->fields;
    int64_t pid = read_id(context, &fields->parts[PART_LOCAL_PID]);
    int64_t pid_namespace = read_id(context, &fields->parts[PART_PID_NAMESPACE]);
    if (pid < 0 && fields->has_constant_pid)
        pid = context->stream->process.pid;
    if (pid_namespace <= 0)
        pid_namespace = fields->has_constant_namespace ? context->stream->process.pid_namespace : -1;
    return (struct local_ids){ read_id(context, &fields->parts[PART_LOCAL_TID]), pid, pid_namespace };
}

/* With no kernel to ask, equal tids are kept apart by their namespace, their process and their trace. A part
 * counts only if every class of the trace has it, as one thread would else get two keys. */
static ALWAYS_INLINE struct thread_key key_without_kernel(const struct event_context *context,
                                                          struct local_ids ids)
{
    unsigned shared = context->fields->model->shared_parts;
    uint64_t scope = context->stream->process_scope;
    if (shared & (1U << PART_LOCAL_PID | 1U << PART_PID))
        scope += (uint64_t)ids.pid + 1;
    if (shared & 1U << PART_PID_NAMESPACE)
        scope += ((uint64_t)ids.pid_namespace + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (struct thread_key){ context->fields->host, context->fields->host->has_switches ? 0 : scope,
                                ids.tid };
}

/* The key under which facts about a local id are kept. */
struct thread_key local_key(const struct event_context *context, struct local_ids ids);

/* Learns that a thread of the host has these ids in its own namespace. */
void learn_local_ids(const struct event_context *context, struct thread *thread, struct local_ids ids);

/* For a thread that has made no event yet: takes its process from perf's own records, if they tell it. */
void learn_recorded_process(const struct event_context *context, struct thread *thread);

/* The thread that an event means by its local ids, or NULL. `running` may be NULL. */
struct thread *translate_local_ids(const struct event_context *context, struct thread *running,
                                   struct local_ids ids);

#endif
