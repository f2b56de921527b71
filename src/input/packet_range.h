/* Runs of packets, found from their headers. */
#ifndef INPUT_PACKET_RANGE_H
#define INPUT_PACKET_RANGE_H

#include "input/loss_counters.h"

/* Packets of one stream that follow each other in one file. The packet ranges of a file cover all its bytes:
 * what is in no packet belongs to the packet range after it, or to the last. */
struct packet_range {
    const struct data_file *file;
    uint64_t start, end;            /* Its packets start from `start` and before `end`. */
    uint64_t first_packet;          /* The offset of its first packet; past `start` if damage comes first. */
    const struct stream_class *cls; /* NULL if it is not known. */
    uint64_t stream_id, cpu;        /* The CPU is 0 unless packet ranges were cut by it. */
    /* Its times have 64 bits, and so mean the same wherever reading starts. */
    bool has_times;
    bool steps_back; /* A packet ends before it begins. */
    bool has_damage, has_events;
    uint64_t begin, last_begin, finish; /* In cycles; of narrow times, only the low bits. */
    uint64_t longest_step;              /* From one packet's begin to the next one's. */
    uint64_t packet_count, first_sequence, last_sequence, first_discarded, last_discarded;
    /* The losses that its first packet reports, when the file is read in order. */
    struct loss_counts lost_before;
    /* Of one that is a whole file: its finer ranges, if opening found and kept them. Otherwise NULL. */
    const struct kept_ranges *finer;
};

struct kept_ranges {
    size_t count;
    struct packet_range items[];
};

/* The packet ranges of a file, and what else their search found out about the file as a whole. */
struct packet_range_list {
    struct packet_range *items;
    size_t count, capacity;
    struct frame first, last; /* Valid if the list is not empty. */
    uint64_t packet_count;
    uint64_t data_end; /* Where its last packet or its last damage ends; only filler follows. */
    bool is_whole;     /* It reaches the end of the file. */
    bool is_stray, has_damage;
    struct cpu_evidence cpus;
};

/* How finely to cut. A packet range always ends where its stream changes, or its time or sequence jumps. */
struct packet_range_request {
    uint64_t range_bytes; /* A packet range that has this many takes no more packets. */
    size_t most_packets;
    uint64_t start; /* Of the first packet wanted. */
    bool by_cpu;
};

/* Appends to an empty list. Damage is passed over in silence: reading the packet ranges reports it. */
bool packet_ranges_find(struct read_context *reading, const struct data_file *file,
                        const struct packet_range_request *request, struct packet_range_list *list,
                        runnel_error *err);

bool packet_range_list_add(struct packet_range_list *list, const struct packet_range *range,
                           runnel_error *err);
void packet_range_list_free(struct packet_range_list *list);

struct packet_range range_of_packet(const struct data_file *file, const struct frame *frame);

/* Reads the one packet header at `offset`. False if there is none, or with `err` set. */
bool packet_probe(struct read_context *reading, const struct data_file *file, uint64_t offset,
                  struct frame *frame, runnel_error *err);

/* The same for the first packet that starts from `offset` and before `end`, found by its magic number. */
bool packet_search(struct read_context *reading, const struct data_file *file, uint64_t offset, uint64_t end,
                   struct frame *frame, runnel_error *err);

static inline bool packet_ranges_share_stream(const struct packet_range *a, const struct packet_range *b)
{
    return a->cls == b->cls && a->stream_id == b->stream_id && a->cpu == b->cpu;
}

static inline bool packet_ranges_mix_streams(const struct packet_range_list *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (!packet_ranges_share_stream(&list->items[0], &list->items[i]))
            return true;
    return false;
}

#endif
