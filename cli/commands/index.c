#include "../command.h"

#include "../span_options.h"
#include "view/index/relay.h"

struct index_settings {
    struct word_list rules;
};

static const struct cli_option options[] = {
    SPAN_OPTION(OPTION_TARGET(struct index_settings, rules)),
};

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct index_settings *settings = own;
    struct notice_relay relay = { .sink = { .handler = report_notice, .context = &call->report } };
    struct buffer line = { 0 };
    struct query query;
    call->input.span_rules = &settings->rules;
    call->input.notices = (struct notice_sink){ .handler = notice_relay_take, .context = &relay };
    struct trace *trace = call_open_query(call, &query, err);
    struct view_index *index =
        notice_relay_open_index(&relay, &(struct index_request){ trace, &query, .needs_cache = true }, err);
    if (index && index_build(index, err))
        buffer_printf(&line, "%s\n", index_get_path(index));
    output_write_whole(call, &line, err);
    buffer_free(&line);
    index_close(index);
    notice_relay_free(&relay);
}

const struct command index_command = {
    .name = "index",
    .operands = "TRACE...",
    .summary = "index a trace, so that `view` has it ready",
    .details = "Builds the index of `runnel view`, keeps it in $XDG_CACHE_HOME/runnel, and prints its path.\n"
               "An index serves the same files read with the same selection and rules. One that is there\n"
               "already is checked, and rebuilt if it is damaged.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct index_settings),
    .reads_events = true,
    .takes_debug_info = true,
    .run = run,
};
