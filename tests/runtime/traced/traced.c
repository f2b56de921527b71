/* The program that the tests of recording run. Usage: traced SCENARIO [NUMBER [NUMBER [PATH]]]
 *
 * Each worker traces steps numbered from 0. All the fields of a step follow from its number, so that a torn
 * one shows. */
#include "app.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), _exit(99)))

enum { MOST_THREADS = 512, HANDLER = 1000 };

static uint32_t workers, steps, next_worker;
static const char *path;
static uint64_t *returned; /* For each worker, in a file: how many of its calls have returned. */
static bool must_stop;

static void step(uint32_t worker, uint64_t number)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    app_trace_step(worker, letters + number % sizeof letters, number, (uint8_t)(number % 8));
}

static void take_steps(uint32_t worker, uint64_t from, uint64_t to)
{
    for (uint64_t number = from; number < to; number++)
        step(worker, number);
}

static uint32_t new_worker(void)
{
    return __atomic_fetch_add(&next_worker, 1, __ATOMIC_RELAXED);
}

static void *work(void *barrier)
{
    take_steps(new_worker(), 0, steps);
    if (barrier)
        pthread_barrier_wait(barrier);
    return NULL;
}

static void *work_on(void *unused)
{
    uint32_t worker = new_worker();
    for (uint64_t number = 0; !__atomic_load_n(&must_stop, __ATOMIC_RELAXED); number++) {
        step(worker, number);
        if (returned)
            __atomic_store_n(&returned[worker], number + 1, __ATOMIC_RELEASE);
        if (steps && number % steps == 0)
            usleep(100);
    }
    return unused;
}

static void run_threads(uint32_t count, void *(*function)(void *), void *argument, void (*meanwhile)(void))
{
    pthread_t threads[MOST_THREADS];
    REQUIRE(count <= MOST_THREADS);
    for (uint32_t i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, function, argument) == 0);
    if (meanwhile)
        meanwhile();
    for (uint32_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* All the threads are alive at once. */
static void burst(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, workers);
    run_threads(workers, work, &barrier, NULL);
}

