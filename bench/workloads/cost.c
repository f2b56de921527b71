/* Threads trace in a loop, in the way that a definition chooses: by default, with a tracepoint of LTTng-UST.
 * Usage: cost THREADS EVENTS FILE. The file gets a thread's CPU nanoseconds for one turn of the loop and for
 * a clock reading. */
#if defined(WITH_RUNNEL)
#include "svc.h"
#define TRACE svc_trace_request_end
#elif defined(WITH_EVENT)
#include <runnel_trace.h>
#define TRACE(...) RUNNEL_EVENT("request_end", __VA_ARGS__)
#elif defined(WITH_SCOPE)
#include <runnel_trace.h>
#define TRACE(...)                                                                                           \
    do {                                                                                                     \
        RUNNEL_SCOPE("request", __VA_ARGS__);                                                                \
    } while (0)
#elif defined(WITH_LOG)
#include <runnel_trace.h>
#define TRACE(id, status, bytes, load) RUNNEL_LOG("sent %u bytes of %s: %d", bytes, "/index.html", status)
#elif defined(WITH_TRACEF)
#include <lttng/tracef.h>
#define TRACE(id, status, bytes, load)                                                                       \
    lttng_ust_tracef("sent %u bytes of %s: %d", bytes, "/index.html", status)
#elif defined(WITH_FUNCTION)
__attribute__((noinline)) static void handle_request(void)
{
    __asm__ volatile("");
}
#define TRACE(...) handle_request()
#else
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "service-tp.h"
#define TRACE(...) lttng_ust_tracepoint(svc, request_end, __VA_ARGS__)
#endif

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 16 };

struct cost {
    double event, clock;
};

static long events;
static pthread_barrier_t start;

static double cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *measure(void *result)
{
    struct timespec now;
    pthread_barrier_wait(&start);
    double before = cpu_nanoseconds();
    for (long i = 0; i < events; i++)
        TRACE((uint64_t)i, 200, (uint32_t)i, 0.5);
    double between = cpu_nanoseconds();
    for (long i = 0; i < events; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    *(struct cost *)result =
        (struct cost){ (between - before) / (double)events, (cpu_nanoseconds() - between) / (double)events };
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    struct cost costs[MOST_THREADS], mean = { 0, 0 };
    long count = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    events = strtol(argv[2], NULL, 10);
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, measure, &costs[i]);
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        mean.event += costs[i].event / (double)count;
        mean.clock += costs[i].clock / (double)count;
    }
    FILE *file = fopen(argv[3], "w");
    return !file || fprintf(file, "%f %f\n", mean.event, mean.clock) < 0 || fclose(file) != 0;
}
