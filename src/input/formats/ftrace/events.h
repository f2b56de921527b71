/* From the ring buffer's records to spooled events. A class is made when its first record is met. */
#ifndef INPUT_FORMATS_FTRACE_EVENTS_H
#define INPUT_FORMATS_FTRACE_EVENTS_H

#include "base/array.h"
#include "input/formats/ftrace/followed.h"
#include "input/formats/ftrace/kernel_text.h"
#include "input/formats/ftrace/tasks.h"

/* What all the streams share. Zeroed but for `model` and `kernel.tracing`, with the tasks loaded. */
struct event_maker {
    struct model *model;
    struct kernel_text kernel;
    struct tasks tasks;
    struct followed_tasks followed;
    struct buffer texts, format; /* Scratch. */
};

/* The classes of one stream class, by the id of their format. */
struct event_classes {
    const struct stream_class *stream;
    struct array by_type;
};

/* A record that cannot be understood is RUNNEL_INVALID, and adds nothing. It has at least 4 bytes. */
bool event_maker_add(struct event_maker *maker, struct event_classes *classes, struct spool_stream *stream,
                     uint64_t time, struct byte_run record, runnel_error *err);

void event_maker_free(struct event_maker *maker);

#endif
