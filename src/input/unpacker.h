/* Restoring protected packets. With a pool, those that follow are restored on its threads meanwhile. */
#ifndef INPUT_UNPACKER_H
#define INPUT_UNPACKER_H

#include "input/seal_packets.h"

/* A zeroed unpacker is ready. */
struct unpacker {
    struct restoration *first, *last;
    size_t count;
    uint64_t next_offset;
    struct seal_progress progress;
};

/* Whether a packet is protected, or should be. */
static inline bool unpacker_is_needed(const struct window *window, const struct packet_facts *facts)
{
    return packet_is_protected(&facts->protection) || window_needs_encryption(window);
}

/* Starts the cursor on a protected packet's first event, and the pool on the packets before `end`. If the
 * packet cannot be restored or is refused, `cause` is set; `err` is for failures that end the reading. It is
 * true and still sets `cause` if sealed packets are missing before this one. */
bool unpacker_enter(struct unpacker *unpacker, struct packet_cursor *cursor, const struct frame *frame,
                    uint64_t end, runnel_error *cause, runnel_error *err);

/* Waits for the work under way, and drops it. */
void unpacker_clear(struct unpacker *unpacker, struct read_context *reading);

#endif
