#include "../command.h"

#include "output/reports/scheduling.h"

enum { USUAL_ROWS = 20, USUAL_WORST = 5 };

struct sched_settings {
    struct optional_count top, worst;
    bool as_json;
};

#define AT(member) OPTION_TARGET(struct sched_settings, member)

static const struct cli_option options[] = {
    { 0, "top", "N", "show N threads, or all for 0; by default 20, and all in JSON", take_optional_count,
      AT(top) },
    { 0, "worst", "N", "show the N longest waits after a wake-up; by default 5", take_optional_count,
      AT(worst) },
    { 0, "json", NULL, "write one JSON object, with times in nanoseconds", take_flag, AT(as_json) },
};

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct sched_settings *settings = own;
    const struct timing_style style = {
        .is_json = settings->as_json,
        .in_utc = call->input.in_utc,
        .most_rows = settings->top.is_given || settings->as_json ? settings->top.value : USUAL_ROWS,
        .line_width = output_line_width(call),
    };
    struct sched_summary summary = {
        .most_waits = settings->worst.is_given ? (size_t)MIN(settings->worst.value, SIZE_MAX) : USUAL_WORST,
    };
    struct buffer text = { 0 };
    struct query query;
    struct trace *trace = call_open_query(call, &query, err);
    struct pass *pass = pass_open(trace, &query, NULL, err);
    if (sched_summarize(&summary, pass, err))
        scheduling_add_states(&text, &summary, &style);
    output_write_whole(call, &text, err);
    buffer_free(&text);
    sched_summary_free(&summary);
    pass_close(pass);
}

const struct command sched_command = {
    .name = "sched",
    .operands = "TRACE...",
    .summary = "show each thread's time by state, and its wake-up latencies",
    .details = "A thread is running, runnable (woken, and waiting for a CPU), preempted, sleeping, or\n"
               "blocked in an uninterruptible wait. p50, p99 and max are of its times as runnable.\n"
               "The table thread_states has every interval.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct sched_settings),
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
