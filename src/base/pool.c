#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { STACK_BYTES = 1 << 20 };

struct pool_worker {
    struct pool *pool;
    pthread_t thread;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_finished;
    struct task *first, *last;
    unsigned size, running;
    bool is_started, is_closing;
    struct pool_worker workers[];
};

unsigned pool_default_size(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return count > 0 ? (unsigned)count : 1;
}

struct pool *pool_new(unsigned size, runnel_error *err)
{
    size = MAX(1U, MIN(size, (unsigned)MOST_THREADS));
    struct pool *pool = calloc(1, sizeof *pool + size * sizeof *pool->workers);
    if (!pool) {
        fail_memory(err);
        return NULL;
    }
    pool->size = size;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->has_finished, NULL);
    return pool;
}

unsigned pool_size(const struct pool *pool)
{
    return pool->size;
}

/* The caller holds the lock. It is released while the task runs, and held again on return. */
static void run_first(struct pool *pool, unsigned worker)
{
    struct task *task = pool->first;
    pool->first = task->next;
    pthread_mutex_unlock(&pool->lock);
    task->run(task, worker);
    pthread_mutex_lock(&pool->lock);
    task->is_pending = false;
    pthread_cond_signal(&pool->has_finished);
}

static void *work(void *argument)
{
    struct pool_worker *self = argument;
    struct pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_closing) {
        if (pool->first)
            run_first(pool, (unsigned)(self - pool->workers) + 1);
        else
            pthread_cond_wait(&pool->has_work, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void start_threads(struct pool *pool)
{
    pthread_attr_t attributes;
    pool->is_started = true;
    if (pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (; pool->running < pool->size - 1; pool->running++) {
        struct pool_worker *worker = &pool->workers[pool->running];
        worker->pool = pool;
        if (pthread_create(&worker->thread, &attributes, work, worker) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
}

void pool_submit(struct pool *pool, struct task *task)
{
    if (!pool->is_started)
        start_threads(pool);
    pthread_mutex_lock(&pool->lock);
    task->next = NULL;
    task->is_pending = true;
    *(pool->first ? &pool->last->next : &pool->first) = task;
    pool->last = task;
    pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
}

bool pool_is_done(struct pool *pool, const struct task *task)
{
    pthread_mutex_lock(&pool->lock);
    bool is_done = !task->is_pending;
    pthread_mutex_unlock(&pool->lock);
    return is_done;
}

void pool_wait(struct pool *pool, const struct task *task)
{
    pthread_mutex_lock(&pool->lock);
    while (task->is_pending) {
        if (pool->first)
            run_first(pool, 0);
        else
            pthread_cond_wait(&pool->has_finished, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->running; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->has_work);
    pthread_cond_destroy(&pool->has_finished);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
