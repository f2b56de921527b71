/* The viewer's index. One pass sorts a trace into lanes, whose items never overlap, and lanes belong to a
 * tree of tracks. One thread builds the index; any thread may query it meanwhile, and sees it up to the
 * frontier. Tracks, lanes, names and notices are numbered from 0 as they are found, and keep their numbers.
 * Texts last as long as the index, and may be invalid UTF-8. */
#ifndef VIEW_INDEX_INDEX_H
#define VIEW_INDEX_INDEX_H

#include "trace/pass.h"

#define NO_TRACK UINT32_MAX

struct view_index;

/* Opening and building. */

struct index_request {
    struct trace *trace;       /* It may grow. It must outlast the index, as must what the query points to. */
    const struct query *query; /* Copied. */
    bool avoids_cache;         /* Neither read nor keep a cached index. */
    /* The index is wanted for the cache's sake. It is kept however quickly it was built, it is an error if it
     * cannot be, and a cached one is checked whole. */
    bool needs_cache;
    const atomic_bool *is_provisional; /* While it is set, the trace's layouts may be wrong. May be NULL. */
};

/* Quick: takes a sound cached index if there is one, and else starts an empty one. NULL with `err` set. */
struct view_index *index_open(const struct index_request *request, runnel_error *err);

/* Reads the trace to its end, and moves the frontier at least every 100 ms and before it waits for a source
 * that grows. It returns at once if the index came from the cache. It fails with RUNNEL_STOPPED if the
 * trace's progress handler says so. What was indexed before a failure can still be queried. */
bool index_build(struct view_index *index, runnel_error *err);

/* Keeps a notice with the index, so that a cached index knows the trace's losses. The trace's notice handler
 * calls it, before or during index_build() and on that thread. */
void index_add_notice(struct view_index *index, const runnel_notice *notice);

/* The file in the cache that holds the index; NULL if there is none. */
const char *index_get_path(const struct view_index *index);

/* No other call may be running. It may be NULL. */
void index_close(struct view_index *index);

/* What is known so far. */

struct index_status {
    uint64_t version;       /* It grows whenever anything here changes. */
    uint64_t track_version; /* It grows whenever a track is added, renamed, moved or given a lane. */
    /* The selected time; TIME_NONE while that is not known. Until the index is complete, `end` is a guess
     * from the packets' headers, and never before the frontier. */
    int64_t begin, end;
    int64_t frontier; /* Every event before it has been indexed; TIME_NONE at first. */
    uint64_t event_count;
    uint32_t track_count, lane_count, name_count, notice_count;
    bool is_complete, is_cached;
    bool is_damaged; /* A query has failed on a bad page, and the file has left the cache. */
};

void index_get_status(struct view_index *index, struct index_status *status);

enum { MOST_OVERVIEW_BINS = 2048 };

/* How many events lie in each bin of 2^zoom nanoseconds, from `begin` on. */
struct index_overview {
    int64_t begin;
    unsigned zoom;
    size_t bin_count;
    uint64_t counts[MOST_OVERVIEW_BINS];
};

void index_get_overview(struct view_index *index, struct index_overview *overview);

/* NULL if there is no such name. */
const char *index_get_name(struct view_index *index, uint32_t number);

/* False if there is no such notice. */
bool index_get_notice(struct view_index *index, uint32_t number, runnel_notice *notice);

/* Tracks and lanes. */

/* Tracks with the same parent are shown in this order. */
enum track_kind {
    TRACK_CPU,
    TRACK_INTERRUPTS,
    TRACK_COUNTER,
    TRACK_EVENTS, /* Spans and instants that belong to no known thread. */
    TRACK_PROCESS,
    TRACK_THREAD,
};

enum lane_kind {
    LANE_RUNS,     /* Who ran on a CPU; an item has the thread's name. */
    LANE_ACTIVITY, /* When any thread of a process was busy. */
    LANE_STATES,   /* An item has the name that thread_state_name() gives. */
    LANE_SPANS,    /* One depth. */
    LANE_INSTANTS, /* An item is an event, and has its class's name. */
    LANE_COUNTER,
};

enum { MOST_TRACK_LANES = 176 };

struct index_track {
    enum track_kind kind;
    uint32_t parent;   /* Or NO_TRACK. */
    const char *name;  /* Without ids; NULL if it is not known. */
    runnel_thread who; /* What applies to it; the rest is unknown. */
    size_t lane_count;
    uint32_t lanes[MOST_TRACK_LANES]; /* From the top. */
};

struct index_lane {
    enum lane_kind kind;
    uint32_t track;
    uint64_t item_count;
    double least, most; /* Of a counter. */
};

/* These are false if there is no such number. */
bool index_get_track(struct view_index *index, uint32_t number, struct index_track *track);
bool index_get_lane(struct view_index *index, uint32_t number, struct index_lane *lane);

/* The track of a thread, by its utid; NO_TRACK if it has none. */
uint32_t index_find_thread(struct view_index *index, int64_t utid);

/* Tiles. */

enum { TILE_COLUMNS = 256, MOST_ZOOM = 54 };

/* The items that are no wider than a column, each counted in the column where it or its summary begins. */
struct tile_column {
    uint64_t count;
    uint64_t busy;            /* Their nanoseconds, which may be more than the column has. */
    uint32_t name;            /* Of the longest. */
    double least, most, last; /* Of a counter. */
};

/* An item that is wider than a column. It is in every tile that it overlaps, and is not cut to the tile. */
struct tile_slice {
    int64_t begin, end;
    uint32_t name;
    bool is_open; /* It has not ended; `end` is the frontier, or the trace's end. */
};

struct tile {
    struct tile_column columns[TILE_COLUMNS];
    struct tile_slice slices[TILE_COLUMNS + 2]; /* In order of time. */
    size_t slice_count;
    double value_before; /* Of a counter, at the tile's start; NaN if it has none yet. */
    bool is_final;       /* More indexing cannot change it. */
};

/* Fills in the whole tile whose columns have 2^zoom nanoseconds and whose first begins at the time
 * `number` * TILE_COLUMNS * 2^zoom. The caller has checked that the lane exists and that this time fits. */
bool index_get_tile(struct view_index *index, uint32_t lane, unsigned zoom, int64_t number, struct tile *tile,
                    runnel_error *err);

/* Items. */

struct index_item {
    uint64_t number;    /* In its lane, in order of time. */
    int64_t begin, end; /* The same for an instant and for a counter's value. */
    uint32_t name;
    bool is_open;
    double value; /* Of a counter. */
    /* Of a run, the track of its thread. Of a sleep, that of the thread that ended it. Else NO_TRACK. */
    uint32_t related_track;
};

/* These two are false if there is no such item, or with `err` set. */
bool index_get_item(struct view_index *index, uint32_t lane, uint64_t number, struct index_item *item,
                    runnel_error *err);

/* The last item that begins at or before `time`. */
bool index_find_item(struct view_index *index, uint32_t lane, int64_t time, struct index_item *item,
                     runnel_error *err);

/* The last checkpoint at or before `time`, for a cursor's options. Its bytes are put in `bytes`, which the
 * caller frees. False if there is none, or with `err` set. */
bool index_find_checkpoint(struct view_index *index, int64_t time, struct checkpoint *checkpoint,
                           struct buffer *bytes, runnel_error *err);

/* A checkpoint_finder whose context is the trace, for commands that have no index open. */
bool index_find_cached_checkpoint(void *trace, const struct query *query, struct checkpoint *checkpoint,
                                  struct buffer *bytes);

#endif
