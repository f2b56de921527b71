/* The members of an index. */
#ifndef VIEW_INDEX_INDEX_PRIVATE_H
#define VIEW_INDEX_INDEX_PRIVATE_H

#include "view/index/lane.h"

#include <pthread.h>

/* The lanes of a track, from the top. An item that overlaps another goes in a further lane of its group. */
enum lane_group {
    GROUP_RUNS,
    GROUP_ACTIVITY,
    GROUP_STATES,
    GROUP_NESTED_SPANS,
    GROUP_KEYED_SPANS,
    GROUP_INSTANTS,
    GROUP_COUNTER,
    GROUP_COUNT,
};

/* Spans from this depth on share the remaining lanes. Begins that never end can make any depth, and the spans
 * inside them must still be seen. */
enum { SHARED_DEPTH = 48 };

/* By depth. One is NULL until an item needs it. */
struct lane_rows {
    struct item_lane **lanes;
    size_t count;
};

struct track {
    enum track_kind kind;
    uint32_t number, parent;
    runnel_thread who;  /* Its name is the track's. */
    uint32_t item_name; /* For the lanes that store no names. */
    struct lane_rows groups[GROUP_COUNT];
};

struct kept_notice {
    uint32_t kind, severity, code;
    uint64_t bytes, packets, events, offset;
    int64_t begin, end;
    const char *file, *message;
};

struct stored_checkpoint {
    int64_t time;
    struct page page;
};

struct view_index {
    struct trace *trace;
    struct query query;
    struct index_cache *cache; /* NULL if the index is not to be kept. */
    bool needs_cache, is_kept;
    const atomic_bool *is_provisional;
    unsigned change_depth; /* See index_begin_change(). */

    /* A notice may come while the indexer holds the other lock. */
    pthread_mutex_t notice_lock;
    struct arena notice_arena;
    struct kept_notice *notices;
    size_t notice_count;
    runnel_error notice_failure; /* It makes the building fail. */

    pthread_mutex_t turn, lock; /* The second is over the rest; see index_lock(). */
    struct index_status status; /* Without the counts of the lists. */
    uint64_t open_version;      /* That of the lanes' open items, if they count. */
    struct index_overview overview;
    struct page_store store;
    struct arena arena;
    struct track **tracks;
    struct item_lane **lanes;
    const char **names;
    struct stored_checkpoint *checkpoints;
    size_t track_count, lane_count, name_count, checkpoint_count;
    struct map tracks_by_utid, numbers_by_name;
};

void index_lock(struct view_index *index);
void index_unlock(struct view_index *index);

/* The lock as the building thread takes it, which may nest. Only that thread changes the names and the
 * tracks' owners, so it reads those without the lock. */
void index_begin_change(struct view_index *index);
void index_end_change(struct view_index *index);

/* From extent.c. TIME_NONE if the packets do not tell, or with `err` set. */
int64_t index_guess_end(const struct view_index *index, runnel_error *err);

/* These three are for the building thread, and take the lock if they change something. */

/* The number of a name, which is added if it is new. 0 with `err` set. */
uint32_t index_add_name(struct view_index *index, const char *text, runnel_error *err);

/* NULL with `err` set. */
struct track *index_add_track(struct view_index *index, enum track_kind kind, uint32_t parent,
                              const runnel_thread *who, runnel_error *err);

/* The track's utid stays. */
void track_update(struct view_index *index, struct track *track, uint32_t parent, const runnel_thread *who,
                  runnel_error *err);

/* The rest is from tracks.c, and needs the lock. */

/* The lane's item that reaches the frontier, if it has one. */
bool index_get_open_item(const struct view_index *index, const struct item_lane *lane,
                         struct index_item *item);

/* The lane at that depth, which is added if it is new. NULL with `err` set. */
struct item_lane *track_lane(struct view_index *index, struct track *track, enum lane_group group,
                             size_t depth, runnel_error *err);

size_t group_most_lanes(enum lane_group group);

/* Takes the first lane from `depth` on that is free, until `open_version` changes. False if there is none, or
 * with `err` set. */
bool track_show_open_item(struct view_index *index, struct track *track, enum lane_group group, size_t depth,
                          const struct index_item *item, runnel_error *err);

#endif
