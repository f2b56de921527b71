#include "input/live/hub.h"

#include "input/live/live_stream.h"
#include "input/live/relay.h"
#include "input/live/terminal.h"
#include "input/named_metadata.h"
#include "input/seal_files.h"
#include "rt/address.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

bool hub_is_needed(const struct discovery_request *request, const struct live_settings *settings)
{
    for (size_t i = 0; i < request->path_count; i++) {
        const char *path = request->paths[i];
        if (relay_is_url(path) || address_is_udp(path) || (request->metadata_path && path_is_terminal(path)))
            return true;
    }
    return settings->follows || settings->baud;
}

void *hub_add_feed(struct hub *hub, const struct feed_kind *kind, size_t size, uint64_t order_wait,
                   runnel_error *err)
{
    struct feed *feed = calloc(1, size);
    if (!feed) {
        fail_memory(err);
        return NULL;
    }
    *feed = (struct feed){ .kind = kind, .hub = hub, .next = hub->feeds, .order_wait = order_wait };
    return hub->feeds = feed;
}

static struct growing_trace *load_named_metadata(struct hub *hub, const char *path, runnel_error *err)
{
    struct growing_trace *trace = hub_add_trace(hub, path, "", err);
    bool is_configuration = false;
    if (!trace || !named_metadata_read(path, &trace->text, &is_configuration, err))
        return NULL;
    trace->is_stale = true;
    if (trace_refresh(hub, trace, err) && trace->fault)
        fail_with(err, trace->fault);
    trace->is_on_disk = !is_configuration && strcmp(path, "-") != 0;
    return failed(err) ? NULL : trace;
}

