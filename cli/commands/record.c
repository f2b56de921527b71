#include "../command.h"

#include "input/notice.h"
#include "record/record.h"
#include "rt/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* The statuses that a shell gives when it cannot run a program. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NO_PROGRAM = 127, EXIT_BY_SIGNAL = 128 };

struct record_settings {
    runnel_rt_opts options;
    struct word_list events, exclude;
    bool traces_functions;
};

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
    { 0, "event", "GLOB", "record only the events whose names match; may be repeated", take_texts,
      OPTION_TARGET(struct record_settings, events) },
    { 0, "exclude", "GLOB", "do not record the events whose names match; may be repeated", take_texts,
      OPTION_TARGET(struct record_settings, exclude) },
    { 0, "log-level", "LEVEL",
      "record only what is at least as severe: error, warning, info and so on, or a number", take_text,
      OPTION_TARGET(struct record_settings, options.log_level) },
    { 0, "functions", NULL, "record each call in code that was built with -finstrument-functions", take_flag,
      OPTION_TARGET(struct record_settings, traces_functions) },
    { 0, "mode", "discard|block|overwrite",
      "what a thread does when its ring is full: drop the new event (the default), wait, or drop the oldest",
      take_mode, OPTION_TARGET(struct record_settings, options.mode) },
    { 0, "ring-size", "SIZE", "of each thread's ring: a power of two, 1M by default", take_size32,
      OPTION_TARGET(struct record_settings, options.ring_bytes) },
    { 0, "packet-size", "SIZE", "the largest packet, and so the largest event: 64k by default, 8k over UDP",
      take_size32, OPTION_TARGET(struct record_settings, options.packet_bytes) },
    { 0, "rotate-size", "SIZE", "split each trace into chunks of at most this size", take_size64,
      OPTION_TARGET(struct record_settings, options.rotate_bytes) },
    { 0, "max-size", "SIZE", "split into chunks, and drop the oldest to stay within this size", take_size64,
      OPTION_TARGET(struct record_settings, options.max_bytes) },
    { 0, "rings", "DIR", "where the ring files go, such as /dev/shm; by default inside the result", take_text,
      OPTION_TARGET(struct record_settings, options.rings) },
};

static const char *why_nothing_was_recorded(const struct record_request *request)
{
    const runnel_rt_opts *opts = &request->options;
    if (opts->events || opts->exclude || opts->log_level)
        return "the program traced none of the events that were chosen";
    return request->traces_functions
               ? "no program that was built with -finstrument-functions, and linked dynamically, ran"
               : "no program used librunnel-rt, or none traced an event";
}

static void tell_totals(const struct record_request *request, const struct record_outcome *outcome,
                        bool has_failed)
{
    const struct collector_totals *totals = &outcome->totals;
    const uint32_t mode = request->options.mode;
    if (outcome->has_detached)
        fputs(
            "warning: the program detached: it ended while processes that it started were still running, and "
            "collecting ended with it; run it in the foreground to record them\n",
            stderr);
    else if (!totals->events && !totals->lost_events && !totals->rings_left && !has_failed)
        fprintf(stderr, "warning: nothing was recorded: %s\n", why_nothing_was_recorded(request));
    if (totals->dropped_events)
        fprintf(stderr,
                "note: the oldest %" PRIu64 " of %" PRIu64 " events were dropped, to keep to --max-size\n",
                totals->dropped_events, totals->events);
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

/* NULL if there are none. */
static const char *join_patterns(const struct word_list *patterns, struct buffer *joined, runnel_error *err)
{
    for (size_t i = 0; i < patterns->count; i++)
        buffer_printf(joined, "%s%s", i ? "," : "", patterns->words[i]);
    const char *text = patterns->count ? buffer_text(joined) : NULL;
    return buffer_check(joined, err) ? text : NULL;
}

static int record(const struct record_request *request)
{
    struct record_outcome outcome;
    runnel_error failure = { 0 };
    record_program(request, &outcome, &failure);
    runnel_error_report(&failure, stderr);
    tell_totals(request, &outcome, failed(&failure));
    int status = status_of(&outcome);
    return !status && failed(&failure) ? EXIT_NOT_DONE : status;
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct record_settings *settings = own;
    if (!call->output.path || !call->operands.count || call->before_dashes) {
        error_set(err, RUNNEL_USAGE, "expected \"runnel record -w DIR -- PROGRAM [ARGUMENT...]\"");
        return;
    }
    if (!word_list_add(&call->operands, NULL, err))
        return;
    struct record_request request = { settings->options, call->output.force, settings->traces_functions,
                                      (char *const *)call->operands.words };
    struct buffer events = { 0 }, exclude = { 0 };
    request.options.size = sizeof request.options;
    request.options.output = call->output.path;
    request.options.events = join_patterns(&settings->events, &events, err);
    request.options.exclude = join_patterns(&settings->exclude, &exclude, err);
    if (!failed(err))
        call->status = record(&request);
    buffer_free(&events);
    buffer_free(&exclude);
}

const struct command record_command = {
    .name = "record",
    .operands = "-w DIR -- PROGRAM [ARGUMENT...]",
    .summary = "run a program that uses librunnel-rt, and collect its trace",
    .details =
        "Runs a program that uses <runnel_trace.h> or a tracer from \"runnel gen --runtime\", and collects\n"
        "its events and those of its children. DIR may also be udp://HOST:PORT. Signals are passed on to\n"
        "the program, and the exit status is the program's.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct record_settings),
    .writes_result = true,
    .run = run,
};
