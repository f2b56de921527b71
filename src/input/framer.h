/* Cutting a file into packets, and saying what lies between them. */
#ifndef INPUT_FRAMER_H
#define INPUT_FRAMER_H

#include "ctf/decode/head.h"
#include "input/search.h"

struct framer {
    struct searcher searcher;
    struct head_shape shape;
    struct head_field cpu; /* Where `cpu_id` lies in packets of that shape. */
    uint64_t offset;       /* Where the next packet should start. */
    uint64_t last_size;    /* Of the last packet; 0 before the first. */
    bool size_changed;     /* The last two packets had different sizes. */
    bool is_unproven;      /* Neither the last packet's end nor its events confirmed its header. */
    /* If not 0, the last packet's events failed to decode, so other packets may start from this offset on. */
    uint64_t doubted;
};

enum gap_kind {
    GAP_NONE,
    GAP_DAMAGE,
    GAP_FILLER,
    GAP_STRAY, /* The whole file is not a data stream. */
};

/* Bytes that are in no packet. */
struct gap {
    enum gap_kind kind;
    uint64_t offset, size;
    bool is_cut;        /* The file ends inside a packet's header or context. */
    runnel_error cause; /* Why the bytes are damaged; not set if `is_cut`. */
};

void framer_init(struct framer *framer, struct window *window, uint64_t offset);

/* Finds the next packet, and describes what was skipped before it. False at the end of the file, which may
 * also come after a gap, or with `err` set. */
bool framer_next(struct framer *framer, struct frame *frame, struct gap *gap, runnel_error *err);

/* After a packet's events failed to decode, looks inside it for other packets that a wrong size covers. */
void framer_resolve_doubt(struct framer *framer, runnel_error *err);

/* Whether another packet starts before this one's declared end. */
static inline bool frame_is_clipped(const struct frame *frame)
{
    return frame->facts.total_bytes != PACKET_UNSIZED &&
           frame->stop - frame->offset < frame->facts.total_bytes;
}

#endif
