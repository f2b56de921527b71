/* A client waits for a server, which has to share its CPU with a backup. docs/scheduling.md finds that out.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { REQUESTS = 20, WORK_NS = 8000000 };

static int requests[2], replies[2];
static atomic_bool is_done;

static long long cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void work(void)
{
    for (long long end = cpu_time() + WORK_NS; cpu_time() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void *serve(void *unused)
{
    char byte;
    pthread_setname_np(pthread_self(), "server");
    while (read(requests[0], &byte, 1) == 1) {
        work();
        if (write(replies[1], &byte, 1) != 1)
            break;
    }
    return unused;
}

static void *back_up(void *unused)
{
    pthread_setname_np(pthread_self(), "backup");
    while (!is_done)
        work();
    return unused;
}

int main(void)
{
    pthread_t server, backup;
    cpu_set_t one_cpu;
    char byte = 0;
    CPU_ZERO(&one_cpu);
    CPU_SET((size_t)sched_getcpu(), &one_cpu);
    if (sched_setaffinity(0, sizeof one_cpu, &one_cpu) || pipe(requests) || pipe(replies) ||
        pthread_create(&server, NULL, serve, NULL) || pthread_create(&backup, NULL, back_up, NULL)) {
        perror("shop");
        return 1;
    }
    pthread_setname_np(pthread_self(), "client");
    for (int i = 0; i < REQUESTS; i++)
        if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1)
            return 1;
    is_done = 1;
    close(requests[1]);
    return pthread_join(server, NULL) || pthread_join(backup, NULL);
}
