#include "../command.h"

#include "../browser.h"
#include "../progress.h"
#include "../span_options.h"
#include "../stop.h"
#include "input/formats/source.h"
#include "view/server/server.h"

#include <unistd.h>

struct view_settings {
    struct word_list rules;
    uint16_t port;
    bool avoids_browser, avoids_cache;
};

static bool take_port(void *target, const char *text, runnel_error *err)
{
    uint64_t port;
    if (!take_u64(&port, text, err))
        return false;
    *(uint16_t *)target = (uint16_t)port;
    return port <= UINT16_MAX || fail(err, RUNNEL_USAGE, "a port is at most 65535");
}

#define AT(member) OPTION_TARGET(struct view_settings, member)

static const struct cli_option options[] = {
    { 0, "port", "N", "listen on this port of 127.0.0.1; by default, on a free one", take_port, AT(port) },
    { 0, "no-browser", NULL, "only print the address", take_flag, AT(avoids_browser) },
    { 0, "no-cache", NULL, "neither use nor keep a cached index", take_flag, AT(avoids_cache) },
    SPAN_OPTION(AT(rules)),
};

struct viewing {
    struct call *call;
    const struct view_settings *settings;
    struct viewer viewer;
    struct server *server;
    struct temporary redirect;
    struct stop_catcher catcher;
    bool is_announced;
};

static void announce(struct viewing *viewing)
{
    runnel_error error = { 0 };
    viewing->is_announced = true;
    puts(server_address(viewing->server));
    fflush(stdout);
    if (!viewing->settings->avoids_browser &&
        !browser_open(server_address(viewing->server), &viewing->redirect, &error))
        fprintf(stderr, "warning: %s; open the address in a browser\n", error.message);
    if (isatty(STDERR_FILENO))
        fputs("Press Ctrl-C to stop.\n", stderr);
}

static runnel_reader *open_copy(void *call, runnel_error *err)
{
    return call_open_copy(call, err);
}

/* The page is shown while the first event is awaited. */
static void begin_live(void *context)
{
    struct viewing *viewing = context;
    viewing->viewer.source.open_copy = open_copy;
    viewing->viewer.source.context = viewing->call;
    viewing->viewer.is_live = true;
    announce(viewing);
}

static bool names_pipe(const char *path)
{
    return path && (strcmp(path, "-") == 0 || path_is_pipe(path));
}

/* A pipe of packets is followed like a device, since only a source that grows can be stored as it is read. */
static bool has_piped_packets(const struct call *call)
{
    for (size_t i = 0; call->input.metadata_path && i < call->operands.count; i++)
        if (names_pipe(call->operands.words[i]))
            return true;
    return false;
}

/* What a pipe has given cannot be read again. */
static bool can_reopen(const struct call *call)
{
    const struct input_options *input = &call->input;
    for (size_t i = 0; i < call->operands.count; i++)
        if (names_pipe(call->operands.words[i]))
            return false;
    return !names_pipe(input->metadata_path) && !names_pipe(input->rules_path) &&
           !names_pipe(input->key_path);
}

static bool must_reopen(const struct viewing *viewing)
{
    const struct viewer *viewer = &viewing->viewer;
    const struct index_status status = viewer_status(viewer);
    return viewer->source.must_reopen ||
           (status.is_cached && status.is_damaged && !viewer->is_reopened && can_reopen(viewing->call));
}

static void show(struct viewing *viewing, struct trace *trace, const struct query *query, runnel_error *err)
{
    struct stop_catcher *catcher = &viewing->catcher;
    struct viewer *viewer = &viewing->viewer;
    const struct hub *hub = trace_hub(trace);
    progress_stop();
    *catcher = (struct stop_catcher){ .effect = STOP_ENDS_INPUT, .reader = viewing->call->reader };
    stop_catch(catcher);
    viewer->stop_signal = &catcher->signal_number;
    viewer->source.symbol_settings = hub && query->symbols ? &viewing->call->debug_info.settings : NULL;
    /* The hub has been stopped if a signal came before the first event. */
    if (!(hub && hub->must_stop) && viewer_open(viewer, trace, query, err)) {
        if (!viewing->is_announced)
            announce(viewing);
        viewer_build(viewer);
        if (!viewer_must_stop(viewer))
            viewing->call->status = runnel_error_report(&viewer->error, stderr);
        while (!catcher->signal_number && !must_reopen(viewing))
            pause_for(100 * MILLISECOND);
    }
    server_pause(viewing->server);
    stop_release(catcher);
}

static void reset_viewer(struct viewing *viewing, bool is_reopened)
{
    struct call *call = viewing->call;
    viewing->viewer = (struct viewer){
        .title = call->operands.count ? call->operands.words[0] : "",
        .in_utc = call->input.in_utc,
        .avoids_cache = viewing->settings->avoids_cache,
        .is_reopened = is_reopened,
        .notices.sink = { .handler = report_notice, .context = &call->report },
    };
    call->input.headers = !is_reopened && can_reopen(call) ? HEADERS_WHEN_CONFIRMED : HEADERS_AT_OPENING;
}

static void open_and_show(struct viewing *viewing, runnel_error *err)
{
    struct query query;
    struct trace *trace = call_open_query(viewing->call, &query, err);
    if (trace)
        show(viewing, trace, &query, err);
}

/* So that a large trace is shown at once, its packets' headers and the pages of its cached index are checked
 * only later. This follows if either turns out not to be as it seemed. */
static void reopen(struct viewing *viewing, runnel_error *err)
{
    struct call *call = viewing->call;
    fputs(
        viewing->viewer.source.must_reopen
            ? "the trace is read again, as a file is not one stream in order; earlier warnings may not hold\n"
            : "the trace is read again, as its cached index is damaged\n",
        stderr);
    viewer_free(&viewing->viewer);
    symbols_free(call->symbols);
    runnel_reader_close(call->reader);
    call->symbols = NULL;
    call->reader = NULL;
    reset_viewer(viewing, true);
    if (server_resume(viewing->server, err))
        open_and_show(viewing, err);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct view_settings *settings = own;
    struct viewing viewing = { .call = call, .settings = settings };
    struct viewer *viewer = &viewing.viewer;
    reset_viewer(&viewing, false);
    call->input.span_rules = &settings->rules;
    call->input.notices = (struct notice_sink){ .handler = viewer_take_notice, .context = viewer };
    call->input.live.follows |= has_piped_packets(call);
    call->input.live.on_storing = begin_live;
    call->input.live.context = &viewing;
    viewing.server = server_open(viewer, settings->port, err);
    open_and_show(&viewing, err);
    if (!viewing.catcher.signal_number && must_reopen(&viewing))
        reopen(&viewing, err);
    server_close(viewing.server);
    viewer_free(viewer);
    temporary_remove(&viewing.redirect);
}

const struct command view_command = {
    .name = "view",
    .operands = "TRACE...",
    .summary = "show a timeline in the browser",
    .details =
        "Serves a timeline on this machine alone, prints its address, and opens that with the program\n"
        "that BROWSER names, or with xdg-open. The address holds a secret. It runs until Ctrl-C.\n"
        "From another machine: ssh -L 8000:127.0.0.1:8000 HOST runnel view --no-browser --port 8000 TRACE",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct view_settings),
    .reads_events = true,
    .takes_debug_info = true,
    .run = run,
};
