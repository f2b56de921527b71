#include "../command.h"
#include "../option_names.h"

#include "../stop.h"
#include "record/receive.h"
#include "rt/timing.h"

#include <inttypes.h>

enum { SHOWN_PER_KIND = 20 };

struct recv_settings {
    const char *metadata_path;
    uint64_t most_senders, idle_milliseconds;
};

static struct stop_catcher catcher = { .effect = STOP_ENDS_INPUT };

static bool take_idle(void *target, const char *text, runnel_error *err)
{
    uint64_t wait;
    if (!parse_wait(text, SECOND, &wait, err))
        return false;
    *(uint64_t *)target = (wait + MILLISECOND - 1) / MILLISECOND;
    return true;
}

static bool take_senders(void *target, const char *text, runnel_error *err)
{
    return take_u64(target, text, err) &&
           (*(uint64_t *)target - 1 < UINT16_MAX || fail(err, RUNNEL_USAGE, "expected 1 to %d", UINT16_MAX));
}

static const struct cli_option options[] = {
    { 0, "metadata", "FILE", "take plain CTF packets, which this metadata describes", take_text,
      OPTION_TARGET(struct recv_settings, metadata_path) },
    { 0, "idle", "DURATION", "end once packets have come, and then none for this long, such as 2s", take_idle,
      OPTION_TARGET(struct recv_settings, idle_milliseconds) },
    { 0, "max-senders", "N", "how many senders to follow at a time; 256 by default", take_senders,
      OPTION_TARGET(struct recv_settings, most_senders) },
};

struct notice_counts {
    struct report *report;
    uint64_t of_kind[REPORT_KINDS];
};

/* Anyone on the network can cause notices, so they are printed and counted but not stored. */
static void print_notice(void *context, const runnel_notice *notice)
{
    struct notice_counts *counts = context;
    bool is_error = notice->severity == RUNNEL_ERROR;
    uint64_t count = ++counts->of_kind[notice->kind];
    counts->report->error_count += is_error;
    counts->report->warning_count += !is_error;
    const runnel_error shown = with_option_names(&notice->report);
    if (count <= SHOWN_PER_KIND)
        error_print(&shown, is_error ? "error: " : "warning: ", stderr);
    else if (count == SHOWN_PER_KIND + 1)
        fputs("note: more messages like these are only counted in the totals\n", stderr);
}

static void begin_listening(const char *url)
{
    stop_catch(&catcher);
    fprintf(stderr, "listening on %s\n", url);
}

static void print_part(const char *before, uint64_t count, const char *thing)
{
    if (count)
        fprintf(stderr, "%s %" PRIu64 " %s%s", before, count, thing, plural(count));
}

static void print_totals(const struct udp_totals *totals)
{
    fprintf(stderr, "received %" PRIu64 " packet%s", totals->packets, plural(totals->packets));
    print_part(" from", totals->senders, "sender");
    print_part("; lost", totals->lost_packets, "packet");
    print_part(" with", totals->lost_events, "event");
    print_part("; dropped", totals->repeated, "repeated or late packet");
    print_part("; ignored", totals->refused, "datagram");
    fputc('\n', stderr);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct recv_settings *settings = own;
    if (!call->output.path || call->operands.count != 1) {
        error_set(err, RUNNEL_USAGE, "expected \"runnel recv udp://ADDRESS:PORT -w DIR\"");
        return;
    }
    struct notice_counts counts = { .report = &call->report };
    const struct receive_request request = {
        .url = call->operands.words[0],
        .folder = { .path = call->output.path,
                    .force = call->output.force,
                    .more_inputs = { settings->metadata_path } },
        .metadata_path = settings->metadata_path,
        .most_senders = (size_t)settings->most_senders,
        .idle_milliseconds = settings->idle_milliseconds,
        .sink = { .handler = print_notice, .context = &counts },
        .must_stop = &catcher.signal_number,
        .on_listening = begin_listening,
    };
    struct udp_totals totals;
    if (receive_traces(&request, &totals, err) || totals.packets)
        print_totals(&totals);
}

const struct command recv_command = {
    .name = "recv",
    .operands = "udp://ADDRESS:PORT -w DIR",
    .summary = "store the traces that arrive over UDP",
    .details = "Listens at one address, and stores a trace for each sender until it is interrupted.\n"
               "With port 0 it takes a free port, and says which.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct recv_settings),
    .writes_result = true,
    .run = run,
};
