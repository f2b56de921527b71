#include "input/loss_counters.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_COUNTED_STREAMS = 1024 };

static bool is_same_stream(const struct stream_counters *a, const struct stream_counters *b)
{
    return a->class_id == b->class_id && a->stream_id == b->stream_id;
}

static bool has_same_counters(const struct stream_counters *a, const struct stream_counters *b)
{
    return is_same_stream(a, b) && a->cpu == b->cpu;
}

/* A narrow time that is far behind is more likely a later one that has wrapped. */
static bool begins_before_end(const struct stream_counters *latest, const struct packet_facts *facts)
{
    uint64_t mask = facts->begin_mask,
             end = latest->end - latest->begin > UINT64_MAX / 2 ? latest->begin : latest->end;
    uint64_t lead = (MAX(end, latest->clock) - facts->begin) & mask;
    return lead && lead <= (mask == UINT64_MAX ? mask / 2 : mask / 8);
}

/* Weighs whether each CPU numbers its own packets, where the CPU changes. `latest` has the counters as of the
 * stream's last packet, and `own` as of this CPU's last. Returns this packet's vote. */
static int weigh_cpu_change(struct cpu_evidence *cpus, const struct stream_counters *latest,
                            const struct stream_counters *own, const struct packet_facts *facts)
{
    const uint64_t mask = facts->sequence_mask, step = (facts->sequence - latest->sequence) & mask;
    const bool is_known = own->turn != 0,
               follows_own = is_known && ((facts->sequence - own->sequence) & mask) == 1;
    const bool steps_back = mask && (!step || step > mask / 2), overlaps = begins_before_end(latest, facts);
    int vote = step == 1 ? -!follows_own : mask && (steps_back || follows_own || (overlaps && !is_known));
    cpus->sequence_votes += vote;
    cpus->has_changed = true;
    cpus->lacks_sequence = !mask;
    cpus->lacks_times = !facts->begin_mask;
    /* Where a ring wraps or a tracer restarts, the time and both counters step back together. That counts as
     * only one vote. */
    if (steps_back)
        return vote;
    cpus->times_overlap |= overlaps;
    cpus->discarded_falls |= counter_falls(latest->discarded, facts->discarded, facts->discarded_mask) &&
                             (facts->discarded_mask > UINT8_MAX || facts->discarded == own->discarded);
    return vote;
}

/* A counter that is not known to be this CPU's own continues from the stream's last packet. */
static void change_cpu(struct cpu_evidence *cpus, const struct stream_counters *latest,
                       struct stream_counters *own, const struct packet_facts *facts)
{
    const bool fits_own = weigh_cpu_change(cpus, latest, own, facts) > 0 && cpus->sequence_votes >= 0;
    if (!fits_own && !cpus_own_sequence(cpus)) {
        own->sequence = latest->sequence;
        own->packet_count = latest->packet_count;
    }
    const bool borrows = !fits_own && !cpus_own_discarded(cpus);
    own->discarded = borrows                  ? latest->discarded
                     : own->borrows_discarded ? own->own_discarded
                                              : own->discarded;
    own->borrows_discarded = borrows;
    if (fits_own || cpus_are_streams(cpus))
        return;
    own->begin = latest->begin;
    own->end = latest->end;
    own->clock = latest->clock;
    own->last_cycles = latest->last_cycles;
}

static bool put_aside(struct loss_counters *loss_counters, runnel_error *err)
{
    if (!loss_counters->others &&
        !(loss_counters->others = calloc(MOST_COUNTED_STREAMS, sizeof *loss_counters->others)))
        return fail_memory(err);
    size_t i = 0;
    while (i < loss_counters->other_count &&
           !has_same_counters(&loss_counters->others[i], &loss_counters->current))
        i++;
    if (i == loss_counters->other_count)
        i = loss_counters->other_count < MOST_COUNTED_STREAMS ? loss_counters->other_count++
                                                              : MOST_COUNTED_STREAMS - 1;
    loss_counters->current.turn = ++loss_counters->turns;
    loss_counters->others[i] = loss_counters->current;
    return true;
}

static COLD bool change_stream(struct loss_counters *loss_counters, const struct frame *frame,
                               runnel_error *err)
{
    if (loss_counters->current.packet_count && !put_aside(loss_counters, err))
        return false;
    struct stream_counters next = { .class_id = frame->facts.stream->id,
                                    .stream_id = frame->facts.stream_id,
                                    .cpu = frame->cpu };
    const struct stream_counters *latest = NULL;
    for (size_t i = 0; i < loss_counters->other_count; i++) {
        const struct stream_counters *other = &loss_counters->others[i];
        if (is_same_stream(other, &next) && (!latest || other->turn > latest->turn))
            latest = other;
        if (has_same_counters(other, &next))
            next = *other;
    }
    if (latest && latest->cpu != next.cpu)
        change_cpu(&loss_counters->cpus, latest, &next, &frame->facts);
    loss_counters->current = next;
    return true;
}

