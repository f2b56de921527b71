/* What a tracer calls things: the fields that name an event's thread, its scheduler's events, and the events
 * that begin and end spans. Each file of tracers/ is one vocabulary, and a user's rules are another. */
#ifndef SYSTEM_VOCABULARY_H
#define SYSTEM_VOCABULARY_H

#include "base/error.h"

/* A local id is the one that a thread sees. In a container it differs from the host's. */
enum thread_part {
    PART_TID,
    PART_PID,
    PART_CPU,
    PART_NAME,
    PART_LOCAL_TID,
    PART_LOCAL_PID,
    PART_PID_NAMESPACE,
    PART_COUNT,
};

enum field_place {
    IN_CONTEXT, /* Any of the event's contexts, the packet's included. */
    IN_PAYLOAD,
    IN_PAYLOAD_OF_RUNNING, /* Only where the event is about the running thread: a begin, an end or a switch.
                            */
    IN_ENVIRONMENT,
};

struct thread_field {
    enum thread_part part;
    enum field_place place;
    const char *name;
};

/* The subject is the thread that the event's field `tid` names. */
enum sched_kind {
    SCHED_NONE,
    SCHED_SWITCH,     /* The subject takes the CPU from the previous thread. */
    SCHED_SWITCH_IN,  /* The subject takes the CPU. */
    SCHED_SWITCH_OUT, /* The previous thread leaves the CPU. */
    SCHED_WAKE,       /* The subject becomes ready to run. */
    SCHED_MIGRATE,    /* The subject, which is not running, moves to another CPU. */
    SCHED_FORK,       /* The subject is a new thread. */
    SCHED_EXEC,       /* The subject runs a new program. It may have had the previous thread's id. */
    SCHED_EXIT,       /* The subject begins to exit, and may still run for a moment. */
    SCHED_FREE,       /* The subject has exited, and is gone. */
    SCHED_DESCRIBE,   /* The event only tells the subject's name or ids. */
};

static inline bool sched_kind_is_switch(enum sched_kind kind)
{
    return kind == SCHED_SWITCH || kind == SCHED_SWITCH_IN || kind == SCHED_SWITCH_OUT;
}

/* These say nothing of who runs or exists, and are followed only for thread states. */
static inline bool sched_kind_is_queuing(enum sched_kind kind)
{
    return kind == SCHED_WAKE || kind == SCHED_MIGRATE;
}

/* What a trace's other events may say about how to take one of them. */
enum trace_trait {
    TRAIT_FOLLOWS_TASKS = 1 << 0, /* It tells when some threads take a CPU, and nothing of other threads. */
    TRAIT_HAS_SCHED_SWITCH = 1 << 1, /* So perf's switch records tell again what that tracepoint has told. */
    TRAIT_HAS_ALL_TASKS = 1 << 2,    /* The recorder says that it chose no threads. */
};

struct model;

/* From tracers/perf_traits.c. */
unsigned perf_trace_traits(const struct model *model);

/* An event of a scheduler, with the names of its fields. It needs `tid`, or for a switch out `prev_tid`. The
 * others may be NULL, or missing from the event. */
struct sched_rule {
    const char *event;
    enum sched_kind kind;
    bool has_only_local_ids; /* `tid` and `pid` are as the recording program sees them. */
    bool is_exit;            /* A switch out that is the thread's last. */
    bool is_second_record;   /* Of a switch, so it counts only where the first is missing. */
    const char *tid, *pid, *name;
    const char *prev_tid, *prev_pid, *prev_name, *prev_state;
    const char *local_tid, *pid_namespace;
    const char *is_exec; /* A field of a description, which says that execve() gave the new name. */
    /* The values of `prev_state` that mean each, a bit for each value. Other values mean a sleep. With no bit
     * in either, the values are Linux's. */
    uint64_t preempted_states, blocked_states;
    /* The row fits only a trace that has all the first traits, and none of the second. */
    unsigned needs, unless;
};

/* Who a begin and its end have in common. */
enum span_owner {
    OWNED_BY_THREAD,
    OWNED_BY_CPU,
    OWNED_BY_KEY,      /* Any thread. An end prefers a begin of its own process. */
    OWNED_BY_HOST_KEY, /* Any thread of one host. */
};

static inline bool span_owner_is_key(enum span_owner owner)
{
    return owner == OWNED_BY_KEY || owner == OWNED_BY_HOST_KEY;
}

