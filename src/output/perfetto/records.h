/* The records of trace-event JSON. Times are microseconds with three decimals. They count from the first
 * event, since viewers read them as doubles, which cannot hold the nanoseconds since 1970. */
#ifndef OUTPUT_PERFETTO_RECORDS_H
#define OUTPUT_PERFETTO_RECORDS_H

#include "output/perfetto/tracks.h"

struct timeline {
    struct buffer out;
    struct timeline_tracks tracks;
    int64_t origin; /* TIME_NONE before the first event. */
};

static inline void timeline_note_time(struct timeline *timeline, int64_t time)
{
    if (timeline->origin == TIME_NONE)
        timeline->origin = time;
}

/* `kind` holds the members that say what sort of record it is. The caller closes it. */
void timeline_open_record(struct timeline *timeline, const char *kind, const char *name,
                          struct timeline_track track, int64_t time);

void timeline_add_duration(struct buffer *out, int64_t begin, int64_t end);

#endif
