/* Opening a source that grows, stopping it at a signal, and storing it for jobs that need a finished trace.
 */
#include "command.h"

#include "input/formats/source.h"
#include "stop.h"

#include <inttypes.h>

static struct stop_catcher catcher = { .effect = STOP_ENDS_INPUT };

static void release_signals(void)
{
    const runnel_reader *reader = catcher.reader;
    if (!reader)
        return;
    stop_release(&catcher);
    catcher.reader = NULL;
    size_t stream_count = trace_catalog(reader_trace(reader))->file_count;
    /* An analysis reads only some classes, and through a cursor of its own. */
    if (catcher.signal_number && !reader_has_started(reader))
        fprintf(stderr, "stopped reading %zu stream%s\n", stream_count, plural(stream_count));
    else if (catcher.signal_number)
        fprintf(stderr, "stopped after %" PRIu64 " event%s of %zu stream%s\n", reader_taken(reader),
                plural(reader_taken(reader)), stream_count, plural(stream_count));
}

void live_finish(const struct live_options *options)
{
    release_signals();
    stored_source_remove(&options->stored);
}

/* Checks the result's path before the source is stored, so that a bad path is not found only at the end. */
static bool check_result_folder(const struct call *call, runnel_error *err)
{
    const struct result_request request = call_result_request(call);
    runnel_error undo = { .code = RUNNEL_STOPPED };
    struct result result;
    result_begin_folder(&result, &request, err);
    result_end(&result, &undo);
    return !failed(err);
}

static bool begin_store(struct call *call, runnel_reader *reader, runnel_error *err)
{
    struct live_options *options = &call->input.live;
    return (!options->makes_folder || check_result_folder(call, err)) &&
           stored_source_begin(&options->stored, reader, err);
}

bool call_store_source(struct call *call, runnel_error *err)
{
    const struct notice_sink sink = { .handler = report_notice, .context = &call->report };
    stored_source_finish(&call->input.live.stored, call->reader, &sink, err);
    release_signals();
    runnel_reader_close(call->reader);
    call->reader = NULL;
    return !failed(err);
}

static void pass_signal(int number)
{
    (void)number;
}

/* Ctrl-C is how `perf record -o - | runnel -` ends, and it reaches both programs. So the first one is left to
 * the recorder, which then closes the pipe. */
static runnel_reader *open_operands(const struct call *call, const runnel_reader_opts *opts,
                                    runnel_error *err)
{
    const struct sigaction pass = { .sa_handler = pass_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };
    struct sigaction old;
    bool awaits_recorder = false;
    for (size_t i = 0; !opts->metadata_path && i < call->operands.count; i++)
        awaits_recorder |= strcmp(call->operands.words[i], "-") == 0 && path_is_pipe("/dev/stdin");
    sigaction(SIGINT, NULL, &old);
    if (awaits_recorder && old.sa_handler == SIG_DFL)
        sigaction(SIGINT, &pass, NULL);
    runnel_reader *reader = reader_open_tuned(
        call->operands.words, call->operands.count, opts,
        (struct trace_tuning){ &call->input.live.settings, .headers = call->input.headers }, err);
    sigaction(SIGINT, &old, NULL);
    return reader;
}

runnel_reader *call_open_source(struct call *call, runnel_reader_opts *opts, runnel_error *err)
{
    struct live_options *options = &call->input.live;
    if (stored_source_is_finished(&options->stored))
        return stored_source_open(&options->stored, opts, err);
    opts->flags |= options->follows ? RUNNEL_FOLLOW : 0U;
    opts->baud = options->baud;
    opts->order_wait_ms = options->order_wait_ms;
    options->settings.may_copy = call->input.needs_finished || options->on_storing;
    runnel_reader *reader = open_operands(call, opts, err);
    const struct hub *hub = reader ? trace_hub(reader_trace(reader)) : NULL;
    if (!hub)
        return reader;
    if (options->settings.may_copy && !begin_store(call, reader, err))
        return reader;
    catcher.reader = reader;
    stop_catch(&catcher);
    for (const struct feed *feed = hub->feeds; feed; feed = feed->next)
        if (feed->address)
            fprintf(stderr, "listening on %s\n", feed->address);
    if (options->on_storing)
        options->on_storing(options->context);
    struct wide first;
    trace_start_time(reader_trace(reader), &first, err);
    return reader;
}
