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

#define AT(member) offsetof(struct view_settings, member)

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

/* A pipe of packets is followed like a device, since only a source that grows can be stored as it is read. */
static bool has_piped_packets(const struct call *call)
{
    for (size_t i = 0; call->input.metadata_path && i < call->operands.count; i++)
        if (strcmp(call->operands.words[i], "-") == 0 || path_is_pipe(call->operands.words[i]))
            return true;
    return false;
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
        if (!catcher->signal_number)
            viewing->call->status = runnel_error_report(&viewer->error, stderr);
        while (!catcher->signal_number)
            pause_for(100 * MILLISECOND);
    }
    server_close(viewing->server);
    viewing->server = NULL;
    stop_release(catcher);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct view_settings *settings = own;
    struct viewing viewing = { .call = call, .settings = settings };
    struct viewer *viewer = &viewing.viewer;
    struct query query;
    viewer->title = call->operands.count ? call->operands.words[0] : "";
    viewer->in_utc = call->input.in_utc;
    viewer->avoids_cache = settings->avoids_cache;
    viewer->notices.sink = (struct notice_sink){ .handler = report_notice, .context = &call->report };
    call->input.span_rules = &settings->rules;
    call->input.notices = (struct notice_sink){ .handler = viewer_take_notice, .context = viewer };
    call->input.live.follows |= has_piped_packets(call);
    call->input.live.on_storing = begin_live;
    call->input.live.context = &viewing;
    viewing.server = server_open(viewer, settings->port, err);
    struct trace *trace = call_open_query(call, &query, err);
    if (trace)
        show(&viewing, trace, &query, err);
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
