/* The records of trace-event JSON. Times are microseconds with three decimals. They count from the first
 * event, since viewers read them as doubles, which cannot hold the nanoseconds since 1970. */
#ifndef OUTPUT_PERFETTO_RECORDS_H
#define OUTPUT_PERFETTO_RECORDS_H

#include "base/number.h"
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

enum { KNOWN_NAME_BITS = 8, KNOWN_TRACKS = 64 };

/* Text that was written before, and is copied the next time. */
struct known_name {
    const char *name; /* NULL while the slot is free. */
    size_t size;
    char json[64];
};

struct known_track {
    struct timeline_track track;
    size_t size; /* 0 while the slot is free. */
    char json[3 * NUMBER_ROOM];
};

struct timeline {
    struct buffer out;
    struct timeline_tracks tracks;
    int64_t origin; /* TIME_NONE before the first event. */
    struct known_name names[1 << KNOWN_NAME_BITS];
    struct known_track known_tracks[KNOWN_TRACKS];
};

static inline void timeline_note_time(struct timeline *timeline, int64_t time)
{
    if (timeline->origin == TIME_NONE)
        timeline->origin = time;
}

/* The caller adds any other members, and closes it. A name is known by its address, so but for a counter's it
 * must last as long as the timeline. */
void timeline_open_record(struct timeline *timeline, enum record_kind kind, const char *name,
                          struct timeline_track track, int64_t time);

void timeline_add_duration(struct buffer *out, int64_t begin, int64_t end);
void timeline_add_integer(struct buffer *out, int64_t number);

#endif
