#include "command.h"

#include "base/tree.h"
#include "source/live/relay.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

static struct sigaction old_actions[COUNT_OF(stop_signals)];
static runnel_reader *_Atomic stoppable;
static atomic_long first_signal_second;

static bool take_u32(void *target, const char *text, runnel_error *err)
{
    uint64_t number;
    if (!take_u64(&number, text, err))
        return false;
    *(uint32_t *)target = (uint32_t)number;
    return (number && number <= UINT32_MAX) ||
           fail(err, RUNNEL_USAGE, "expected from 1 to %" PRIu32, UINT32_MAX);
}

static bool take_time(uint64_t *target, uint64_t unit, const char *text, runnel_error *err)
{
    uint32_t number = 0;
    bool ok = take_u32(&number, text, err);
    *target = number * unit;
    return ok;
}

static bool take_retry(void *target, const char *text, runnel_error *err)
{
    return take_time(target, MILLISECOND / 1000, strcmp(text, "0") == 0 ? "1" : text, err);
}

static bool take_timeout(void *target, const char *text, runnel_error *err)
{
    return take_time(target, SECOND, text, err);
}

static bool take_parameters(void *target, const char *text, runnel_error *err)
{
    enum { FAIL, END, CONTINUE };
    static const char key[] = "session-not-found-action=";
    struct live_options *options = target;
    char bare[64];
    size_t size = 0, action;
    for (; *text && size + 1 < sizeof bare; text++)
        if (*text != ' ' && *text != '"')
            bare[size++] = *text;
    bare[size] = '\0';
    if (strncmp(bare, key, strlen(key)) != 0)
        return fail(err, RUNNEL_USAGE,
                    "runnel has no components; the only parameter is session-not-found-action");
    if (!choose_word(bare + strlen(key), (const char *const[]){ "fail", "end", "continue", NULL }, &action,
                     err))
        return false;
    options->settings.session_is_optional = action == END;
    options->follows |= action == CONTINUE;
    return true;
}

#define AT(member) offsetof(struct live_options, member)

static const struct cli_option options_table[] = {
    { 0, "follow", NULL, "keep reading as the trace grows, until Ctrl-C; with net://, wait for the session",
      take_flag, AT(follows) },
    { 0, "baud", "RATE", "the speed of a serial device; by default it is left as it is", take_u32, AT(baud) },
    { 0, "order-wait", "MS", "how long an event waits for earlier ones of idle streams", take_u32,
      AT(order_wait_ms) },
    { 0, "retry-duration", "MICROSECONDS", "how often to ask a relay that has nothing new; 100000 by default",
      take_retry, AT(settings.relay_retry) },
    { 0, "relay-timeout", "SECONDS", "how long a relay may take to answer; 10 by default", take_timeout,
      AT(settings.relay_timeout) },
    { 'p', "params", "PARAMS",
      "as in babeltrace2: session-not-found-action=fail (the default), end or continue", take_parameters, 0 },
};

struct option_group live_option_group(struct live_options *options)
{
    return (struct option_group){ "Streaming", options_table, COUNT_OF(options_table), options };
}

