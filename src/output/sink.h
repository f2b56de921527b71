/* Where output goes: a descriptor, whose reader may leave at any time. */
#ifndef OUTPUT_SINK_H
#define OUTPUT_SINK_H

#include "output/terminal.h"

struct sink {
    int descriptor;
    const char *name;              /* For messages. */
    bool is_closed;                /* A pipe that no one reads any more. That is no error. */
    enum terminal_content content; /* A terminal gets every other control character as an escape. */
};

/* Writes the buffer's content, which is whole lines, and empties it. False if the sink is closed, or with
 * `err` set. */
bool sink_write(struct sink *sink, struct buffer *bytes, runnel_error *err);

enum { SINK_BATCH_BYTES = 128 << 10 };

/* The same, but only once there is enough to be worth a system call. */
static inline bool sink_offer(struct sink *sink, struct buffer *bytes, runnel_error *err)
{
    return (bytes->size < SINK_BATCH_BYTES && !bytes->exhausted) || sink_write(sink, bytes, err);
}

#endif
