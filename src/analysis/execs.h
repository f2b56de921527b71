/* Finding where a process runs a new program, from the events of a tracer in user space. A new trace or a new
 * state dump alone does not show that, as a process may have several tracers and be recorded many times. */
#ifndef ANALYSIS_EXECS_H
#define ANALYSIS_EXECS_H

#include "system/checkpoint.h"

/* What the events of a class tell of their process's program. */
enum exec_sign {
    SIGN_NONE,
    SIGN_EXEC,       /* The kernel tells that it is a new one. */
    SIGN_EXEC_ID,    /* librunnel-rt gives each program a number, in the environment of its traces. */
    SIGN_STATE_DUMP, /* LTTng-UST makes every state dump of a session on one thread, which execve() kills. */
};

struct exec {
    struct process *process;
    int64_t time; /* Of the first event that shows the new program. */
};

/* Zeroed, it is ready. */
struct execs {
    const struct model_facts *last_model; /* Its exec id has been seen. */
    struct exec *stored;                  /* Those that a cut has kept, in order of time. */
    size_t stored_count, stored_taken;

    /* Private. */
    struct arena arena;
    struct array programs; /* By a process's index. */
    struct exec *found;
    size_t found_count, listed_threads;
};

enum exec_sign exec_sign_of(struct conventions *conventions, const struct event_class *cls,
                            runnel_error *err);

/* Whether an event of SIGN_EXEC_ID or SIGN_STATE_DUMP is of another program than the last such of its
 * process.
 */
bool execs_observe(struct execs *execs, enum exec_sign sign, const struct event_thread *own,
                   runnel_error *err);

/* For an exec that is known otherwise, so that it is not found a second time. `process` may be NULL. */
void execs_forget_program(struct execs *execs, const struct process *process);

/* Notes an exec for a cut, and visits the threads that the process may have had before it. */
void execs_add(struct execs *execs, const struct threads *threads, struct exec exec,
               void (*visit)(void *context, const struct thread *thread), void *context, runnel_error *err);

/* These save or load what is known of each process's program, and the execs that a cut of some threads may
 * not show. The context is a `struct execs`. */
void execs_describe_programs(struct section *section, void *context);
void execs_describe_found(struct section *section, void *context);

void execs_free(struct execs *execs);

#endif
