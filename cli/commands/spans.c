#include "../command.h"

#include "../progress.h"
#include "../span_options.h"
#include "output/reports/comparison.h"

enum { USUAL_ROWS = 20, USUAL_SLOWEST = 5 };

struct spans_settings {
    struct word_list rules, names;
    struct optional_count top, slowest;
    const char *field, *bytes_field, *other;
    bool as_json;
};

#define AT(member) OPTION_TARGET(struct spans_settings, member)

static const struct cli_option options[] = {
    SPAN_OPTION(AT(rules)),
    { 0, "name", "GLOB", "only spans whose name matches; one name alone gets a histogram", take_texts,
      AT(names) },
    { 0, "by", "FIELD", "a row for each name and each value of this field of the begin or the end", take_text,
      AT(field) },
    { 0, "bytes", "FIELD", "with --by, add up this field; by default, what system calls read and wrote",
      take_text, AT(bytes_field) },
    { 0, "against", "OTHER", "compare with this trace of an earlier run, the largest change first", take_text,
      AT(other) },
    { 0, "top", "N", "show N names, or all for 0; by default 20, and all in JSON", take_optional_count,
      AT(top) },
    { 0, "slowest", "N", "show the N slowest spans, and the N longest that are open; by default 5",
      take_optional_count, AT(slowest) },
    { 0, "json", NULL, "write one JSON object, with times in nanoseconds", take_flag, AT(as_json) },
};

#define NOT_FINISHED "--against compares finished traces, and cannot follow one that grows"

/* The spans of one run. */
struct measured {
    struct pass *pass;
    struct latency latency;
};

static struct measured prepare(const struct spans_settings *settings)
{
    const struct latency latency = {
        .patterns = settings->names.words,
        .pattern_count = settings->names.count,
        .most_slowest =
            settings->slowest.is_given ? (size_t)MIN(settings->slowest.value, SIZE_MAX) : USUAL_SLOWEST,
        .grouper = { .field = settings->field, .bytes_field = settings->bytes_field },
    };
    return (struct measured){ .latency = latency };
}

static bool measure(struct call *call, struct measured *measured, runnel_error *err)
{
    struct query query;
    struct trace *trace = call_open_query(call, &query, err);
    if (trace && measured->latency.is_baseline && trace_hub(trace))
        return fail(err, RUNNEL_USAGE, NOT_FINISHED);
    measured->pass = pass_open(trace, &query, NULL, err);
    return measured->pass && latency_measure(&measured->latency, measured->pass, err);
}

static void measured_free(struct measured *measured)
{
    latency_free(&measured->latency);
    pass_close(measured->pass);
}

static void add_comparison(struct call *call, const struct spans_settings *settings, struct buffer *text,
                           const struct timing_style *style, runnel_error *err)
{
    struct measured before = prepare(settings), after = prepare(settings);
    struct comparison comparison = { 0 };
    const struct word_list operands = call->operands;
    before.latency.is_baseline = true;
    after.latency.baseline = &before.latency;

    /* The other run is read with the same options. */
    call->other.path = settings->other;
    call->operands = (struct word_list){ .words = &call->other.path, .count = 1 };
    measure(call, &before, err);
    progress_stop();
    call->other.reader = call->reader;
    call->other.symbols = call->symbols;
    call->operands = operands;
    call->reader = NULL;
    call->symbols = NULL;

    if (measure(call, &after, err) && comparison_make(&comparison, &before.latency, &after.latency, err))
        comparison_add_report(text, &comparison, style);
    comparison_free(&comparison);
    measured_free(&after);
    measured_free(&before);
}

static void add_spans(struct call *call, const struct spans_settings *settings, struct buffer *text,
                      struct timing_style style, runnel_error *err)
{
    struct measured measured = prepare(settings);
    if (measure(call, &measured, err)) {
        style.has_own_rules = pass_query(measured.pass)->rules.span_rules != NULL;
        timings_add_spans(text, &measured.latency, &style);
    }
    measured_free(&measured);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct spans_settings *settings = own;
    const struct timing_style style = {
        .is_json = settings->as_json,
        .in_utc = call->input.in_utc,
        .most_rows = settings->top.is_given || settings->as_json ? settings->top.value : USUAL_ROWS,
        .line_width = output_line_width(call),
    };
    struct buffer text = { 0 };
    call->input.span_rules = &settings->rules;
    if (settings->bytes_field && !settings->field)
        error_set(err, RUNNEL_USAGE, "--bytes needs --by");
    else if (settings->other && call->input.live.follows)
        error_set(err, RUNNEL_USAGE, NOT_FINISHED);
    else if (settings->other)
        add_comparison(call, settings, &text, &style, err);
    else
        add_spans(call, settings, &text, style, err);
    output_write_whole(call, &text, err);
    buffer_free(&text);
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
