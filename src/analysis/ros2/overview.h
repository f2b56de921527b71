/* A ROS 2 system summed up: durations by callback, and latencies by topic and along a path. */
#ifndef ANALYSIS_ROS2_OVERVIEW_H
#define ANALYSIS_ROS2_OVERVIEW_H

#include "analysis/durations.h"
#include "analysis/ros2/tracker.h"

/* Many durations, and when the longest of them began. */
struct timed_durations {
    struct durations all;
    int64_t worst_began;
};

struct callback_row {
    const struct ros2_callback *callback;
    struct timed_durations durations;
    struct timed_durations jitter; /* Of a timer: how far the time between two starts is from its period. */
};

/* The messages from one node to another. The names are NULL if they are not known. */
struct route_row {
    const char *topic, *publisher, *subscriber;
    struct timed_durations latency;
    struct timed_durations path_latency; /* Of those that ended the path, from its first publication. */
};

struct ros2_overview {
    /* The caller sets these in a zeroed structure. */
    const char *const *path;
    size_t path_length;

    struct ros2_tracker tracker;
    struct callback_row *callbacks; /* After the reading: by node, and then by owner. */
    size_t callback_count;
    struct route_row **routes; /* By topic. */
    size_t route_count;

    /* Private. */
    struct array by_callback;
    struct arena arena;
    struct map by_route;
    struct route_row *recent_routes[64];
};

/* Runs the pass. Whatever it returns, ros2_overview_free() must follow, before the pass is closed. */
bool ros2_overview_measure(struct ros2_overview *overview, struct pass *pass, runnel_error *err);
void ros2_overview_free(struct ros2_overview *overview);

#endif
