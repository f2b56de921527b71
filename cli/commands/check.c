#include "../command.h"

#include <inttypes.h>

static const struct cli_option options[] = {
    { 0, "json", NULL, "give the verdict, each finding and the losses as one JSON object", take_flag,
      WHOLE_SETTINGS },
};

static void add_json(struct buffer *out, const struct report *report, uint64_t events)
{
    struct json_writer w = json_result_writer(out);
    json_close_array(report->json);
    json_open_object(&w, NULL, JSON_ONE_LINE);
    json_put_bool(&w, "valid", !report->error_count);
    json_put_u64(&w, "events", events);
    json_put_u64(&w, "errors", report->error_count);
    json_put_u64(&w, "warnings", report->warning_count);
    json_put_written(&w, "notices", buffer_text(report->json->out));
    report_put_losses(report, &w);
    json_close_object(&w);
    buffer_add_char(out, '\n');
    out->exhausted |= report->json->out->exhausted;
}

static void add_verdict(struct buffer *out, const struct report *report, uint64_t events)
{
    buffer_printf(out, "%s: %" PRIu64 " event%s, %" PRIu64 " error%s, %" PRIu64 " warning%s\n",
                  report->error_count ? "invalid" : "valid", events, plural(events), report->error_count,
                  plural(report->error_count), report->warning_count, plural(report->warning_count));
}

/* For `check`, a trace that is too damaged to open is a finding, and not a failure of the command. */
static void turn_into_finding(struct report *report, runnel_error *err)
{
    if (!is_fault_of_input(err))
        return;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.severity = RUNNEL_ERROR;
    notice.report = *err;
    report_notice(report, &notice);
    *err = (runnel_error){ 0 };
}

static void run(struct call *call, void *settings, runnel_error *err)
{
    bool as_json = *(const bool *)settings;
    struct buffer notices = { 0 }, result = { 0 };
    struct json_writer notice_writer = json_result_writer(&notices);
    json_open_array(&notice_writer, NULL, JSON_ONE_LINE);
    call->input.validates = true;
    call->input.headers = HEADERS_WHILE_COUNTING;
    call->report.json = as_json ? &notice_writer : NULL;
    uint64_t events = runnel_reader_count(call_open_reader(call, err), err);
    turn_into_finding(&call->report, err);
    (as_json ? add_json : add_verdict)(&result, &call->report, events);
    output_write_whole(call, &result, err);
    call->report.json = NULL;
    buffer_free(&notices);
    buffer_free(&result);
}

const struct command check_command = {
    .name = "check",
    .operands = "TRACE...",
    .summary = "validate a trace against its specification",
    .details = "Finds every field, and applies the rules that reading can do without.\n"
               "The exit status is 0 if the trace is valid, and 1 if it is not.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(bool),
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