static void churn(void)
{
    for (uint32_t i = 0; i < workers; i += 4)
        run_threads(4, work, NULL, NULL);
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

/* Pauses after every `steps`, unless that is 0. */
static void forever(void)
{
    size_t size = workers * sizeof *returned;
    int descriptor = open(path, O_RDWR | O_CREAT, 0600);
    REQUIRE(ftruncate(descriptor, (off_t)size) == 0);
    returned = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    REQUIRE(returned != MAP_FAILED);
    run_threads(workers, work_on, NULL, say_ready);
}

/* Takes `steps` more for each line of its input. */
static void prompted(void)
{
    uint64_t number = 0;
    say_ready();
    for (int c; (c = getchar()) != EOF; number += c == '\n' ? steps : 0) {
        if (c == '\n') {
            take_steps(0, number, number + steps);
            say_ready();
        }
    }
}

/* The main thread takes its steps and falls quiet. After a line of input, another thread takes as many. */
static void falls_quiet(void)
{
    work(NULL);
    say_ready();
    getchar();
    run_threads(1, work, NULL, NULL);
    say_ready();
    getchar();
}

static void crash(void)
{
    burst();
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static volatile sig_atomic_t handled;

static void trace_in_handler(int number)
{
    (void)number;
    step(HANDLER, (uint64_t)handled++);
}

/* Traces until the handler has run `steps` times, and prints how many events each made. */
static void interrupted(void)
{
    const struct sigaction action = { .sa_handler = trace_in_handler };
    const struct itimerval often = { { 0, 50 }, { 0, 50 } };
    uint64_t number = 0;
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    for (errno = EDOM; handled < (sig_atomic_t)steps; number++)
        step(0, number);
    REQUIRE(errno == EDOM);
    signal(SIGALRM, SIG_IGN);
    printf("%llu %d\n", (unsigned long long)number, (int)handled);
}

/* The parent is worker 0. Its children end in turn by exit(), by _exit() and by SIGKILL. */
static void forks(void)
{
    for (uint32_t child = 1; child <= workers; child++) {
        take_steps(0, (uint64_t)(child - 1) * steps, (uint64_t)child * steps);
        if (fork() != 0)
            continue;
        take_steps(child, 0, steps);
        if (child % 3 == 0)
            raise(SIGKILL);
        (child % 3 == 1 ? exit : _exit)(0);
    }
    for (int status; wait(&status) > 0;)
        REQUIRE(status == 0 || WTERMSIG(status) == SIGKILL);
}

static void prompted_forks(void)
{
    say_ready();
    getchar();
    forks();
}

static volatile sig_atomic_t is_child;

static void fork_in_handler(int number)
{
    (void)number;
    handled++;
    is_child = fork() == 0;
}

/* Each child goes on with the event that its fork interrupted, and then takes steps as a new worker. */
static void interrupted_by_forks(void)
{
    const struct sigaction action = { .sa_handler = fork_in_handler, .sa_flags = SA_RESTART };
    const struct itimerval once = { .it_value = { 0, 100 } };
    uint64_t number = 0;
    step(0, number++);
    sigaction(SIGALRM, &action, NULL);
    for (sig_atomic_t before = 0; before < (sig_atomic_t)workers && !is_child; before++) {
        setitimer(ITIMER_REAL, &once, NULL);
        while (handled == before)
            step(0, number++);
    }
    if (is_child)
        take_steps((uint32_t)handled, 0, steps);
    for (int status; wait(&status) > 0;)
        REQUIRE(status == 0);
}

static pthread_key_t late_key;

static void trace_while_exiting(void *worker)
{
    step(*(uint32_t *)worker, steps);
    free(worker);
}

static void *work_to_the_last(void *unused)
{
    uint32_t *worker = malloc(sizeof *worker);
    REQUIRE(worker);
    *worker = new_worker();
    take_steps(*worker, 0, steps);
    pthread_setspecific(late_key, worker);
    return unused;
}

/* Each thread takes one more step in a destructor that runs after the runtime's. */
static void late(void)
{
    pthread_key_create(&late_key, trace_while_exiting);
    for (uint32_t i = 0; i < workers; i++)
        run_threads(1, work_to_the_last, NULL, NULL);
}

/* Two events that no packet holds, among small ones. */
static void huge(void)
{
    static char text[100000];
    memset(text, 'x', sizeof text - 1);
    step(0, 0);
    app_trace_step(0, text, 0, 0);
    step(0, 1);
    app_trace_step(0, text, 0, 0);
}

/* After its first event, the process is killed by any system call but these two. */
static void sealed(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0), /* Where there is no vDSO. */
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = { sizeof filter / sizeof *filter, filter };
    take_steps(0, 0, steps);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    take_steps(0, steps, 2 * (uint64_t)steps);
    syscall(SYS_exit_group, 0);
}

static void start_and_stop(void)
{
    char folder[4096];
    runnel_error err = { 0 };
    for (uint32_t round = 0; round < 12; round++) {
        snprintf(folder, sizeof folder, "%s/round-%u", path, round);
        const runnel_rt_opts opts = {
            .size = sizeof opts, .output = folder, .mode = round % 3 + 1, .ring_bytes = 8192
        };
        runnel_rt_start(&opts, &err);
        take_steps(HANDLER, 0, 10);
        usleep(2000);
        snprintf(folder, sizeof folder, "%s/snapshot-%u", path, round);
        runnel_rt_snapshot(folder, &err);
        REQUIRE(runnel_rt_stop(&err) && !app_is_recording());
    }
    __atomic_store_n(&must_stop, true, __ATOMIC_RELAXED);
}

/* Recordings begin and end while the workers trace. */
static void rounds(void)
{
    run_threads(workers, work_on, NULL, start_and_stop);
}

static void print_refusal(runnel_rt_opts opts)
{
    runnel_error err = { 0 };
    REQUIRE(!runnel_rt_start(&opts, &err));
    puts(err.message);
}

static void misuse(void)
{
    const size_t size = sizeof(runnel_rt_opts);
    runnel_error err = { 0 };
    uint32_t evaluated = 0;
    app_trace_step(evaluated++, "", 0, 0);
    REQUIRE(!evaluated && runnel_rt_stop(&err) && !runnel_rt_snapshot(path, &err));
    puts(err.message);
    print_refusal((runnel_rt_opts){ .output = path });
    print_refusal((runnel_rt_opts){ .size = size });
    print_refusal((runnel_rt_opts){ .size = size, .output = path, .mode = 4 });
    print_refusal((runnel_rt_opts){ .size = size, .output = "/dev/null/trace" });
    err.code = RUNNEL_OK;
    REQUIRE(runnel_rt_start(&(runnel_rt_opts){ .size = size, .output = path }, &err));
    print_refusal((runnel_rt_opts){ .size = size, .output = path });
    step(0, 0);
    REQUIRE(!runnel_rt_snapshot("/dev/null/snapshot", &err) && app_is_recording());
    REQUIRE(!runnel_rt_stop(&err) && !app_is_recording());
    puts(err.file);
    step(0, 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        { "burst", burst },
        { "churn", churn },
        { "forever", forever },
        { "prompted", prompted },
        { "falls-quiet", falls_quiet },
        { "crash", crash },
        { "forks", forks },
        { "prompted-forks", prompted_forks },
        { "interrupted", interrupted },
        { "late", late },
        { "handler-forks", interrupted_by_forks },
        { "huge", huge },
        { "sealed", sealed },
        { "rounds", rounds },
        { "misuse", misuse },
    };
    workers = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 1;
    steps = argc > 3 ? (uint32_t)strtoul(argv[3], NULL, 10) : 1;
    path = argc > 4 ? argv[4] : "";
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(argv[1], scenarios[i].name)) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
