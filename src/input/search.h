/* Searching for the next real packet after damage, at any byte offset. Checking a candidate costs time, so
 * the search may check only so much for each byte that it skips. That keeps it linear, whatever the data
 * holds. */
#ifndef INPUT_SEARCH_H
#define INPUT_SEARCH_H

#include "input/packet_cursor.h"

struct searcher {
    struct window *window;
    uint64_t credit;
    uint64_t last_begin, last_end; /* Of the last packet taken, if they are full-width. */
    uint64_t largest;              /* The size of the largest packet taken. */
    bool has_packet;               /* A packet has been accepted, so `has_other_uuid` is known. */
    bool has_other_uuid;
    bool saw_magic;
    bool is_skimming; /* Only headers are wanted, so a look ahead may move the window. */
};

/* The packet must start from `from` up to, but not at, `to`. */
struct search_range {
    uint64_t from, to;
    bool chains_to_end; /* It and its successors must end exactly at `to`. */
    /* The range is inside the last packet, so a payload there has no later time than its end. */
    bool is_in_last;
    /* The bytes before this offset decode as events, so a candidate that lies wholly among them is part of a
     * payload. */
    uint64_t decoded_to;
    /* The bytes before this offset probably belong to a damaged packet, so an older candidate among them is
     * part of a payload. */
    uint64_t extent;
};

enum trial { TRIAL_CLEAN, TRIAL_CUT, TRIAL_BAD };

void searcher_init(struct searcher *searcher, struct window *window);

/* Notes a packet that was taken. */
void searcher_learn(struct searcher *searcher, const struct frame *frame);

/* Whether the file ends, or a magic number stands, exactly at `offset`. */
bool search_is_boundary(struct searcher *searcher, uint64_t offset, runnel_error *err);

/* Walks a packet's events, and delivers none. */
enum trial search_try(struct searcher *searcher, const struct frame *frame, runnel_error *err);

/* False if there is none, or with `err` set. */
bool search_packet(struct searcher *searcher, const struct search_range *range, struct frame *found,
                   runnel_error *err);

/* Whether the bytes from `offset` to the end of the file are all zero or all 0xFF. */
bool search_is_filler(struct window *window, uint64_t offset, runnel_error *err);

/* The end of the file. A pipe is read to its end, and nothing of it is kept. */
uint64_t search_file_end(struct window *window, runnel_error *err);

#endif
