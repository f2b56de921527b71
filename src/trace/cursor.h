/* A cursor runs one query on one trace, and gives its events in order of time. One thread at a time. */
#ifndef TRACE_CURSOR_H
#define TRACE_CURSOR_H

#include "base/pool.h"
#include "input/stream.h"
#include "system/checkpoint.h"
#include "trace/class_filter.h"

enum { RUN_ROOM = 512 }; /* The most events that are taken at once. */

struct cursor;

/* Zeroed, they give the events that the query selects. */
struct cursor_opts {
    struct class_wishes classes;
    bool follows_threads; /* The query's filters may need that anyway. */
    /* With `follows_threads`: events of the wanted classes are given even if the query leaves them out, and
     * so are some of other classes. Their event_thread tells which are selected. */
    bool gives_unselected;
    bool reads_past_end; /* Events after the range are followed too. */
    bool reads_ahead;    /* With `follows_threads`: a second thread may read and merge. Never with pinning. */
    bool is_silent;      /* It gives no notices, and reads past damage and outside a stream intersection. */
    struct name_pool *names;             /* For names that must outlast the cursor; may be NULL. */
    const struct checkpoint *checkpoint; /* If set, reading goes on from there. */
};

/* What the query and the options point to must outlast the cursor. `opts` may be NULL. */
struct cursor *cursor_open(struct trace *trace, const struct query *query, const struct cursor_opts *opts,
                           runnel_error *err);

/* It may be NULL. */
void cursor_close(struct cursor *cursor);

/* Takes the next events, and returns how many: 0 at the end, at a pause, or with `err` set. They last until
 * the next call, unless they are pinned. */
size_t cursor_take(struct cursor *cursor, const runnel_event *const **run, runnel_error *err);

/* Makes the next call give the last `count` events of the last run again. */
void cursor_put_back(struct cursor *cursor, size_t count);

/* From now on, no run is longer than this, so that the system does not learn of events that will not be
 * shown. */
void cursor_bound_runs(struct cursor *cursor, uint64_t count);

/* Goes to the first selected event at or after `time`. A trace that is read once can only go forward. */
void cursor_seek(struct cursor *cursor, struct wide time);

/* With threads followed: stops before the first event at or after `time`, until another time is set. */
void cursor_pause_at(struct cursor *cursor, int64_t time);
bool cursor_is_paused(const struct cursor *cursor);

/* Before it starts, with threads followed: makes it read from the trace's start, as it does anyway where an
 * event's thread may depend on what came before the query's range. */
void cursor_read_from_start(struct cursor *cursor);
bool cursor_reads_from_start(const struct cursor *cursor);

/* Opens its streams, which taking events does too. False with `err` set. */
bool cursor_start(struct cursor *cursor, runnel_error *err);
bool cursor_has_started(const struct cursor *cursor);

/* Before it starts: makes it find out the next even if its range has no end. */
void cursor_learn_order(struct cursor *cursor);

/* Once it has started on a range with an end: whether the packets of every stream are in order of time. */
bool cursor_is_in_order(const struct cursor *cursor);

/* Fails if `err` is set, or the reading has failed: when it was stopped, or at damage if it is strict. It
 * also calls the progress handler. */
bool cursor_check(struct cursor *cursor, runnel_error *err);

struct trace *cursor_trace(const struct cursor *cursor);
const struct query *cursor_query(const struct cursor *cursor);
struct pool *cursor_pool(const struct cursor *cursor);
const struct notice_sink *cursor_notices(const struct cursor *cursor);
uint64_t cursor_taken(const struct cursor *cursor);

/* NULL unless threads are followed. Seeking makes a new one. */
struct system *cursor_system(const struct cursor *cursor);

/* Who made the events from `run` on, which points into the last run; NULL unless threads are followed. */
const struct event_thread *cursor_threads(const struct cursor *cursor, const runnel_event *const *run);

/* The same for one event of the last run; NULL if it is none. */
const struct event_thread *cursor_thread_of(struct cursor *cursor, const runnel_event *event);

/* Whether the query's filters hold for a thread whatever its event is. */
bool cursor_selects_thread(struct cursor *cursor, const runnel_thread *thread, runnel_error *err);

/* For pipelines that hand events to other threads. While pinning is on, the memory that events point into is
 * not used again. Memory that the cursor is done with gathers until it is taken, and must be released once
 * the events given before that are done with. */
void cursor_pin(struct cursor *cursor, bool is_on);
size_t cursor_pinned_bytes(const struct cursor *cursor);
struct chunk *cursor_take_pinned(struct cursor *cursor);
void cursor_release(struct cursor *cursor, struct chunk *chunks);

/* The rest is for those who need packets, and so read the streams by themselves. */

/* Whether that is possible: the query needs no merged order, and no stream has been read from. */
bool cursor_can_split(const struct cursor *cursor);

struct read_context *cursor_reading(struct cursor *cursor);

/* The times that are selected in one folder. */
struct time_range cursor_range(const struct cursor *cursor, const struct trace_folder *folder);

/* The stream of that index, and the part of it that can hold selected events. NULL with `err` set. No stream
 * may be open on an earlier result for that index. */
const struct layout *cursor_locate(struct cursor *cursor, size_t index, struct extent *extent,
                                   runnel_error *err);

/* Moves the selected events of one stream's batch to its front, and returns how many there are. */
size_t cursor_keep(struct cursor *cursor, const struct time_range *range, runnel_event *events, size_t count,
                   runnel_error *err);

/* While merging a finished trace: the stream of that index. An event of the last run is of the packet that
 * its stream stands in. NULL once it has ended. */
const struct stream *cursor_stream(const struct cursor *cursor, size_t index);

#endif
