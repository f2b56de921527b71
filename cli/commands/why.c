#include "../command.h"

#include "../span_options.h"
#include "output/reports/scheduling.h"

#include <inttypes.h>

enum { USUAL_ROWS = 10 };

struct why_settings {
    struct word_list rules, names;
    struct optional_count top;
    bool as_json;
};

#define AT(member) OPTION_TARGET(struct why_settings, member)

static const struct cli_option options[] = {
    { 0, "name", "GLOB", "explain the slowest span whose name matches", take_texts, AT(names) },
    SPAN_OPTION(AT(rules)),
    { 0, "top", "N", "show N lines, or all for 0; by default 10", take_optional_count, AT(top) },
    { 0, "json", NULL, "write one JSON object with every step, and times in nanoseconds", take_flag,
      AT(as_json) },
};

struct explaining {
    struct critical_path path;
    struct path_summary summary;
    struct buffer text, span;
    struct json_writer json;
    struct output output;
};

static void add_step(void *context, const struct critical_step *step, runnel_error *err)
{
    struct explaining *explaining = context;
    path_summary_add_step(&explaining->summary, step, err);
    if (!explaining->json.out)
        return;
    scheduling_add_step_json(&explaining->json, step);
    sink_offer(&explaining->output.sink, &explaining->text, err);
}

static void add_holder(void *context, const struct critical_step *step, const struct thread *holder,
                       uint64_t time, runnel_error *err)
{
    path_summary_add_holder(&((struct explaining *)context)->summary, step, holder, time, err);
}

static void narrow_to_span(struct explaining *explaining, const struct latency *latency, struct query *query,
                           runnel_error *err)
{
    const struct longest_spans *spans = latency->slowest.count ? &latency->slowest : &latency->longest_open;
    const struct slow_span *span = spans->items;
    if (!spans->count) {
        error_set(err, RUNNEL_NOT_FOUND, "no span of that name is selected");
    } else if (span->who.utid < 0) {
        error_set(err, RUNNEL_NOT_FOUND, "the thread of the slowest span of that name is not known");
    } else {
        int64_t end = (int64_t)((uint64_t)span->begin + span->duration);
        *query =
            (struct query){ range_intersect(query->range, (struct time_range){ wide_from_i64(span->begin),
                                                                               wide_from_i64(end) }),
                            .limit = UINT64_MAX, .rules = query->rules };
        explaining->path.utid = span->who.utid;
        buffer_printf(&explaining->span, "%s%s", span->name, spans == &latency->slowest ? "" : " (open)");
        buffer_check(&explaining->span, err);
    }
}

static void find_span(struct explaining *explaining, struct trace *trace, struct query *query,
                      const struct word_list *names, runnel_error *err)
{
    struct latency latency = { names->words, names->count, .most_slowest = 1 };
    if (!failed(err) && trace_is_one_pass(trace))
        error_set(err, RUNNEL_USAGE, "--name reads the trace twice, so store it first with runnel convert");
    struct pass *pass = pass_open(trace, query, NULL, err);
    if (pass && latency_measure(&latency, pass, err))
        narrow_to_span(explaining, &latency, query, err);
    latency_free(&latency);
    pass_close(pass);
}

static void write_path(struct explaining *explaining, struct pass *pass, const struct timing_style *style,
                       runnel_error *err)
{
    const struct critical_path *path = &explaining->path;
    const char *span = explaining->span.size ? buffer_text(&explaining->span) : NULL;
    if (style->is_json) {
        explaining->json = json_result_writer(&explaining->text);
        scheduling_begin_path_json(&explaining->json);
    }
    while (!explaining->output.sink.is_closed && pass_step(pass, err))
        continue;
    if (!path->thread && !failed(err))
        error_set(err, RUNNEL_NOT_FOUND, "the scheduler's events do not show %s in the selected time",
                  span ? "the span's thread" : "any selected thread");
    if (!path->thread || failed(err))
        return;
    if (path->rival)
        pass_doubt(pass,
                   "several threads are selected; this explains the first of them, with the tid %" PRId64,
                   path->thread->key.tid);
    path_summary_sort(&explaining->summary);
    if (style->is_json)
        scheduling_end_path_json(&explaining->json, path, &explaining->summary, span);
    else
        scheduling_add_path(&explaining->text, path, &explaining->summary, span, style);
    sink_write(&explaining->output.sink, &explaining->text, err);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct why_settings *settings = own;
    const struct timing_style style = {
        .is_json = settings->as_json,
        .in_utc = call->input.in_utc,
        .most_rows = settings->top.is_given ? settings->top.value : USUAL_ROWS,
        .line_width = output_line_width(call),
    };
    struct explaining explaining = { .path = { { &explaining, add_step, add_holder, style.is_json },
                                               .utid = -1 } };
    struct query query;
    call->input.span_rules = &settings->rules;
    struct trace *trace = call_open_query(call, &query, err);
    if (settings->names.count)
        find_span(&explaining, trace, &query, &settings->names, err);
    else if (!failed(err) && !query_selects_threads(&query) && !query.filters[FILTER_WHERE])
        error_set(err, RUNNEL_USAGE, "say what to explain: a thread with --tid, or a span with --name");
    struct pass *pass = pass_open(trace, &query, NULL, err);
    if (critical_path_begin(&explaining.path, pass, err)) {
        if (output_begin(&explaining.output, call, err))
            write_path(&explaining, pass, &style, err);
        output_end(&explaining.output, err);
    }
    path_summary_free(&explaining.summary);
    critical_path_free(&explaining.path);
    buffer_free(&explaining.text);
    buffer_free(&explaining.span);
    pass_close(pass);
}

const struct command why_command = {
    .name = "why",
    .operands = "TRACE...",
    .summary = "explain where a thread's time went, or that of a slow span",
    .details = "Follows the critical path: while the thread slept, the path goes through the thread that\n"
               "woke it. Choose a thread with --tid, or a span with --name.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct why_settings),
    .reads_events = true,
    .writes_result = true,
    .takes_debug_info = true,
    .run = run,
};
