#include "../command.h"

#include "output/reports/timings.h"

enum { USUAL_ROWS = 20 };

struct cpu_settings {
    size_t by_process;
    struct optional_count top;
    bool as_json;
};

static bool take_grouping(void *target, const char *text, runnel_error *err)
{
    return choose_word(text, (const char *const[]){ "thread", "process", NULL }, target, err);
}

#define AT(member) OPTION_TARGET(struct cpu_settings, member)

static const struct cli_option options[] = {
    { 0, "by", "thread|process", "what a row is; by default a thread", take_grouping, AT(by_process) },
    { 0, "top", "N", "show N rows, or all for 0; by default 20, and all in JSON", take_optional_count,
      AT(top) },
    { 0, "json", NULL, "write one JSON object, with times in nanoseconds", take_flag, AT(as_json) },
};

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct cpu_settings *settings = own;
    const struct timing_style style = {
        .is_json = settings->as_json,
        .most_rows = settings->top.is_given || settings->as_json ? settings->top.value : USUAL_ROWS,
        .line_width = output_line_width(call),
    };
    struct cpu_usage usage = { .is_by_process = settings->by_process, .counts_interrupts = true };
    struct buffer text = { 0 };
    struct query query;
    struct trace *trace = call_open_query(call, &query, err);
    struct pass *pass = pass_open(trace, &query, NULL, err);
    if (cpu_usage_begin(&usage, pass, err) && pass_run(pass, err))
        timings_add_cpu(&text, &usage, &style);
    output_write_whole(call, &text, err);
    buffer_free(&text);
    cpu_usage_free(&usage);
    pass_close(pass);
}

const struct command cpu_command = {
    .name = "cpu",
    .operands = "TRACE...",
    .summary = "show CPU time by thread or process",
    .details = "Adds up the time between the scheduler's switches, as LTTng, perf or Zephyr record them.\n"
               "The column \"cpu\" is a share of one processor.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct cpu_settings),
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
