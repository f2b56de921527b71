#include "view/server/task.h"

#include "rt/timing.h"

#include <signal.h>
#include <unistd.h>

static _Thread_local struct view_task *current;

bool thread_start_masked(pthread_t *thread, void *(*run)(void *), void *context, runnel_error *err)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int status = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return status == 0 || fail(err, RUNNEL_IO, "cannot start a thread: %s", strerror(status));
}

static void *run_task(void *context)
{
    struct view_task *task = current = context;
    task->run(task->context, &task->error);
    task->has_ended = true;
    /* If the pipe is full, its reader has been woken already. */
    if (task->bell >= 0 && write(task->bell, "", 1) < 0)
        return NULL;
    return NULL;
}

bool task_start(struct view_task *task, int bell, runnel_error *err)
{
    task->bell = bell;
    task->has_thread = !failed(err) && thread_start_masked(&task->thread, run_task, task, err);
    return task->has_thread;
}

void task_wait(struct view_task *task)
{
    if (task->has_thread)
        pthread_join(task->thread, NULL);
    task->has_thread = false;
}

void task_free(struct view_task *task)
{
    task->is_cancelled = true;
    task_wait(task);
    arena_free(&task->arena);
}

struct view_task *task_current(void)
{
    return current;
}

bool task_pause(const struct view_task *task, runnel_error *err)
{
    if (task->is_cancelled)
        return fail(err, RUNNEL_STOPPED, "the request was cancelled");
    pause_for(10 * MILLISECOND);
    return true;
}

void task_warn(struct view_task *task, const char *message)
{
    for (size_t i = 0; i < task->warning_count; i++)
        if (strcmp(task->warnings[i], message) == 0)
            return;
    if (task->warning_count == MOST_TASK_WARNINGS)
        return;
    const char *copy = arena_strdup(&task->arena, message, &task->error);
    if (copy)
        task->warnings[task->warning_count++] = copy;
}