/* How the spans of one rule and one owner relate. */
enum span_order {
    SPANS_OVERLAP,
    SPANS_NEST,   /* Closing a span discards the spans that were opened inside it and are still open. */
    SPANS_FOLLOW, /* Only one is open at a time, so a begin discards the one before. */
};

/* What the begin's field `label` adds to the name. */
enum span_naming {
    NAME_PLAIN,
    NAME_TEXT,
    NAME_NUMBER,
    NAME_VALUE, /* Its text, its enumeration's label, or else its number. */
    NAME_SYSCALL,
    NAME_SOFTIRQ,
    NAME_FUNCTION,
    NAME_CALL, /* The function that begins at that address, or else the number. */
    NAME_CALLBACK,
};

enum { MOST_SPAN_KEYS = 4 };

struct span_rule {
    /* In a tracer's vocabulary, one `*` stands for the same text in both, which is added to the name. In a
     * user's, they are patterns of the shell. */
    const char *begin, *end;
    const char *name;
    enum span_owner owner;
    enum span_order order;
    const char *keys[MOST_SPAN_KEYS];     /* Fields that must be equal. A thread or a CPU has at most one. */
    const char *end_keys[MOST_SPAN_KEYS]; /* Those of the end, if it has other names for them. */
    const char *where;                    /* A filter that the begin must pass, or NULL. */
    const char *label;
    enum span_naming naming;
    bool needs_key; /* The rule is not for events of these names that lack its first key. */
    bool is_syscall;
    bool may_have_twin; /* The same call may be recorded by another such rule too. */
    bool end_has_where; /* An end that fails the filter is left out too, and not counted as unmatched. */
};

/* An event that gives the spans of one address in its process a name. */
struct span_name_rule {
    const char *event;
    enum span_naming naming;
    const char *address, *name;
};

enum load_kind {
    LOAD_FILE,        /* A whole file is at `base`. If one is there already, the event repeats that. */
    LOAD_FILE_IN_USE, /* The same, from a tracer that tells of no unloading: another file there has gone. */
    LOAD_MAPPING,     /* A part of a file is at `base`, over whatever was there. */
    LOAD_BUILD_ID,    /* Of the file at `base`. */
    LOAD_UNLOAD,      /* The file at `base` has gone. */
    LOAD_RESET,       /* Every file has gone, or will be told again. */
    LOAD_FORK,        /* The process is a copy of its parent. */
};

/* An event that tells where a process has its code, with the names of its fields. Any may be NULL, or missing
 * from the event. With no `pid` it is about the event's own process. */
struct load_rule {
    const char *event;
    enum load_kind kind;
    const char *base, *size, *offset, *path;
    const char *build_id; /* Bytes, or hexadecimal text. */
    const char *is_pic;   /* Whether the file is position-independent, as it is by default. */
    const char *pid, *parent_pid;
    const char *condition; /* If set, the event counts only where this field is not 0. */
};

/* The arrays of addresses that hold an event's call chain, the innermost first. Any may be NULL. */
struct chain_rule {
    enum field_place place;
    const char *kernel, *user;
    const char *marked; /* Both in one, with perf's marks between them. */
    const char *ip;     /* In the payload. It stands in for an empty chain. */
};

/* Events that give the value of a counter, which is named after them. */
struct counter_rule {
    const char *event; /* A pattern. */
    const char *value;
    const char *by;   /* If set, there is a counter for each value of this field. */
    const char *name; /* May be NULL. */
};

/* Each list may be NULL, and ends with a zeroed row. The first row that fits counts. */
struct vocabulary {
    const struct thread_field *thread_fields;
    const struct sched_rule *sched_rules;
    const struct span_rule *span_rules;
    const struct span_name_rule *span_name_rules;
    const struct counter_rule *counter_rules;
    const struct load_rule *load_rules;
    const struct chain_rule *chain_rule; /* Just one. */
    /* A thread makes this event as it gets a CPU, even where the switch itself is not recorded. */
    const char *return_event;
    const char *const *idle_names; /* Patterns. Linux's idle threads are known by their tid, 0. */
    bool is_of_linux;              /* Its scheduler is. */
};

/* In the order in which they are tried, and ending in NULL. */
extern const struct vocabulary *const tracer_vocabularies[];

#endif
