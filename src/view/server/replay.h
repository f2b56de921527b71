/* Reading events again, from the index's checkpoint before them, and writing them for the page. */
#ifndef VIEW_SERVER_REPLAY_H
#define VIEW_SERVER_REPLAY_H

#include "ctf/decode/field_access.h"
#include "view/server/request.h"

/* The place of an event: its time, and how many of the replay's events come before it at that time. */
struct event_place {
    int64_t time; /* TIME_NONE for an event that has none. */
    uint64_t skip;
};

struct replayed {
    const runnel_event *event;
    const runnel_thread *who;
    struct event_place place;
};

/* Returns false to end the replay. */
typedef bool event_visitor(void *context, const struct replayed *replayed, runnel_error *err);

/* A zeroed one is ready for replay_begin(). */
struct replay {
    struct request *request;
    struct snapshot *snapshot;
    struct query filtered;
    struct index_track track;
    bool has_track;
    bool includes_subjects; /* A thread's track also has the events that woke it or switched to it. */
    struct field_access access;
    struct buffer value;
};

/* It keeps the events that pass the request's parameter `where`, and are of a track unless that is NO_TRACK.
 * Whatever it returns, replay_free() must follow. */
bool replay_begin(struct replay *replay, struct request *request, uint32_t track, runnel_error *err);
void replay_free(struct replay *replay);

/* Visits the events from a place up to and including a time. */
bool replay_run(struct replay *replay, struct event_place from, int64_t end, event_visitor *visit,
                void *context, runnel_error *err);

const char *replayed_name(const struct replayed *replayed);

/* The track of a thread; NO_TRACK if it has none. */
uint32_t track_of_thread(const struct viewer *viewer, const runnel_thread *who);

/* Writes an element of an array of events. */
void replay_put_event(struct replay *replay, const struct replayed *replayed);

#endif