/* Some programs pass one signal on twice, so only a later one means that the user has lost patience. */
static void stop_reading(int signal_number)
{
    int saved_errno = errno;
    long second = (long)(monotonic_now() / SECOND) + 1, first = 0;
    if (!atomic_compare_exchange_strong(&first_signal_second, &first, second) && second > first + 1) {
        sigaction(signal_number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
        raise(signal_number);
    }
    runnel_reader_stop(stoppable);
    errno = saved_errno;
}

static void catch_signals(runnel_reader *reader)
{
    const struct sigaction action = { .sa_handler = stop_reading, .sa_flags = SA_RESTART };
    stoppable = reader;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        sigaction(stop_signals[i], NULL, &old_actions[i]);
        /* A shell ignores SIGINT for its background jobs, which scripts still stop with it. */
        if (stop_signals[i] != SIGHUP || old_actions[i].sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
}

static void release_signals(void)
{
    const runnel_reader *reader = stoppable;
    if (!reader)
        return;
    stoppable = NULL;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &old_actions[i], NULL);
    if (first_signal_second)
        fprintf(stderr, "stopped after %" PRIu64 " event%s of %zu stream%s\n", reader->taken,
                plural(reader->taken), reader->catalog.file_count, plural(reader->catalog.file_count));
}

void live_finish(const struct live_options *options)
{
    release_signals();
    if (*options->store)
        tree_remove(options->store);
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
    snprintf(options->store, sizeof options->store, "%s/runnel-XXXXXX", parent);
    hub->settings.copy_folder = mkdtemp(options->store);
    if (hub->settings.copy_folder)
        return true;
    *options->store = '\0';
    return fail_errno(err, "make a temporary folder", parent);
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
        snprintf(options->stored, sizeof options->stored, "%s/%.8s", options->store, below);
    release_signals();
    runnel_reader_close(reader);
    call->reader = NULL;
    return !failed(err);
}

/* Its damage and losses were told as it was stored. */
static runnel_reader *open_store(const char *folder, runnel_reader_opts *opts, runnel_error *err)
{
    opts->metadata_path = NULL;
    opts->on_notice = NULL;
    opts->flags &= ~(uint32_t)RUNNEL_STRICT;
    runnel_reader *reader = runnel_reader_open(folder, opts, err);
    if (reader)
        reader->excuses_names = true;
    return reader;
}

runnel_reader *call_open_source(struct call *call, runnel_reader_opts *opts, runnel_error *err)
{
    const struct live_options *options = &call->input.live;
    if (*options->stored)
        return open_store(options->stored, opts, err);
    opts->flags |= options->follows ? RUNNEL_FOLLOW : 0U;
    opts->baud = options->baud;
    opts->order_wait_ms = options->order_wait_ms;
    runnel_reader *reader =
        reader_open_tuned(call->operands.words, call->operands.count, opts, &options->settings, err);
    if (!reader || !reader->live)
        return reader;
    if (call->input.needs_finished && !begin_store(call, &reader->live->hub, err))
        return reader;
    catch_signals(reader);
    for (const struct feed *feed = reader->live->hub.feeds; feed; feed = feed->next)
        if (feed->address)
            fprintf(stderr, "listening on %s\n", feed->address);
    struct wide first;
    live_await(reader, &first, err);
    return reader;
}

static bool share_name(const struct relay_session *a, const struct relay_session *b)
{
    return strcmp(a->target, b->target) == 0 && strcmp(a->name, b->name) == 0;
}

/* The domains of one session are sessions of their own to the relay. The line is babeltrace2's. */
static void add_session(struct buffer *out, const struct relay *relay, const struct relay_sessions *sessions,
                        size_t index)
{
    const struct relay_session *session = &sessions->items[index];
    uint64_t streams = 0;
    uint32_t viewers = 0;
    for (size_t i = 0; i < sessions->count; i++) {
        if (!share_name(&sessions->items[i], session))
            continue;
        if (i < index)
            return;
        streams += sessions->items[i].streams;
        viewers = MAX(viewers, sessions->items[i].viewers);
    }
    buffer_printf(
        out, "%s/host/%s/%s (timer = %" PRIu32 ", %" PRIu64 " stream(s), %" PRIu32 " client(s) connected)\n",
        relay->url.relay, session->target, session->name, session->timer_microseconds, streams, viewers);
}

bool call_list_sessions(const struct call *call, runnel_error *err)
{
    struct relay relay = { .timeout = call->input.live.settings.relay_timeout, .socket = -1 };
    if (call->operands.count != 1 || !relay_is_url(call->operands.words[0]) ||
        (relay_parse_url(call->operands.words[0], &relay.url, err) && *relay.url.session))
        return false;
    struct relay_sessions sessions = { 0 };
    struct buffer text = { 0 };
    if (!failed(err) && relay_connect(&relay, err) && relay_list(&relay, &sessions, err))
        for (size_t i = 0; i < sessions.count; i++)
            add_session(&text, &relay, &sessions, i);
    relay_close(&relay);
    output_write_whole(call, &text, err);
    buffer_free(&text);
    arena_free(&sessions.arena);
    return true;
}