static bool open_path(struct hub *hub, const char *path, struct growing_trace *trace, bool is_alone,
                      runnel_error *err)
{
    struct stat status;
    if (relay_is_url(path))
        return session_open(hub, path, err);
    if (address_is_udp(path))
        return datagrams_open(hub, path, trace, err);
    bool is_input = strcmp(path, "-") == 0;
    if (!is_input && stat(path, &status) != 0)
        return fail_errno(err, "open", path);
    if (!is_input && (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return follow_open(hub, path, trace, is_alone, err);
    if (trace)
        return device_open(hub, path, trace, err);
    return fail_in_file(err, path, RUNNEL_USAGE,
                        "data from a pipe or a device needs its metadata: pass the metadata option");
}

static bool check_baud(const struct hub *hub, const struct discovery_request *request, runnel_error *err)
{
    for (size_t i = 0; hub->settings.baud && i < request->path_count; i++)
        if (path_is_terminal(request->paths[i]))
            return true;
    return !hub->settings.baud ||
           fail(err, RUNNEL_USAGE, "a baud rate is for a serial device, and none is named");
}

bool hub_open(struct hub *hub, const struct discovery_request *request, runnel_error *err)
{
    hub->request = (struct discovery_request){
        .key = request->key,
        .allows_clear = request->allows_clear,
        .clock_shift = request->clock_shift,
        .preparer = request->preparer,
        .access = request->access,
        .sink = request->sink,
    };
    hub->seal_history =
        (struct seal_history){ .arena = &hub->catalog->arena, .expects_all = request_names_folders(request) };
    hub->reading->seal_history = &hub->seal_history;
    if (!request->path_count)
        return fail(err, RUNNEL_USAGE, "no trace was named");
    struct growing_trace *trace =
        request->metadata_path ? load_named_metadata(hub, request->metadata_path, err) : NULL;
    for (size_t i = 0; i < request->path_count && !failed(err); i++)
        if (open_path(hub, request->paths[i], trace, request->path_count == 1, err))
            hub->feeds->name = arena_strdup(&hub->catalog->arena, request->paths[i], err);
    return !failed(err) && check_baud(hub, request, err);
}

/* One feed's failure stops them all. */
static void note_failure(struct feed *feed, const runnel_error *failure)
{
    if (!failed(failure))
        return;
    fail_with(&feed->hub->failure, failure);
    feed->has_ended = true;
    feed->hub->must_stop = true;
}

static void poll_feed(struct feed *feed, int milliseconds)
{
    runnel_error failure = { 0 };
    uint64_t now = monotonic_now();
    feed->kind->poll(feed, milliseconds, &failure);
    feed->looked = now;
    note_failure(feed, &failure);
}

void hub_poll(struct hub *hub, uint64_t wait)
{
    uint64_t now = monotonic_now();
    unsigned waiters = 0;
    for (const struct feed *feed = hub->feeds; feed; feed = feed->next) {
        waiters += !feed->has_ended && feed->kind->can_wait;
        if (!feed->has_ended && !feed->kind->can_wait)
            wait = MIN(wait, feed->due - MIN(feed->due, now));
    }
    if (wait && !waiters)
        pause_for(wait);
    int share = wait && waiters ? (int)(wait / MILLISECOND / waiters + 1) : 0;
    for (struct feed *feed = hub->feeds; feed; feed = feed->next)
        if (!feed->has_ended && (feed->kind->can_wait || monotonic_now() >= feed->due))
            poll_feed(feed, feed->kind->can_wait ? share : 0);
}

/* A writer closes its trace after its last packet, so the next poll finds all that such a seal lists. */
static void note_closed_traces(struct hub *hub)
{
    for (struct growing_trace *trace = hub->traces; hub->request.key && trace; trace = trace->next) {
        const struct model *model = trace_refresh(hub, trace, &hub->failure) ? trace->trace.model : NULL;
        trace->was_closed = model && model->seal && model->seal->is_finished;
    }
}

void hub_check_seals(const struct hub *hub)
{
    for (const struct growing_trace *each = hub->traces; hub->request.key && each; each = each->next) {
        const struct trace_folder *trace = &each->trace;
        if (trace->model && trace->model->seal && (each->was_closed || !hub->settings.follows) &&
            seal_check_finished(&hub->request.sink, trace))
            seal_check_history(&hub->seal_history, trace, &hub->request.sink);
    }
}

void hub_stop(struct hub *hub)
{
    note_closed_traces(hub);
    hub->stop_time = monotonic_now(); /* Setting this tells each feed that this poll is its last. */
    for (struct feed *feed = hub->feeds; feed; feed = feed->next) {
        if (!feed->has_ended)
            poll_feed(feed, 0);
        feed->has_ended = true;
    }
    for (struct live_stream *live_stream = hub->all_live_streams; live_stream;
         live_stream = live_stream->next) {
        live_stream->size_at_stop = live_stream->file->size;
        live_stream_wake(live_stream);
    }
    /* The time spent waiting for the feeds does not count against the time for reading what they hold. */
    hub->stop_time = monotonic_now();
}

void feed_report_unread(const struct feed *feed, uint64_t bytes)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.bytes = bytes;
    if (bytes)
        notice_report(&feed->hub->request.sink, &notice, GRAVITY_ERROR, feed->name, RUNNEL_NO_OFFSET,
                      "reading stopped behind its source, with about %" PRIu64 " byte%s to go", bytes,
                      plural(bytes));
}

void hub_report_unread(struct hub *hub)
{
    for (const struct feed *feed = hub->feeds; feed; feed = feed->next) {
        uint64_t bytes = 0;
        for (const struct live_stream *live_stream = hub->all_live_streams; live_stream;
             live_stream = live_stream->next)
            bytes += live_stream->feed == feed ? live_stream_unread_bytes(live_stream) : 0;
        feed_report_unread(feed, bytes);
    }
}

void hub_want(struct hub *hub, struct live_stream *live_stream)
{
    struct feed *feed = live_stream->feed;
    if (!feed->kind->want || feed->has_ended || live_stream->is_whole || hub->must_stop)
        return;
    runnel_error failure = { 0 };
    feed->kind->want(feed, live_stream, &failure);
    note_failure(feed, &failure);
}

void hub_close(struct hub *hub)
{
    hub->succession_count = 0;
    while (hub->all_live_streams)
        live_stream_free(hub->all_live_streams);
    free(hub->live_streams);
    free(hub->successions);
    while (hub->feeds) {
        struct feed *feed = hub->feeds;
        hub->feeds = feed->next;
        feed->kind->close(feed);
    }
    hub_free_traces(hub);
}
