/* The records of trace-event JSON. Times are microseconds with three decimals. They count from the first
 * event, since viewers read them as doubles, which cannot hold the nanoseconds since 1970. */
#ifndef OUTPUT_PERFETTO_RECORDS_H
#define OUTPUT_PERFETTO_RECORDS_H

#include "output/perfetto/tracks.h"

enum record_kind {
    RECORD_INSTANT,
    RECORD_SPAN,
    RECORD_ASYNC_BEGIN,
    RECORD_ASYNC_END,
    RECORD_COUNTER,
    RECORD_RUN,
    RECORD_STATE,
    RECORD_ARROW_START,
    RECORD_ARROW_END,
};

enum { PLAIN_NAME_BITS = 8 };

/* A name that was found to need no escapes. */
struct plain_name {
    char text[64];
    uint8_t size;
};

struct timeline {
    struct buffer out;
    struct timeline_tracks tracks;
    int64_t origin;                                /* TIME_NONE before the first event. */
    struct plain_name names[1 << PLAIN_NAME_BITS]; /* By a hash of where each was last read from. */
};

static inline void timeline_note_time(struct timeline *timeline, int64_t time)
{
    if (timeline->origin == TIME_NONE)
        timeline->origin = time;
}

/* The caller adds any other members, and closes it. */
void timeline_open_record(struct timeline *timeline, enum record_kind kind, const char *name,
                          struct timeline_track track, int64_t time);

void timeline_add_duration(struct buffer *out, int64_t begin, int64_t end);
void timeline_add_integer(struct buffer *out, int64_t number);

#endif
