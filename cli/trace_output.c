#include "trace_output.h"

#include "base/escape.h"
#include "progress.h"
#include "stop.h"

#include <unistd.h>

static struct stop_catcher catcher = { .effect = STOP_ABANDONS_JOB };

bool take_version(void *target, const char *text, runnel_error *err)
{
    static const char *const names[] = { [METADATA_CTF1] = "ctf1", [METADATA_CTF2] = "ctf2", NULL };
    struct trace_format *format = target;
    size_t index = 0;
    format->has_language = choose_word(text, names, &index, err);
    format->language = (enum metadata_language)index;
    return format->has_language;
}

static void warn(void *context, const runnel_error *warning)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    notice.severity = RUNNEL_WARNING;
    notice.report = *warning;
    report_notice(context, &notice);
}

static void tell_created(void *context, const char *folder)
{
    (void)context;
    progress_hide();
    /* The folder is named after the trace's host and session. */
    struct sink sink = { .descriptor = STDOUT_FILENO, .name = "standard output" };
    struct buffer line = { 0 };
    runnel_error ignored = { 0 };
    buffer_add_text(&line, "Created CTF trace `");
    escape_add_name(&line, folder);
    buffer_add_text(&line, "`.\n");
    sink_write(&sink, &line, &ignored);
    buffer_free(&line);
}

bool trace_job_begin(struct call *call, struct job_hooks *hooks, runnel_error *err)
{
    if (output_is_stdout(call))
        return fail(err, RUNNEL_USAGE, "name the folder of the new trace: -w DIR");
    *hooks = (struct job_hooks){
        .context = &call->report,
        .warn = warn,
        .is_interrupted = &catcher.signal_number,
        .created = tell_created,
    };
    stop_catch(&catcher);
    return true;
}

void trace_job_end(const struct call *call)
{
    if (!catcher.signal_number)
        return;
    progress_stop();
    live_finish(&call->input.live);
    stop_release(&catcher);
    raise(catcher.signal_number);
}

void call_convert(struct call *call, const struct trace_format *format,
                  const struct babeltrace_layout *layout, runnel_error *err)
{
    struct query query;
    struct convert_request request = {
        .result = call_result_request(call),
        .format = *format,
        .layout = *layout,
    };
    call->input.allows_clear |= format->encrypts;
    call->input.needs_finished = true;
    call->input.live.makes_folder = !layout->is_used;
    if (trace_job_begin(call, &request.hooks, err))
        convert_traces(call_open_query(call, &query, err), &query, &request, err);
    trace_job_end(call);
}
