/* What carries over from one packet of a stream to the next: the clock, and the tracer's counts of losses. */
#ifndef INPUT_LOSS_COUNTERS_H
#define INPUT_LOSS_COUNTERS_H

#include "input/packet_cursor.h"

struct loss_counts {
    uint64_t packets, events;
};

struct stream_counters {
    uint64_t class_id, stream_id, cpu;
    uint64_t packet_count;
    uint64_t sequence, discarded;
    uint64_t begin, end; /* Of the last packet, in cycles. */
    uint64_t clock, last_cycles;

    uint64_t turn;          /* Greater for counters that were in use more recently. */
    uint64_t own_discarded; /* The discarded events that this stream's own packets reported. */
    bool borrows_discarded; /* `discarded` went on from another CPU's count. */
};

/* Packets of one stream may name several CPUs. Then either each CPU writes its own packets to a shared link,
 * or one writer moves from CPU to CPU. What happens where the CPU changes tells which. */
struct cpu_evidence {
    int64_t sequence_votes; /* Above 0: more changes fit a sequence for each CPU than one for all. */
    bool has_changed, times_overlap, discarded_falls;
    bool lacks_sequence, lacks_times;
};

static inline bool cpus_own_sequence(const struct cpu_evidence *cpus)
{
    return cpus->sequence_votes > 0;
}

static inline bool cpus_own_discarded(const struct cpu_evidence *cpus)
{
    return cpus_own_sequence(cpus) || cpus->discarded_falls || (cpus->times_overlap && cpus->lacks_sequence);
}

/* If so, each CPU has its own clock and order, though one counter may still serve them all. */
static inline bool cpus_are_streams(const struct cpu_evidence *cpus)
{
    return cpus_own_discarded(cpus) || cpus->times_overlap || (cpus->lacks_sequence && cpus->lacks_times);
}

/* Start with a zeroed one. One file may hold the packets of several streams, each with its own counters. */
struct loss_counters {
    struct stream_counters current;
    struct stream_counters *others;
    size_t other_count;
    uint64_t turns;
    struct cpu_evidence cpus;
};

/* Points `current` at the counters of the stream that a packet belongs to. */
bool loss_counters_select(struct loss_counters *loss_counters, const struct frame *frame, runnel_error *err);

/* Whether a trace with this metadata would show the events that its producer discarded. */
bool model_counts_losses(const struct model *model);

/* How much a counter rose. A narrow one wraps; one of 64 bits that falls was restarted. */
static inline uint64_t counter_rise(uint64_t from, uint64_t to, uint64_t mask)
{
    return mask == UINT64_MAX && to < from ? 0 : (to - from) & mask;
}

/* Whether a fall explains a counter's change better than a rise does. */
static inline bool counter_falls(uint64_t from, uint64_t to, uint64_t mask)
{
    return ((to - from) & mask) > mask / 2;
}

/* How many packets the sequence numbers say are missing before this one. */
uint64_t count_missing_packets(const struct stream_counters *counters, const struct packet_facts *facts);

/* Reports what the tracer lost before this packet, and updates the counters from it. Packets that are missing
 * after damage count as part of that damage, and not as the tracer's loss. Returns what it reported. */
struct loss_counts stream_counters_enter(struct stream_counters *counters, const struct notice_sink *sink,
                                         const struct data_file *file, const struct frame *frame,
                                         bool follows_damage);

void loss_counters_free(struct loss_counters *loss_counters);

/* A clock value as a notice gives it. `cls` may be NULL. */
int64_t notice_time(const struct data_file *file, const struct stream_class *cls, uint64_t cycles);

#endif
