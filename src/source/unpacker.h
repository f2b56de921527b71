/* Restoring protected packets. With a pool, those that follow are restored on its threads meanwhile. */
#ifndef SOURCE_UNPACKER_H
#define SOURCE_UNPACKER_H

#include "source/cursor.h"

/* A zeroed unpacker is ready. */
struct unpacker {
    struct restoration *first, *last;
    size_t count;
    uint64_t next_offset;
};

/* Gives the restored bytes of a packet that the file holds whole, and starts on the packets before `end`. If
 * the packet cannot be restored, `cause` is set; `err` is for failures that end the reading. */
bool unpacker_restore(struct unpacker *unpacker, struct window *window, const struct frame *frame,
                      uint64_t end, struct buffer *plain, uint64_t *plain_bits, runnel_error *cause,
                      runnel_error *err);

/* Waits for the work under way, and drops it. */
void unpacker_clear(struct unpacker *unpacker, struct reading *reading);

#endif
