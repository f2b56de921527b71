/* What the metadata and the vocabularies say of hosts and threads, before any event is read. */
#ifndef SYSTEM_CONVENTIONS_H
#define SYSTEM_CONVENTIONS_H

#include "system/names.h"
#include "system/span_rules.h"

struct host {
    const char *name;    /* NULL if the trace does not say. */
    const char *machine; /* As uname has it; NULL if the trace does not say. */
    int64_t index;
    bool is_linux;       /* A trace of its kernel is being read. */
    bool has_switches;   /* Some class tells which thread takes a CPU. */
    bool has_switch_out; /* Leaving a CPU is an event of its own. */
    bool has_host_ids;   /* Its kernel names threads, so local ids have to be translated. */
    bool has_forks;
    bool is_before_linux_4_14; /* A switch then reports a dead thread with another number. */
    bool is_before_linux_3_9;  /* The number of a parked thread then means a preempted one. */
    unsigned shared_parts;     /* Those that every class has, a bit for each. */
    unsigned told_parts;       /* Those that some event can tell. */
};

struct model_facts {
    const struct model *model;
    struct host *host;
    bool is_kernel;
    bool has_switches;
    unsigned shared_parts; /* Those that every class with a tid has. */
    unsigned traits;
    /* In order. If there are any, it has only the switches to and from these threads. */
    int64_t *followed_tids;
    size_t followed_count;
};

/* Where the events of a class hold a part of their thread. Both are NULL if they do not. */
struct part_source {
    const struct field_class *field;
    const struct env_entry *constant;
};

struct class_facts {
    const struct model_facts *model;
    struct part_source parts[PART_COUNT];
    const struct sched_rule *sched; /* NULL if it is no event of a scheduler. */
    /* Its events tell something of a thread that other events need, so they count even if not selected. */
    bool must_be_followed;
};

/* One thread at a time. */
struct conventions {
    struct span_matcher spans;
    struct host **hosts;
    size_t host_count;
    struct name_pool *names; /* If set, it keeps the names of hosts. */

    /* Private. */
    struct arena arena;
    struct map hosts_by_name, models;
    size_t lender_count; /* They are among `models`, but not in the catalog. */
    bool has_history;
};

/* `user_rules` may be NULL. Both must outlast the conventions. */
struct conventions conventions_of(const struct catalog *catalog, const struct vocabulary *user_rules);
void conventions_free(struct conventions *conventions);

/* These give NULL or false only with `err` set. `name` may be NULL. */
struct host *conventions_host(struct conventions *conventions, const char *name, runnel_error *err);
const struct model_facts *conventions_model(struct conventions *conventions, const struct model *model,
                                            runnel_error *err);
bool conventions_class(struct conventions *conventions, const struct event_class *cls,
                       struct class_facts *facts, runnel_error *err);

/* Whether some class tells which thread takes a CPU. */
bool conventions_have_switches(struct conventions *conventions, runnel_error *err);

/* Whether an event's thread may depend on earlier events, so that reading must start at the start. */
bool conventions_need_history(struct conventions *conventions, runnel_error *err);

/* Whether some event can tell that part: PART_TID, PART_PID, PART_CPU or PART_NAME. */
bool conventions_tell(struct conventions *conventions, enum thread_part part, runnel_error *err);

/* Whether class_plain_part() gives all that can be known of that part, for every class. */
bool conventions_part_is_plain(struct conventions *conventions, enum thread_part part, runnel_error *err);

bool conventions_name_is_idle(const struct conventions *conventions, const char *name);

/* The rest needs no conventions, and any thread may call it. */

/* False if the trace follows other threads, and so has only some of this one's switches. */
bool model_follows_thread(const struct model_facts *facts, int64_t tid);

/* A part from a context, perf's fields or the environment. A local id stands in for a missing one. */
struct part_source class_plain_part(const struct event_class *cls, enum thread_part part);

/* The part that `$ctx.NAME` asks for; PART_COUNT if it is none. */
enum thread_part thread_part_named(const char *name);

/* A member of one of the class's contexts, the packet's included, or NULL. */
const struct field_class *context_member(const struct event_class *cls, const char *name);

static inline bool part_is_known(struct part_source source)
{
    return source.field || source.constant;
}

#endif