bool loss_counters_select(struct loss_counters *loss_counters, const struct frame *frame, runnel_error *err)
{
    const struct stream_counters *current = &loss_counters->current;
    return (current->class_id == frame->facts.stream->id && current->stream_id == frame->facts.stream_id &&
            current->cpu == frame->cpu) ||
           change_stream(loss_counters, frame, err);
}

void loss_counters_free(struct loss_counters *loss_counters)
{
    free(loss_counters->others);
    *loss_counters = (struct loss_counters){ 0 };
}

int64_t notice_time(const struct data_file *file, const struct stream_class *cls, uint64_t cycles)
{
    int64_t time =
        cls && cls->clock ? time_narrow(clock_time(cls->clock, file->origin.shift, cycles)) : TIME_WIDE;
    return time == TIME_WIDE ? RUNNEL_NO_TIME : time;
}

uint64_t count_missing_packets(const struct stream_counters *counters, const struct packet_facts *facts)
{
    uint64_t step =
        counters->packet_count ? counter_rise(counters->sequence, facts->sequence, facts->sequence_mask) : 0;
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

static COLD void report_packets(const struct stream_counters *counters, const struct notice_sink *sink,
                                const struct data_file *file, const struct frame *frame, uint64_t missing)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_LOST_PACKETS);
    notice.packets = missing;
    set_times(&notice, file, &frame->facts, MAX(counters->begin, counters->end), frame->facts.begin);
    if (file->folder->is_recording)
        notice_report(sink, &notice, GRAVITY_WARNING, file->path, RUNNEL_NO_OFFSET,
                      "events may be missing where the file is damaged");
    else
        notice_report(sink, &notice, GRAVITY_WARNING, file->path, frame->offset,
                      "%" PRIu64 " packet%s lost: the sequence numbers go from %" PRIu64 " to %" PRIu64,
                      missing, missing == 1 ? " was" : "s were", counters->sequence, frame->facts.sequence);
}

static COLD void report_events(const struct stream_counters *counters, const struct notice_sink *sink,
                               const struct data_file *file, const struct frame *frame, uint64_t count)
{
    const struct packet_facts *facts = &frame->facts;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DISCARDED_EVENTS);
    bool counts_at_begin = file->origin.model->discarded_before || !packet_has_end(facts);
    uint64_t begin = counts_at_begin ? counters->begin : counters->end;
    set_times(&notice, file, facts, counters->packet_count ? begin : facts->begin,
              counts_at_begin ? facts->begin : facts->end);
    /* A stream that starts late, as in a snapshot, also counts what was discarded before it. */
    bool is_exact = counters->packet_count || !facts->sequence;
    notice.events = is_exact ? count : 0;
    /* The packets of another format are in no file that the user has. */
    notice_report(sink, &notice, GRAVITY_WARNING, file->path,
                  file->folder->is_recording ? RUNNEL_NO_OFFSET : frame->offset,
                  "the tracer discarded %" PRIu64 " event%s%s", count, plural(count),
                  is_exact ? "" : " in or before the first packet here");
}

struct loss_counts stream_counters_enter(struct stream_counters *counters, const struct notice_sink *sink,
                                         const struct data_file *file, const struct frame *frame,
                                         bool follows_damage)
{
    const struct packet_facts *facts = &frame->facts;
    uint64_t missing = follows_damage ? 0 : count_missing_packets(counters, facts);
    uint64_t discarded = counter_rise(counters->discarded, facts->discarded, facts->discarded_mask);
    /* The count in a damaged packet may be garbage, so a lower count after one is not taken for a wrap. */
    if (follows_damage && facts->discarded < counters->discarded)
        discarded = 0;
    if (missing)
        report_packets(counters, sink, file, frame, missing);
    if (discarded)
        report_events(counters, sink, file, frame, discarded);
    counters->packet_count++;
    counters->cpu = frame->cpu;
    counters->own_discarded += discarded;
    counters->sequence = facts->sequence;
    counters->discarded = facts->discarded;
    counters->begin = facts->begin;
    counters->end = facts->end;
    return (struct loss_counts){ missing, discarded };
}

bool model_counts_losses(const struct model *model)
{
    /* `perf data convert` declares the counter, and leaves it at 0 whatever was lost. A perf.data file that
     * is read directly does count, and its dialect is not CTF. */
    if (model_is_from(model, "perf") && model->dialect && strstr(model->dialect, "CTF"))
        return false;
    bool is_in_header = field_with_role(model->packet_header, ROLE_DISCARDED) != NULL;
    for (size_t i = 0; !is_in_header && i < model->stream_count; i++)
        if (!field_with_role(model->streams[i]->packet_context, ROLE_DISCARDED))
            return false;
    return true;
}
