#include "../trace_output.h"

#include "record/recover.h"

#include <inttypes.h>

static void print_fault(void *context, const runnel_notice *notice)
{
    struct call *call = context;
    call->status = runnel_error_report(&notice->report, stderr) ? EXIT_DAMAGED : 0;
}

static void run(struct call *call, void *settings, runnel_error *err)
{
    (void)settings;
    const struct result_request request = call_result_request(call);
    const struct notice_sink sink = { .handler = print_fault, .context = call };
    struct recover_totals totals;
    if (!request.path || !request.input_count) {
        error_set(err, RUNNEL_USAGE, "expected \"runnel recover RING... -w DIR\"");
        return;
    }
    struct job_hooks hooks;
    bool is_done = trace_job_begin(call, &hooks, err) && recover_rings(&request, &hooks, &sink, &totals, err);
    trace_job_end(call);
    if (!is_done)
        return;
    fprintf(stderr, "recovered %" PRIu64 " event%s from %" PRIu64 " ring file%s", totals.events,
            plural(totals.events), totals.rings, plural(totals.rings));
    if (totals.lost_events)
        fprintf(stderr, "; %" PRIu64 " %s overwritten or discarded", totals.lost_events,
                totals.lost_events == 1 ? "was" : "were");
    fputc('\n', stderr);
}

const struct command recover_command = {
    .name = "recover",
    .operands = "RING... -w DIR",
    .summary = "make a trace from the ring files of a dead or running program",
    .details =
        "Makes a trace from the ring files that a program with librunnel-rt left, or is still writing.\n"
        "RING is a ring file, a folder of them, or the folder of a recording that did not end well.",
    .writes_result = true,
    .run = run,
};
