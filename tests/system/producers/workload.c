/* A program whose schedule and call stacks are known by construction. All its threads share one CPU.
 *
 * workload chain N    N rounds of the following, then one write and fsync of 64 KiB:
 *                       w-first   sleeps 2 ms, runs 1 ms, wakes w-second through a pipe
 *                       w-second  runs 2 ms, wakes w-third through a futex
 *                       w-third   wakes w-hog, runs 5 ms, wakes w-first through a pipe
 *                       w-hog     runs 5 ms. It takes the CPU from w-third, but nobody waits for it
 * workload stacks N   N times, in leaf(): 50% under half(), 30% under outer() and inner(), 20% under three of
 * recurse() workload flood N    N round trips between w-ping and w-pong
 *
 * "Runs" is CPU time, so it holds on a busy machine. Standard output is the truth as trace-event JSON on
 * CLOCK_MONOTONIC: a slice for each step, and a "totals" event with the kernel's own accounts of each thread.
 * If $MARKER names a trace_marker file, the steps also go there in systrace's notation. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static void
#define MUST(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))

static int rounds, marker = -1, to_first[2], to_second[2], to_hog[2];
static atomic_int to_third;

static long long now(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

FRAME leaf(long turns)
{
    for (volatile long i = 0; i < turns; i++) {
    }
}

FRAME half(void)
{
    leaf(5000000);
}
FRAME inner(void)
{
    leaf(3000000);
}
FRAME outer(void)
{
    inner();
}
FRAME recurse(int depth)
{
    depth > 1 ? recurse(depth - 1) : leaf(2000000);
}

static void run(int ms)
{
    for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000LL; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        leaf(100000);
}

static void nap(int ms)
{
    nanosleep(&(struct timespec){ .tv_nsec = ms * 1000000L }, NULL);
}
static void give(int pipe[2])
{
    MUST(write(pipe[1], "x", 1) == 1);
}
static void take(int pipe[2])
{
    MUST(read(pipe[0], &(char){ 0 }, 1) == 1);
}

static void step(const char *name, void (*work)(int), int ms)
{
    if (marker >= 0)
        dprintf(marker, "B|%d|%s\n", getpid(), name);
    long long begin = now(CLOCK_MONOTONIC);
    work(ms);
    long long length = now(CLOCK_MONOTONIC) - begin;
    if (marker >= 0)
        dprintf(marker, "E|%d\n", getpid());
    printf(",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%lld.%03lld,\"dur\":%lld.%03lld,"
           "\"args\":{\"ms\":%d}}",
           name, getpid(), gettid(), begin / 1000, begin % 1000, length / 1000, length % 1000, ms);
}

static void first(int round)
{
    (void)round;
    step("sleep", nap, 2);
    step("run", run, 1);
    give(to_second);
    take(to_first);
}

static void second(int round)
{
    take(to_second);
    step("run", run, 2);
    to_third = round + 1;
    syscall(SYS_futex, &to_third, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void third(int round)
{
    while (to_third == round)
        syscall(SYS_futex, &to_third, FUTEX_WAIT_PRIVATE, round, NULL, NULL, 0);
    give(to_hog);
    step("run", run, 5);
    give(to_first);
}

static void hog(int round)
{
    (void)round, take(to_hog), step("run", run, 5);
}
static void ping(int round)
{
    (void)round, give(to_second), take(to_first);
}
static void pong(int round)
{
    (void)round, take(to_second), give(to_first);
}
static void stacks(int round)
{
    (void)round, half(), outer(), recurse(3);
}

static struct thread {
    const char *mode, *name;
    void (*round)(int);
    pthread_t id;
} threads[] = {
    { "chain", "w-hog", hog, 0 },        { "chain", "w-third", third, 0 }, { "chain", "w-second", second, 0 },
    { "chain", "w-first", first, 0 },    { "flood", "w-pong", pong, 0 },   { "flood", "w-ping", ping, 0 },
    { "stacks", "w-stacks", stacks, 0 }, { NULL, NULL, NULL, 0 },
};

static void *start(void *arg)
{
    const struct thread *self = arg;
    pthread_setname_np(pthread_self(), self->name);
    printf(",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"%s\"}}",
           getpid(), gettid(), self->name);
    for (int round = 0; round < rounds; round++)
        self->round(round);

    long long waited = -1; /* runnable but not running; unknown without CONFIG_SCHED_INFO */
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (file != NULL) {
        char line[128];
        MUST(fgets(line, sizeof line, file) != NULL && fclose(file) == 0);
        waited = strtoll(line + strcspn(line, " "), NULL, 10);
    }
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    printf(
        ",\n{\"ph\":\"i\",\"name\":\"totals\",\"pid\":%d,\"tid\":%d,\"ts\":%lld,\"args\":{\"thread\":\"%s\","
        "\"cpu_ns\":%lld,\"runnable_ns\":%lld,\"blocked\":%ld,\"preempted\":%ld}}",
        getpid(), gettid(), now(CLOCK_MONOTONIC) / 1000, self->name, now(CLOCK_THREAD_CPUTIME_ID), waited,
        usage.ru_nvcsw, usage.ru_nivcsw);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return fputs("usage: workload chain|stacks|flood N\n", stderr), 2;
    rounds = (int)strtol(argv[2], NULL, 10);
    const char *marker_path = getenv("MARKER");
    if (marker_path != NULL)
        MUST((marker = open(marker_path, O_WRONLY)) >= 0);
    MUST(pipe(to_first) == 0 && pipe(to_second) == 0 && pipe(to_hog) == 0);
    cpu_set_t one = { 0 };
    CPU_SET(sched_getcpu(), &one);
    MUST(sched_setaffinity(0, sizeof one, &one) == 0);

    static char buffer[1 << 24]; /* so that no thread stops to write */
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    printf("{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":"
           "\"workload\"}}",
           getpid());
    for (struct thread *t = threads; t->mode != NULL; t++)
        if (strcmp(t->mode, argv[1]) == 0)
            MUST(pthread_create(&t->id, NULL, start, t) == 0);
    for (struct thread *t = threads; t->mode != NULL; t++)
        if (strcmp(t->mode, argv[1]) == 0)
            pthread_join(t->id, NULL);
    if (strcmp(argv[1], "chain") == 0) {
        static const char block[1 << 16];
        int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
        MUST(fd >= 0 && write(fd, block, sizeof block) == sizeof block && fsync(fd) == 0);
    }
    puts("\n]}");
    return 0;
}
