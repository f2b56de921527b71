/* A task is a request or a job, which runs on a thread of its own so that a slow one holds up no other. */
#ifndef VIEW_SERVER_TASK_H
#define VIEW_SERVER_TASK_H

#include "base/arena.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_TASK_WARNINGS = 8 };

/* Fill in the first two members, and zero the rest. It must not move until it is freed. */
struct view_task {
    void (*run)(void *context, runnel_error *err);
    void *context;
    atomic_bool is_cancelled, has_ended;

    /* These are the task's own until it has ended. */
    struct arena arena;
    runnel_error error;
    const char *warnings[MOST_TASK_WARNINGS];
    size_t warning_count;

    /* Private. */
    pthread_t thread;
    bool has_thread;
    int bell;
};

/* When the task has ended, a byte is written to the descriptor `bell`, unless that is -1. */
bool task_start(struct view_task *task, int bell, runnel_error *err);

void task_wait(struct view_task *task);

/* Cancels it, waits for its end, and frees what it holds. It need not have been started. */
void task_free(struct view_task *task);

/* The task that this thread runs, or NULL. A trace has one handler of each kind for all its cursors, so this
 * is how a handler learns whose reading it was called for. */
struct view_task *task_current(void);

/* Sleeps for a moment, for a task that polls. Fails with RUNNEL_STOPPED once it is cancelled. */
bool task_pause(const struct view_task *task, runnel_error *err);

/* Keeps the first few warnings that differ. */
void task_warn(struct view_task *task, const char *message);

/* Starts a thread that takes no signals, which leaves them to the command's own thread. */
bool thread_start_masked(pthread_t *thread, void *(*run)(void *), void *context, runnel_error *err);

#endif
