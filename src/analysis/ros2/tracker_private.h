/* What the tracker keeps for each thread, and the handlers of the events that carry a message along. */
#ifndef ANALYSIS_ROS2_TRACKER_PRIVATE_H
#define ANALYSIS_ROS2_TRACKER_PRIVATE_H

#include "analysis/ros2/tracker.h"

/* Callbacks nest only where one spins an executor of its own. */
enum { MOST_NESTED_CALLBACKS = 32, MOST_ROS2_FIELDS = 3 };

struct open_call {
    struct ros2_call call;
    int64_t path_began;     /* Of the message that it took. */
    const char *path_topic; /* The topic that continues the path from here; NULL if none does. */
    bool is_selected;
};

enum thread_task {
    TASK_NONE,
    TASK_PUBLISHING,       /* `message` waits for its timestamp. */
    TASK_PUBLISHING_INTRA, /* `message` goes to the ring buffers of subscriptions in its process. */
    TASK_TAKING,           /* The message with `stamp` waits for the callback of `subscription`. */
    TASK_TAKING_INTRA,     /* `message` waits for a callback. */
};

struct ros2_thread {
    struct array calls; /* Those that are open, the innermost last. */
    uint32_t depth, boot;
    enum thread_task task;
    int64_t task_began;
    struct message_end message;
    uint64_t stamp;
    const struct ros2_object *subscription; /* NULL if it is not known. */
};

/* One event being followed. */
struct ros2_step {
    struct ros2_tracker *tracker;
    const struct event_thread *own;
    struct ros2_thread *thread;
    int64_t time;
    uint64_t fields[MOST_ROS2_FIELDS];
    runnel_error *err;
};

typedef void ros2_handler(const struct ros2_step *step);

/* The table in tracker.c has the fields of each. */
ros2_handler ros2_publish, ros2_stamp, ros2_take;
ros2_handler ros2_publish_intra, ros2_enqueue, ros2_dequeue, ros2_copy_intra, ros2_dispatch_intra;

/* At a callback's start: reports the message that its thread has just taken, if that is the callback's. */
void ros2_deliver(const struct ros2_step *step, const struct ros2_object *callback, struct open_call *open);

/* What an object became at an event that a cut lacks. */
struct ros2_change {
    int64_t time;
    size_t order; /* Among those of equal times. */
    struct ros2_object object;
};

/* These four are from graph_stored.c. */
void ros2_keep_for_cut(struct ros2_tracker *tracker, const struct ros2_object *object, int64_t time,
                       runnel_error *err);
void ros2_apply_stored(struct ros2_tracker *tracker, int64_t time, runnel_error *err);
void ros2_save(void *context, enum save_moment moment, struct buffer *out, runnel_error *err);
void ros2_load(void *context, const struct checkpoint *checkpoint, runnel_error *err);

bool ros2_process_may_have_lost(const struct ros2_step *step, int64_t since);

/* Whether no event of the step's process can be missing from that time until the step. */
static inline bool ros2_is_unbroken(const struct ros2_step *step, int64_t since)
{
    return since <= step->time &&
           (LIKELY(!loss_window_overlaps(&step->tracker->system->all_losses, since, step->time)) ||
            !ros2_process_may_have_lost(step, since));
}

/* -1 if that is negative, or too long to hold. */
static inline int64_t ros2_elapsed(int64_t begin, int64_t end)
{
    uint64_t elapsed = (uint64_t)end - (uint64_t)begin;
    return begin <= end && elapsed <= INT64_MAX ? (int64_t)elapsed : -1;
}

#endif
