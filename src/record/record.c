#include "record/record.h"

#include "record/preload.h"
#include "result/result.h"
#include "rt/address.h"
#include "rt/settings.h"
#include "rt/system.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The signals of job control are not caught, so that both processes are suspended and resumed together. */
static void find_watched_signals(sigset_t *set)
{
    static const int usual[] = {
        SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT
    };
    sigemptyset(set);
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        sigaddset(set, usual[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(set, number);
}

static int spawn(char *const *command, const sigset_t *mask, pid_t *child)
{
    posix_spawnattr_t attributes;
    int status = posix_spawnattr_init(&attributes);
    if (status)
        return status;
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    status = posix_spawnp(child, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    return status;
}

/* A terminal sends the signals of its keys to the whole process group, so passing them on would deliver them
 * twice. Only a hang-up may reach this process alone. */
static bool must_pass_on(const siginfo_t *info, pid_t child)
{
    if (info->si_signo == SIGCHLD || (info->si_code <= 0 && info->si_pid == child))
        return false;
    bool is_from_key = info->si_code == SI_KERNEL && (info->si_signo == SIGINT || info->si_signo == SIGQUIT);
    return !is_from_key || getpgid(child) != getpgrp();
}

/* Also reaps the orphans that this process has adopted. */
static bool has_ended(pid_t child, int *status)
{
    pid_t ended;
    do
        ended = waitpid(-1, status, WNOHANG);
    while (ended > 0 && ended != child);
    return ended == child;
}

static bool has_running_child(void)
{
    pid_t ended;
    do
        ended = waitpid(-1, NULL, WNOHANG);
    while (ended > 0);
    return ended == 0;
}

static int attend(struct collector *collector, const sigset_t *watched, pid_t child)
{
    for (;;) {
        const struct timespec pause = timespec_of(collector_poll(collector));
        siginfo_t info;
        int status;
        if (sigtimedwait(watched, &info, &pause) < 0)
            continue;
        if (must_pass_on(&info, child))
            kill(child, info.si_signo);
        else if (has_ended(child, &status))
            return status;
    }
}

static void run(char *const *command, struct collector *collector, struct record_outcome *outcome,
                runnel_error *err)
{
    sigset_t watched, before;
    find_watched_signals(&watched);
    sigprocmask(SIG_BLOCK, &watched, &before);
    signal(SIGCHLD, SIG_DFL); /* With SIGCHLD ignored, the child's status could not be collected. */
    /* What the program leaves running then becomes a child of this process, and so can be seen. */
    const bool sees_orphans = !has_running_child() && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    pid_t child;
    errno = outcome->start_errno = spawn(command, &before, &child);
    if (!outcome->start_errno || fail_errno(err, "run", command[0]))
        outcome->wait_status = attend(collector, &watched, child);
    outcome->has_detached = sees_orphans && has_running_child();
}

static void collect(const struct record_request *request, const runnel_rt_opts *settings,
                    struct record_outcome *outcome, runnel_error *err)
{
    struct collector *collector = collector_open(settings, err);
    if (!collector)
        return;
    snprintf(outcome->rings, sizeof outcome->rings, "%s", collector_rings(collector));
    if (settings_export(settings, collector_rings(collector), err))
        run(request->command, collector, outcome, err);
    collector_close(collector, &outcome->totals, err);
}

bool record_program(const struct record_request *request, struct record_outcome *outcome, runnel_error *err)
{
    *outcome = (struct record_outcome){ 0 };
    runnel_rt_opts settings;
    if (!settings_complete(&request->options, &settings, err) ||
        (request->traces_functions && !preload_function_hooks(err)))
        return false;
    const struct result_request folder = { .path = settings.output, .force = request->force };
    struct result result = { 0 };
    if (address_is_udp(settings.output) || result_begin_recording(&result, &folder, err))
        collect(request, &settings, outcome, err);
    return result_end(&result, err);
}
