/* Runs of packets, found from their headers or from an index file. */
#ifndef SOURCE_SPAN_H
#define SOURCE_SPAN_H

#include "source/cursor.h"

/* Packets of one stream that follow each other in one file. The spans of a file cover all its bytes: what is
 * in no packet belongs to the span after it, or to the last. */
struct span {
    const struct data_file *file;
    uint64_t start, end;            /* Its packets start from `start` and before `end`. */
    const struct stream_class *cls; /* NULL if it is not known. */
    uint64_t stream_id;
    bool has_times;                     /* They are full-width, and mean the same wherever reading starts. */
    bool steps_back;                    /* A packet ends before it begins. */
    uint64_t begin, last_begin, finish; /* In cycles. */
    uint64_t first_sequence, last_sequence;
};

struct span_list {
    struct span *items;
    size_t count, capacity;
    struct frame first, last; /* Valid if the list is not empty; an index gives only the first. */
    bool is_whole;            /* It reaches the end of the file. */
};

/* How finely to cut. A span always ends where its stream changes, or its time or sequence jumps. */
struct span_request {
    uint64_t span_bytes; /* A span that has this many takes no more packets. */
    size_t most_packets;
    bool may_use_index;
    bool may_leap; /* In a large file of small packets that are in order, only every few headers are read. */
};

/* Appends to an empty list. Damage is passed over in silence: reading the spans reports it. */
bool spans_find(struct reading *reading, const struct data_file *file, const struct span_request *request,
                struct span_list *list, runnel_error *err);

bool span_list_add(struct span_list *list, const struct span *span, runnel_error *err);
void span_list_free(struct span_list *list);

/* Reads the one packet header at `offset`. False if there is none, or with `err` set. */
bool span_probe(struct reading *reading, const struct data_file *file, uint64_t offset, struct frame *frame,
                runnel_error *err);

/* From span.c, for index.c. */
bool span_list_add_packet(struct span_list *list, const struct data_file *file, const struct frame *frame,
                          uint64_t span_bytes, runnel_error *err);

/* Fills the list from LTTng's index of the file. False, with the list empty, unless there is one and it
 * agrees with the data. */
bool spans_from_index(struct reading *reading, const struct data_file *file, uint64_t span_bytes,
                      struct span_list *list, runnel_error *err);

static inline bool spans_share_stream(const struct span *a, const struct span *b)
{
    return a->cls == b->cls && a->stream_id == b->stream_id;
}

#endif
