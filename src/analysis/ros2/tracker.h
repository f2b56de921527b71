/* Following a ROS 2 system through a pass: each run of a callback, and each message from its publication to
 * the callback that took it. docs/ros2.md has the definitions. */
#ifndef ANALYSIS_ROS2_TRACKER_H
#define ANALYSIS_ROS2_TRACKER_H

#include "analysis/ros2/graph.h"
#include "analysis/ros2/message_store.h"
#include "ctf/decode/plan_cache.h"

struct ros2_call {
    const struct ros2_callback *callback;
    int64_t time, duration;
    int64_t interval; /* Since the callback's previous start; -1 if that is not known. */
    runnel_thread who;
};

struct ros2_message {
    int64_t time, latency;
    int64_t path_began; /* TIME_NONE unless it ends the listener's path. */
    /* NULL if they are not known. Equal names are equal pointers. */
    const char *topic, *publisher, *subscriber;
};

/* It is told of what is selected and lies wholly in the query's range. Either function may be NULL. */
struct ros2_listener {
    void *context;
    void (*call)(void *context, const struct ros2_call *call, runnel_error *err);
    void (*message)(void *context, const struct ros2_message *message, runnel_error *err);
    const char *const *path; /* Different topics, each published by a callback of the one before. */
    size_t path_length;
    bool is_optional; /* What the trace lacks is neither a failure nor worth a warning. */
    bool plans_cut;   /* The tracker keeps what a cut by the query will lack, for pass_save_summary(). */
};

struct ros2_tracker {
    struct ros2_graph graph;
    uint64_t unpaired_count;  /* Of starts and ends of callbacks. */
    uint64_t unmatched_count; /* Of messages that were taken, and whose publication is not known. */
    uint64_t path_count;      /* Of publications of the path's first topic. */

    /* Private to this folder. */
    struct pass *pass;
    struct system *system;
    struct ros2_listener listener;
    const char **path; /* The graph's copies. */
    struct plan_cache classes;
    struct field_access access;
    struct array threads;
    struct message_store publications;
    struct message_store early_takes; /* Those that came before the event with their timestamp. */
    uint64_t threadless_count, nameless_count, skewed_count;
    bool has_unknown_process;
    bool matches_addresses; /* The trace may tell the address of the message that a callback takes. */
    struct ros2_change *kept, *stored; /* For the cut being planned, and from the cuts being read. */
    size_t kept_count, stored_count, next_stored;
};

/* Adds the tracker to a pass. It must not move. Whatever it returns, ros2_tracker_free() must follow. */
bool ros2_tracker_begin(struct ros2_tracker *tracker, struct pass *pass, const struct ros2_listener *listener,
                        runnel_error *err);

/* It may be zeroed. */
void ros2_tracker_free(struct ros2_tracker *tracker);

#endif
