/* What tracers call the fields that name an event's thread, and the events of their schedulers. */
#ifndef READER_CONVENTIONS_H
#define READER_CONVENTIONS_H

#include "input/discover.h"

enum thread_part { PART_TID, PART_PID, PART_CPU, PART_NAME, PART_COUNT };

/* The part that `$ctx.NAME` asks for; PART_COUNT if it is none. */
enum thread_part thread_part_named(const char *name);

/* A member of one of the class's contexts, the packet's included, or NULL. */
const struct field_class *context_member(const struct event_class *cls, const char *name);

/* Where the events of a class hold a part; NULL if they do not. */
const struct field_class *thread_part_field(const struct event_class *cls, enum thread_part part);

/* What the trace of one process says of all its events; NULL if it says nothing. */
const struct env_entry *thread_part_constant(const struct model *model, enum thread_part part);

enum news {
    NEWS_SWITCH,  /* The subject takes the processor from the former thread. */
    NEWS_RUNNING, /* The subject is on the processor. */
    NEWS_EXEC,    /* The same, with the name of a program's path. */
    NEWS_BIRTH,   /* Its tid now means a new thread. */
    NEWS_FACTS,
};

/* An event that tells of a thread, with the names of its fields. Those after `tid` may be NULL or missing. */
struct scheduler_event {
    const char *event;
    enum news news;
    const char *tid, *pid, *name, *former_tid, *former_name;
};

const struct scheduler_event *scheduler_event_of(const struct event_class *cls);

/* Whether some class tells which thread takes a processor. */
bool catalog_has_scheduler(const struct catalog *catalog);

/* The machine that it was recorded on; "" if it does not say. */
const char *model_host(const struct model *model);

static inline bool model_is_of_kernel(const struct model *model)
{
    const char *domain = model_env_text(model, "domain");
    return domain && strcmp(domain, "kernel") == 0;
}

#endif
