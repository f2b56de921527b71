/* Opening a source that grows, stopping it at a signal, and storing it for jobs that need a finished trace.
 */
#include "command.h"

#include "stop.h"

#include <inttypes.h>
#include <stdlib.h>

static struct stop_catcher catcher = { .effect = STOP_ENDS_INPUT };

static void release_signals(void)
{
    const runnel_reader *reader = catcher.reader;
    if (!reader)
        return;
    stop_release(&catcher);
    catcher.reader = NULL;
    if (catcher.signal_number)
        fprintf(stderr, "stopped after %" PRIu64 " event%s of %zu stream%s\n", reader->taken,
                plural(reader->taken), reader->catalog.file_count, plural(reader->catalog.file_count));
}

void live_finish(const struct live_options *options)
{
    release_signals();
    temporary_remove(&options->store);
}

/* The result is written at the end, which is too late to learn that it cannot be. */
static bool check_result_folder(const struct call *call, runnel_error *err)
{
    const struct result_request request = call_result_request(call);
    runnel_error undo = { .code = RUNNEL_STOPPED };
    struct result result;
    result_begin_folder(&result, &request, err);
    result_end(&result, &undo);
    return !failed(err);
}

static bool begin_store(struct call *call, struct hub *hub, runnel_error *err)
{
    struct live_options *options = &call->input.live;
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    if (options->makes_folder && !call->is_babeltrace && !check_result_folder(call, err))
        return false;
    if (hub->request.key && !(hub->settings.copy_key = options->store_key = packet_key_random(err)))
        return false;
    temporary_sweep(parent);
    if (!temporary_make(&options->store, parent))
        return fail_errno(err, "make a temporary folder", parent);
    hub->settings.copy_folder = temporary_entry(options->store.path, "copy", options->copy_folder);
    return true;
}

bool call_store_source(struct call *call, runnel_error *err)
{
    runnel_reader *reader = call->reader;
    struct hub *hub = &reader->live->hub;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    runnel_reader_count(reader, &notice.report);
    /* What came before the source failed is still of use. */
    if (failed(&notice.report) && failed(&hub->failure) && hub->copies.count)
        notice_send(&(struct notice_sink){ report_notice, &call->report, false }, &notice, GRAVITY_ERROR);
    else if (failed(&notice.report))
        fail_with(err, &notice.report);
    if (!hub->copies.count)
        error_set(err, RUNNEL_NOT_FOUND, "the source ended before it gave any packet");
    struct live_options *options = &call->input.live;
    const char *below = hub_finish_copies(hub, err);
    if (below)
        snprintf(options->stored, sizeof options->stored, "%s/copy/%.8s", options->store.path, below);
    release_signals();
    runnel_reader_close(reader);
    call->reader = NULL;
    return !failed(err);
}

/* Its damage and losses were told as it was stored. */
static runnel_reader *open_store(const struct live_options *options, runnel_reader_opts *opts,
                                 runnel_error *err)
{
    opts->metadata_path = NULL;
    opts->on_notice = NULL;
    opts->flags &= ~(uint32_t)RUNNEL_STRICT;
    const char *folder = options->stored;
    const struct live_settings settings = { .copy_key = options->store_key };
    runnel_reader *reader = reader_open_tuned(&folder, 1, opts, &settings, err);
    if (reader)
        reader->excuses_names = true;
    return reader;
}

runnel_reader *call_open_source(struct call *call, runnel_reader_opts *opts, runnel_error *err)
{
    const struct live_options *options = &call->input.live;
    if (*options->stored)
        return open_store(options, opts, err);
    opts->flags |= options->follows ? RUNNEL_FOLLOW : 0U;
    opts->baud = options->baud;
    opts->order_wait_ms = options->order_wait_ms;
    runnel_reader *reader =
        reader_open_tuned(call->operands.words, call->operands.count, opts, &options->settings, err);
    if (!reader || !reader->live)
        return reader;
    if (call->input.needs_finished && !begin_store(call, &reader->live->hub, err))
        return reader;
    catcher.reader = reader;
    stop_catch(&catcher);
    for (const struct feed *feed = reader->live->hub.feeds; feed; feed = feed->next)
        if (feed->address)
            fprintf(stderr, "listening on %s\n", feed->address);
    struct wide first;
    live_await(reader, &first, err);
    return reader;
}
