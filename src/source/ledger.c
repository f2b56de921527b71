#include "source/ledger.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_ACCOUNTS = 256 };

static bool is_for(const struct account *account, const struct packet_facts *facts)
{
    return account->class_id == facts->stream->id && account->stream_id == facts->stream_id;
}

bool ledger_select(struct ledger *ledger, const struct packet_facts *facts, runnel_error *err)
{
    if (is_for(&ledger->current, facts))
        return true;
    struct account next = { .class_id = facts->stream->id, .stream_id = facts->stream_id };
    if (ledger->current.packet_count) {
        if (!ledger->others && !(ledger->others = calloc(MOST_ACCOUNTS, sizeof *ledger->others)))
            return fail_memory(err);
        size_t i = 0;
        while (i < ledger->other_count && !is_for(&ledger->others[i], facts))
            i++;
        if (i < ledger->other_count)
            next = ledger->others[i];
        else
            i = ledger->other_count < MOST_ACCOUNTS ? ledger->other_count++ : MOST_ACCOUNTS - 1;
        ledger->others[i] = ledger->current;
    }
    ledger->current = next;
    return true;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->others);
    *ledger = (struct ledger){ 0 };
}

int64_t notice_time(const struct data_file *file, const struct stream_class *cls, uint64_t cycles)
{
    int64_t time =
        cls && cls->clock ? time_narrow(clock_time(cls->clock, file->origin.shift, cycles)) : TIME_WIDE;
    return time == TIME_WIDE ? RUNNEL_NO_TIME : time;
}

uint64_t account_missing_packets(const struct account *account, const struct packet_facts *facts)
{
    uint64_t step =
        account->packet_count ? counter_rise(account->sequence, facts->sequence, facts->sequence_mask) : 0;
    return step ? step - 1 : 0;
}

static void set_times(runnel_notice *notice, const struct data_file *file, const struct packet_facts *facts,
                      uint64_t begin, uint64_t end)
{
    if (!facts->begin_mask || end < begin)
        return;
    notice->begin = notice_time(file, facts->stream, begin);
    notice->end = notice_time(file, facts->stream, end);
}

static COLD void report_packets(const struct account *account, const struct notice_sink *sink,
                                const struct data_file *file, const struct frame *frame, uint64_t missing)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_LOST_PACKETS);
    notice.packets = missing;
    set_times(&notice, file, &frame->facts, MAX(account->begin, account->end), frame->facts.begin);
    notice_report(sink, &notice, GRAVITY_WARNING, file->path, frame->offset,
                  "%" PRIu64 " packet%s lost: the sequence numbers go from %" PRIu64 " to %" PRIu64, missing,
                  missing == 1 ? " was" : "s were", account->sequence, frame->facts.sequence);
}

static COLD void report_events(const struct account *account, const struct notice_sink *sink,
                               const struct data_file *file, const struct frame *frame, uint64_t count)
{
    const struct packet_facts *facts = &frame->facts;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DISCARDED_EVENTS);
    bool counts_at_begin = file->origin.model->discarded_before || !packet_has_end(facts);
    uint64_t begin = counts_at_begin ? account->begin : account->end;
    set_times(&notice, file, facts, account->packet_count ? begin : facts->begin,
              counts_at_begin ? facts->begin : facts->end);
    /* A stream that starts late, as in a snapshot, also counts what was discarded before it. */
    bool is_exact = account->packet_count || !facts->sequence;
    notice.events = is_exact ? count : 0;
    notice_report(sink, &notice, GRAVITY_WARNING, file->path, frame->offset,
                  "the tracer discarded %" PRIu64 " event%s%s", count, plural(count),
                  is_exact ? "" : " in or before the first packet here");
}

void account_enter(struct account *account, const struct notice_sink *sink, const struct data_file *file,
                   const struct frame *frame, bool follows_damage)
{
    const struct packet_facts *facts = &frame->facts;
    uint64_t missing = follows_damage ? 0 : account_missing_packets(account, facts);
    uint64_t discarded = counter_rise(account->discarded, facts->discarded, facts->discarded_mask);
    /* The count in a damaged packet may be noise, so a fall after one is no wrap. */
    if (follows_damage && facts->discarded < account->discarded)
        discarded = 0;
    if (missing)
        report_packets(account, sink, file, frame, missing);
    if (discarded)
        report_events(account, sink, file, frame, discarded);
    account->packet_count++;
    account->sequence = facts->sequence;
    account->discarded = facts->discarded;
    account->begin = facts->begin;
    account->end = facts->end;
}
