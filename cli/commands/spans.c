#include "../command.h"

#include "../span_options.h"
#include "output/reports/timings.h"

enum { USUAL_ROWS = 20, USUAL_SLOWEST = 5 };

struct spans_settings {
    struct word_list rules, names;
    struct optional_count top, slowest;
    bool as_json;
};

#define AT(member) offsetof(struct spans_settings, member)

static const struct cli_option options[] = {
    SPAN_OPTION(AT(rules)),
    { 0, "name", "GLOB", "only spans whose name matches; one name alone gets a histogram", take_texts,
      AT(names) },
    { 0, "top", "N", "show N names, or all for 0; by default 20, and all in JSON", take_optional_count,
      AT(top) },
    { 0, "slowest", "N", "show the N slowest spans, and the N longest that are open; by default 5",
      take_optional_count, AT(slowest) },
    { 0, "json", NULL, "write one JSON object, with times in nanoseconds", take_flag, AT(as_json) },
};

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct spans_settings *settings = own;
    struct timing_style style = {
        .is_json = settings->as_json,
        .in_utc = call->input.in_utc,
        .most_rows = settings->top.is_given || settings->as_json ? settings->top.value : USUAL_ROWS,
        .line_width = output_line_width(call),
    };
    struct latency latency = {
        .patterns = settings->names.words,
        .pattern_count = settings->names.count,
        .most_slowest =
            settings->slowest.is_given ? (size_t)MIN(settings->slowest.value, SIZE_MAX) : USUAL_SLOWEST,
    };
    struct buffer text = { 0 };
    struct query query;
    call->input.span_rules = &settings->rules;
    struct trace *trace = call_open_query(call, &query, err);
    style.has_own_rules = query.rules.span_rules != NULL;
    struct pass *pass = pass_open(trace, &query, NULL, err);
    if (pass && latency_measure(&latency, pass, err))
        timings_add_spans(&text, &latency, &style);
    output_write_whole(call, &text, err);
    buffer_free(&text);
    latency_free(&latency);
    pass_close(pass);
}

const struct command spans_command = {
    .name = "spans",
    .operands = "TRACE...",
    .summary = "pair begin and end events, and show their latencies",
    .details = "Pairs system calls, interrupts, instrumented functions, ROS 2 callbacks, Zephyr's\n"
               "calls, and events that end in _entry/_exit, _enter/_exit, _begin/_end or _start/_end.\n"
               "A span counts if either of its events is selected.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct spans_settings),
    .reads_events = true,
    .writes_result = true,
    .takes_debug_info = true,
    .run = run,
};
