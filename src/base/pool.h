/* Worker threads. The thread that waits for a task works too, so a pool of N has N - 1 threads of its own. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/error.h"

/* Embed it in the task's own data, and set `run`. `worker` is below pool_size(); 0 is the waiting thread. */
struct task {
    void (*run)(struct task *task, unsigned worker);
    struct task *next;
    bool is_pending;
};

struct pool;

enum { MOST_THREADS = 256 };

/* How many processors this process may use. */
unsigned pool_default_size(void);

/* Threads start with the first task. If the system refuses some, the rest do the work. */
struct pool *pool_new(unsigned size, runnel_error *err);
unsigned pool_size(const struct pool *pool);

/* Only one thread may submit and wait. Tasks start in the order submitted. */
void pool_submit(struct pool *pool, struct task *task);
bool pool_is_done(struct pool *pool, const struct task *task);
void pool_wait(struct pool *pool, const struct task *task);

/* Every task must have been waited for. */
void pool_free(struct pool *pool);

#endif
