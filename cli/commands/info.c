#include "../command.h"

#include "output/reports/info.h"

struct info_settings {
    bool as_json, lists_all;
};

static const struct cli_option options[] = {
    { 0, "json", NULL, "give the same facts as one JSON object", take_flag,
      OPTION_TARGET(struct info_settings, as_json) },
    { 0, "all", NULL, "list every trace, event name and file", take_flag,
      OPTION_TARGET(struct info_settings, lists_all) },
};

static void add_json(struct buffer *out, const struct info *info, const struct report *report)
{
    struct json_writer w = json_result_writer(out);
    json_open_object(&w, NULL, JSON_ONE_LINE);
    info_put_members(&w, info);
    report_put_losses(report, &w);
    json_close_object(&w);
    buffer_add_char(out, '\n');
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct info_settings *settings = own;
    struct summary summary;
    struct buffer text = { 0 };
    struct cursor *cursor = call_open_cursor(call, err);
    const struct info info = { cursor ? cursor_trace(cursor) : NULL, &summary, call->input.in_utc,
                               settings->lists_all };
    if (!cursor)
        return;
    if (summary_make(&summary, cursor, err)) {
        if (settings->as_json)
            add_json(&text, &info, &call->report);
        else
            info_add_text(&text, &info);
        output_write_whole(call, &text, err);
    }
    summary_free(&summary);
    buffer_free(&text);
}

const struct command info_command = {
    .name = "info",
    .operands = "TRACE...",
    .summary = "say what a trace is, what it lost, and which events fill it and when",
    .details = "Says what a trace is, what it lost, and which events fill it and when.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct info_settings),
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
