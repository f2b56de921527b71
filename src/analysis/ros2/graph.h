/* The nodes of a ROS 2 system and what they own. Events name these only by address, so the graph is put
 * together from the events that a process emits as it sets them up. */
#ifndef ANALYSIS_ROS2_GRAPH_H
#define ANALYSIS_ROS2_GRAPH_H

#include "ctf/decode/probe.h"
#include "trace/pass.h"

/* A subscription has an address in each of ROS 2's three layers, and a publisher in two. */
enum ros2_kind {
    ROS2_UNKNOWN,
    ROS2_NODE,
    ROS2_PUBLISHER,
    ROS2_RMW_PUBLISHER,
    ROS2_SUBSCRIPTION,
    ROS2_RMW_SUBSCRIPTION,
    ROS2_RCLCPP_SUBSCRIPTION,
    ROS2_SERVICE,
    ROS2_TIMER,
    ROS2_CALLBACK,
    ROS2_RING_BUFFER,
};

/* An address means something only in its process. */
struct ros2_key {
    int64_t host, upid;
    uint64_t kind, address;
};

/* A callback with its names, each of which is NULL if it is not known. Equal names are equal pointers. */
struct ros2_callback {
    struct ros2_key key;
    const char *node, *owner, *symbol;

    size_t index; /* Counts callbacks from 0. */
    enum ros2_kind owner_kind;
    int64_t period; /* Of a timer; else -1. */
    int64_t pid;
    const char *host;
};

/* Whatever is at an address now. Setting up another object there overwrites it. */
struct ros2_object {
    struct ros2_key key;
    const char *name; /* Of a node, a topic or a service, or a callback's symbol. */
    const struct ros2_object *node;
    const struct ros2_object *parent; /* One step nearer to the subscription, service or timer. */
    int64_t period;
    int64_t last_start; /* Of a callback; TIME_NONE before its first. */
    bool is_last_start_selected;

    /* Private. */
    const struct ros2_callback *callback;
    uint64_t named_at; /* The graph's `changes` when `callback` was worked out. */
};

enum { ROS2_RECENT_BITS = 10 };

/* A zeroed graph is empty. */
struct ros2_graph {
    size_t callback_count;

    /* Private. */
    struct arena arena;
    struct map objects, callbacks, texts;
    struct buffer text;
    uint64_t changes;
    struct ros2_object *recent[1 << ROS2_RECENT_BITS];
};

bool ros2_class_sets_up(const struct event_class *cls);

enum { MOST_SET_UP_AT_ONCE = 2 };

/* Returns how many objects the event changed, and puts them in `changed`. */
size_t ros2_graph_learn(struct ros2_graph *graph, struct field_access *access, const runnel_event *event,
                        const struct event_thread *own,
                        const struct ros2_object *changed[MOST_SET_UP_AT_ONCE], runnel_error *err);

/* Makes the object of that key as `stored` is, whose name and links must be the graph's own. */
bool ros2_graph_restore(struct ros2_graph *graph, const struct ros2_object *stored, runnel_error *err);

/* NULL with `err` set. */
struct ros2_object *ros2_graph_find(struct ros2_graph *graph, const struct ros2_key *key, runnel_error *err);

/* The object at an address in the event's process. Nothing is known of one that was never set up. NULL with
 * `err` set. */
struct ros2_object *ros2_graph_object(struct ros2_graph *graph, const struct event_thread *own,
                                      enum ros2_kind kind, uint64_t address, runnel_error *err);

/* What a callback's address stands for now. NULL with `err` set. */
const struct ros2_callback *ros2_graph_callback(struct ros2_graph *graph, struct ros2_object *object,
                                                const runnel_thread *who, runnel_error *err);

/* Fails with RUNNEL_NOT_FOUND unless some publisher or subscription has had that topic. */
bool ros2_graph_check_topic(const struct ros2_graph *graph, const char *topic, runnel_error *err);

/* The graph's own copy of a name. NULL with `err` set. */
const char *ros2_graph_text(struct ros2_graph *graph, const char *text, size_t size, runnel_error *err);

void ros2_graph_free(struct ros2_graph *graph);

/* The subscription, service or timer that an object belongs to; NULL if that is not known. */
static inline const struct ros2_object *ros2_owner_of(const struct ros2_object *object)
{
    const struct ros2_object *owner = object->parent;
    return owner && owner->key.kind == ROS2_RCLCPP_SUBSCRIPTION ? owner->parent : owner;
}

static inline const char *ros2_node_name(const struct ros2_object *object)
{
    return object && object->node ? object->node->name : NULL;
}

/* "subscription", "service" or "timer"; NULL if it is not known. */
const char *ros2_owner_word(enum ros2_kind kind);

#endif
