/* The members of a cursor, and what its two drivers share: lanes.c merges a finished trace, and live.c one
 * that grows. */
#ifndef TRACE_CURSOR_PRIVATE_H
#define TRACE_CURSOR_PRIVATE_H

#include "base/pool.h"
#include "trace/cursor.h"
#include "trace/merge.h"
#include "trace/trace_private.h"

/* One stream of the merge. */
struct merge_lane {
    struct stream *stream; /* Once it has ended, this and the batch are freed, and NULL. */
    runnel_event *batch;
    struct time_range range;
    struct stream_state *state; /* The system's. */
    bool is_open;
};

struct cursor {
    const runnel_event *run[RUN_ROOM];
    size_t run_count, put_back_count, last_asked;
    uint64_t most_in_run;         /* 0 for no bound. */
    struct event_thread *threads; /* One for each of `run`. */

    struct trace *trace;
    struct query query;
    struct cursor_opts opts;
    struct checkpoint checkpoint; /* One that it found by itself. */
    struct buffer checkpoint_bytes;
    struct wide seek_time;
    bool has_started; /* Events have been read, so a trace that is read once is spent. */
    bool is_merging;  /* The lanes stand where the next event is. */
    uint64_t taken;
    runnel_error failure; /* Ends the reading for good. */

    struct class_filter filter;
    struct live *live;

    struct merge_lane *lanes; /* One for each layout. */
    struct layout *layouts; /* Copies, made for seeking; one with no packet ranges has not been needed yet. */
    bool learns_order;
    struct read_ahead *ahead; /* NULL while the calling thread merges. */
    bool may_read_ahead;
    uint64_t batches_read, events_read, events_kept; /* By the calling thread, since the lanes started. */

    struct system *system;
    struct name_pool names;
    bool wants_history;          /* Its user does. */
    bool needs_history;          /* That, or an event's thread may depend on earlier events. */
    unsigned hidden_parts;       /* Of threads, a bit for each: see hide_parts() in following.c. */
    notice_kinds recent_notices; /* Since the last batch. */
    int64_t pause_time;
    const runnel_event *held[RUN_ROOM]; /* Merged, but not followed because of a pause. */
    size_t held_count;

    /* A thread that reads ahead writes these, so they share no cache line with the rest. */
    char gap[64];
    struct merge merge;
    struct read_context reading;
};

/* From cursor.c. A new cursor has no query yet. */
struct cursor *cursor_new(struct trace *trace, runnel_error *err);
void cursor_free(struct cursor *cursor);

/* For those who took the events some other way. Seeking starts the cursor again. */
void cursor_set_ended(struct cursor *cursor, runnel_error *err);

/* From following.c. */

/* Makes a new system, in the state that the reading starts from. */
bool following_restart(struct cursor *cursor, runnel_error *err);

/* Tells the system of one stream's batch. A `count` of 0 says that the stream has ended. `*state` is NULL at
 * first. */
bool following_add_batch(struct cursor *cursor, struct stream_state **state, const runnel_event *events,
                         size_t count, runnel_error *err);

/* Does that, and keeps the events that must be merged. */
size_t following_keep(struct cursor *cursor, struct stream_state **state, const struct time_range *range,
                      runnel_event *events, size_t count, runnel_error *err);

/* Copies the same events to `kept`, and changes nothing else, so another thread may call it. 0 if the batch
 * needs following_keep(). */
size_t following_keep_known(const struct cursor *cursor, const struct time_range *range,
                            const runnel_event *events, size_t count, runnel_event *kept);

/* Follows the first events of `run`, moves those to be given to its front, and returns how many there are. */
size_t following_select(struct cursor *cursor, size_t count, runnel_error *err);

/* From lanes.c. */
bool lanes_make(struct cursor *cursor, runnel_error *err);
bool lanes_start(struct cursor *cursor, runnel_error *err);
void lanes_close(struct cursor *cursor);
void lanes_free_layouts(struct cursor *cursor);

/* Puts up to `room` merged events in `run`. 0 at the end, or with `err` set. */
size_t lanes_merge(struct cursor *cursor, size_t room, runnel_error *err);

/* Makes the first events of a lane's batch its head, and pins their memory. */
void lanes_offer_batch(struct cursor *cursor, size_t index, size_t count);

/* Refills the drained lane, beginning with events that its stream has already given. There may be none. */
void lanes_resume_with(struct cursor *cursor, const runnel_event *events, size_t count, runnel_error *err);

/* Returns events that were merged but not given to the batches that they came from. */
void lanes_put_back(struct cursor *cursor, const runnel_event *const *events, size_t count);

/* The time of the earliest first event of any stream; WIDE_MAX if none has one. */
struct wide lanes_first_time(struct cursor *cursor, runnel_error *err);

/* Finds the part of a stream that can hold selected events, scanning the layout if need be. */
bool lanes_locate(struct cursor *cursor, struct layout *layout, struct extent *extent, runnel_error *err);

/* From read_ahead.c. Once it has started, the lanes are ahead of the events given, so after stopping they
 * must be closed. */
bool read_ahead_start(struct cursor *cursor, runnel_error *err);
size_t read_ahead_merge(struct cursor *cursor, size_t room, runnel_error *err);
void read_ahead_stop(struct cursor *cursor);

#endif
