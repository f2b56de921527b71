/* Runs of packets, found from their headers. */
#ifndef SOURCE_SPAN_H
#define SOURCE_SPAN_H

#include "source/ledger.h"

/* Packets of one stream that follow each other in one file. The spans of a file cover all its bytes: what is
 * in no packet belongs to the span after it, or to the last. */
struct span {
    const struct data_file *file;
    uint64_t start, end;            /* Its packets start from `start` and before `end`. */
    uint64_t first_packet;          /* The offset; past `start` if damage comes first. */
    const struct stream_class *cls; /* NULL if it is not known. */
    uint64_t stream_id, cpu;        /* The CPU is 0 unless spans were cut by it. */
    bool has_times;                 /* They are full-width, and mean the same wherever reading starts. */
    bool steps_back;                /* A packet ends before it begins. */
    bool has_damage, has_events;
    uint64_t begin, last_begin, finish; /* In cycles; of narrow times, only the low bits. */
    uint64_t longest_step;              /* From one packet's begin to the next one's. */
    uint64_t packet_count, first_sequence, last_sequence, first_discarded, last_discarded;
    struct loss_counts lost_before; /* What its first packet reveals, when the file is read in order. */
};

/* The rest of what a search finds is for those who judge the whole file. */
struct span_list {
    struct span *items;
    size_t count, capacity;
    struct frame first, last; /* Valid if the list is not empty. */
    uint64_t packet_count;
    uint64_t data_end; /* Where its last packet or its last damage ends; only filler follows. */
    bool is_whole;     /* It reaches the end of the file. */
    bool is_stray, has_damage;
    struct cpu_evidence cpus;
};

/* How finely to cut. A span always ends where its stream changes, or its time or sequence jumps. */
struct span_request {
    uint64_t span_bytes; /* A span that has this many takes no more packets. */
    size_t most_packets;
    uint64_t start; /* Of the first packet wanted. */
    bool by_cpu;
};

/* Appends to an empty list. Damage is passed over in silence: reading the spans reports it. */
bool spans_find(struct reading *reading, const struct data_file *file, const struct span_request *request,
                struct span_list *list, runnel_error *err);

bool span_list_add(struct span_list *list, const struct span *span, runnel_error *err);
void span_list_free(struct span_list *list);

struct span span_of_packet(const struct data_file *file, const struct frame *frame);

/* Reads the one packet header at `offset`. False if there is none, or with `err` set. */
bool span_probe(struct reading *reading, const struct data_file *file, uint64_t offset, struct frame *frame,
                runnel_error *err);

/* The same for the first packet that starts from `offset` and before `end`, found by its magic number. */
bool span_search(struct reading *reading, const struct data_file *file, uint64_t offset, uint64_t end,
                 struct frame *frame, runnel_error *err);

static inline bool spans_share_stream(const struct span *a, const struct span *b)
{
    return a->cls == b->cls && a->stream_id == b->stream_id && a->cpu == b->cpu;
}

#endif
