#include "../command.h"

#include "../span_options.h"
#include "output/reports/flame.h"

struct flame_settings {
    struct word_list rules;
    bool is_off_cpu, uses_spans, shows_threads, as_svg;
};

#define AT(member) OPTION_TARGET(struct flame_settings, member)

static const struct cli_option options[] = {
    { 0, "off-cpu", NULL, "weigh the stacks of switches by the time until the thread ran again", take_flag,
      AT(is_off_cpu) },
    { 0, "spans", NULL, "use nested spans even if the trace has call chains", take_flag, AT(uses_spans) },
    SPAN_OPTION(AT(rules)),
    { 0, "threads", NULL, "put each thread's name after its process's", take_flag, AT(shows_threads) },
    { 0, "svg", NULL, "draw a picture, as for a result whose name ends in .svg", take_flag, AT(as_svg) },
};

static bool names_svg(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && strcasecmp(extension, ".svg") == 0;
}

static void write_graph(struct call *call, const struct flame_settings *settings, const struct stacks *stacks,
                        runnel_error *err)
{
    static const struct stack_source nothing = { "", .is_timed = true };
    const struct stack_source *source = stacks_choose_source(stacks);
    struct output output;
    if (!source) {
        trace_doubt(reader_trace(call->reader), "nothing that is selected has a stack");
        source = &nothing;
    }
    if (output_begin(&output, call, err)) {
        if (settings->as_svg || names_svg(call->output.path))
            flame_write_svg(&output.sink, source, settings->is_off_cpu,
                            call->operands.count ? call->operands.words[0] : "", err);
        else
            flame_write_folded(&output.sink, source, err);
    }
    output_end(&output, err);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct flame_settings *settings = own;
    struct stacks stacks = { settings->shows_threads ? BY_THREAD_NAME : BY_PROCESS_NAME, settings->is_off_cpu,
                             .wants_spans = settings->uses_spans };
    struct query query;
    call->input.span_rules = &settings->rules;
    call->input.needs_finished = true;
    call->debug_info.is_default = true;
    struct trace *trace = call_open_query(call, &query, err);
    struct pass *pass = pass_open(trace, &query, NULL, err);
    if (pass && stacks_begin(&stacks, pass, err) && pass_run(pass, err))
        write_graph(call, settings, &stacks, err);
    stacks_free(&stacks);
    pass_close(pass);
}

const struct command flame_command = {
    .name = "flame",
    .operands = "TRACE...",
    .summary = "show where the time went, as folded stacks or a flame graph",
    .details = "Prints a line for each stack, \"process;outer;inner WEIGHT\"; -w FILE.svg draws them.\n"
               "The stacks are call chains, weighed by their samples, or else nested spans, weighed\n"
               "by their self time in nanoseconds.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct flame_settings),
    .reads_events = true,
    .writes_result = true,
    .takes_debug_info = true,
    .run = run,
};
