/* Telling each event's thread: from its own fields, or by following the scheduler through the merged events.
 * With a tracker, the selection is applied after the merge, since unwanted events may tell who runs. */
#ifndef READER_TRACKER_H
#define READER_TRACKER_H

#include "reader/select.h"
#include "reader/threads.h"

enum { TRACKER_ROOM = 512 };

/* Who made one event. */
struct actor {
    runnel_thread who;
    struct thread *thread; /* NULL if it is not known. What it holds may be newer than the event. */
    const struct processor *processor;
    const struct course *course; /* Of the event's stream. It is up to date until the next run is taken. */
    int64_t ran_since;           /* At a switch away from `thread`, if nothing was lost; else TIME_NONE. */
    int64_t running_since;       /* When `thread` took its processor; INT64_MAX if that is not known. */
    bool is_in_kernel;
};

/* The tracker's state for one stream; see trail.h. */
struct trail;

struct tracker {
    struct actor actors[TRACKER_ROOM]; /* For the events that tracker_sift() kept. */
    struct threads threads;
    struct course all_streams; /* It has a gap wherever some stream has. */

    /* Private. */
    struct wide floor; /* Earlier events are not given. */
    struct sieve *sieve;
    struct arena arena;
    struct array habits, uses; /* By plan number. */
    struct array by_file;      /* The trail that last read from each. */
    struct trail *trails;
    unsigned notice_kinds; /* Those since the last batch, a bit for each. */
};

/* The sieve is the reader's own, and must outlast it. */
struct tracker *tracker_new(struct sieve *sieve, runnel_error *err);
void tracker_free(struct tracker *tracker);

/* Before the streams are read again. */
void tracker_restart(struct tracker *tracker);

/* For streams that cannot be read again: events before `time` are followed, but not given. */
void tracker_skip_to(struct tracker *tracker, struct wide time);

/* A notice of the stream that is being read. */
static inline void tracker_note(struct tracker *tracker, const runnel_notice *notice)
{
    tracker->notice_kinds |= 1U << notice->kind;
}

/* In place of sieve_keep(), once every earlier event of the stream has been sifted. `*trail` is NULL at
 * first. A `count` of 0 says that the stream has ended; otherwise at least one event is kept. */
size_t tracker_keep(struct tracker *tracker, struct trail **trail, const struct time_range *range,
                    runnel_event *events, size_t count, runnel_error *err);

/* Follows up to TRACKER_ROOM merged events, moves the selected ones to the front, and returns how many. */
size_t tracker_sift(struct tracker *tracker, const runnel_event **run, size_t count, runnel_error *err);

#endif
