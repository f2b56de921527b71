#include "../command.h"

#include "input/notice.h"
#include "record/record.h"
#include "rt/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* As a shell has them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NO_PROGRAM = 127, EXIT_BY_SIGNAL = 128 };

static bool take_mode(void *target, const char *text, runnel_error *err)
{
    return (*(uint32_t *)target = settings_parse_mode("the mode", text, err));
}

static bool take_size32(void *target, const char *text, runnel_error *err)
{
    return (*(uint32_t *)target = (uint32_t)settings_parse_size("the size", text, UINT32_MAX, err));
}

static bool take_size64(void *target, const char *text, runnel_error *err)
{
    return (*(uint64_t *)target = settings_parse_size("the size", text, UINT64_MAX, err));
}

static const struct cli_option options[] = {
    { 0, "mode", "discard|block|overwrite",
      "what a thread does when its ring is full: drop the new event (the default), wait, or drop the oldest",
      take_mode, offsetof(runnel_rt_opts, mode) },
    { 0, "ring-size", "SIZE", "of each thread's ring: a power of two, 1M by default", take_size32,
      offsetof(runnel_rt_opts, ring_bytes) },
    { 0, "packet-size", "SIZE", "the largest packet, and so the largest event: 64k by default, 8k over UDP",
      take_size32, offsetof(runnel_rt_opts, packet_bytes) },
    { 0, "rotate-size", "SIZE", "split each trace into chunks of at most this size", take_size64,
      offsetof(runnel_rt_opts, rotate_bytes) },
    { 0, "rings", "DIR", "where the ring files go, such as /dev/shm; by default inside the result", take_text,
      offsetof(runnel_rt_opts, rings) },
};

static void tell_totals(const struct record_outcome *outcome, uint32_t mode, bool has_failed)
{
    const struct collector_totals *totals = &outcome->totals;
    if (!totals->events && !totals->lost_events && !totals->rings_left && !has_failed)
        fputs("warning: nothing was recorded: no program used librunnel-rt, or none traced an event\n",
              stderr);
    if (totals->lost_events && mode != RUNNEL_RT_OVERWRITE)
        fprintf(stderr, "warning: %" PRIu64 " of %" PRIu64 " events were lost%s\n", totals->lost_events,
                totals->lost_events + totals->events,
                has_failed                ? ""
                : mode == RUNNEL_RT_BLOCK ? "; try a larger --packet-size"
                                          : "; try --mode=block, or a larger --ring-size or --packet-size");
    if (totals->rings_left)
        fprintf(stderr, "note: %" PRIu64 " ring file%s kept in %s: %s\n", totals->rings_left,
                totals->rings_left == 1 ? " is" : "s are", outcome->rings,
                has_failed ? "not everything could be collected" : "a child of the program is still running");
}

/* A shell treats a command that died of a signal differently from one that only has such a status. */
static int end_by_signal(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return EXIT_BY_SIGNAL + number;
}

static int status_of(const struct record_outcome *outcome)
{
    if (outcome->start_errno)
        return outcome->start_errno == ENOENT ? EXIT_NO_PROGRAM : EXIT_CANNOT_RUN;
    if (WIFSIGNALED(outcome->wait_status))
        return end_by_signal(WTERMSIG(outcome->wait_status));
    return WEXITSTATUS(outcome->wait_status);
}

static void run(struct call *call, void *settings, runnel_error *err)
{
    if (!call->output.path || !call->operands.count || call->before_dashes) {
        error_set(err, RUNNEL_USAGE, "expected \"runnel record -w DIR -- PROGRAM [ARGUMENT...]\"");
        return;
    }
    if (!word_list_add(&call->operands, NULL, err))
        return;
    struct record_request request = { *(runnel_rt_opts *)settings, call->output.force,
                                      (char *const *)call->operands.words };
    request.options.size = sizeof request.options;
    request.options.output = call->output.path;
    struct record_outcome outcome;
    runnel_error failure = { 0 };
    record_program(&request, &outcome, &failure);
    runnel_error_report(&failure, stderr);
    tell_totals(&outcome, request.options.mode, failed(&failure));
    call->status = status_of(&outcome);
    if (!call->status && failed(&failure))
        call->status = EXIT_NOT_DONE;
}

const struct command record_command = {
    .name = "record",
    .operands = "-w DIR -- PROGRAM [ARGUMENT...]",
    .summary = "run a program that uses librunnel-rt, and collect its trace",
    .details =
        "Runs a program whose tracer comes from \"runnel gen --runtime\", and collects its events and\n"
        "those of its children. DIR may also be udp://HOST:PORT. Signals are passed on to the program,\n"
        "and the exit status is the program's.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(runnel_rt_opts),
    .writes_result = true,
    .run = run,
};
