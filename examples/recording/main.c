/* Two threads work through jobs, and trace each one. Usage: jobs [COUNT [FOLDER]]
 *
 * Run it under `runnel record`, or give it a folder and it records by itself. */
#include "jobs.h"

#include <pthread.h>
#include <stdlib.h>

static uint32_t job_count = 10, next_job;

static uint32_t collatz_steps(uint64_t number)
{
    uint32_t steps = 0;
    for (; number > 1; steps++)
        number = number % 2 ? 3 * number + 1 : number / 2;
    return steps;
}

static void *work(void *unused)
{
    for (uint32_t id; (id = __atomic_add_fetch(&next_job, 1, __ATOMIC_RELAXED)) <= job_count;) {
        jobs_trace_job_begin(id, id % 2 ? "odd" : "even");
        uint32_t steps = collatz_steps(id);
        jobs_trace_job_end(id, steps);
    }
    return unused;
}

int main(int argc, char **argv)
{
    runnel_error err = { 0 };
    if (argc > 1)
        job_count = (uint32_t)strtoul(argv[1], NULL, 10);
    if (argc > 2) {
        const runnel_rt_opts opts = { .size = sizeof opts, .output = argv[2], .mode = RUNNEL_RT_BLOCK };
        runnel_rt_start(&opts, &err);
    }

    pthread_t other;
    if (pthread_create(&other, NULL, work, NULL) != 0)
        return EXIT_FAILURE;
    work(NULL);
    pthread_join(other, NULL);

    if (runnel_rt_stop(&err))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s: %s\n", *err.file ? err.file : "jobs", err.message);
    return EXIT_FAILURE;
}
