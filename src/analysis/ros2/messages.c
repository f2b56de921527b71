/* Matching the message that a callback takes with its publication. Between processes the key is the timestamp
 * that the middleware gives it. Within one it is the slot of a ring buffer, or the message's address. */
#include "analysis/ros2/tracker_private.h"

/* Other scopes are the addresses of the graph's objects. */
enum { SCOPE_OF_STAMPS = 0, MOST_EQUAL_STAMPS = 64 };

static bool topics_agree(const char *a, const char *b)
{
    return !a || !b || a == b;
}

static bool is_doing(const struct ros2_step *step, enum thread_task task)
{
    return step->thread->task == task && ros2_is_unbroken(step, step->thread->task_began);
}

static void begin_task(const struct ros2_step *step, enum thread_task task)
{
    step->thread->task = task;
    step->thread->task_began = step->time;
}

static const struct ros2_object *object_at(const struct ros2_step *step, enum ros2_kind kind,
                                           uint64_t address)
{
    return ros2_graph_object(&step->tracker->graph, step->own, kind, address, step->err);
}

/* A publication is on the path if it starts it, or if the running callback took the topic before it. */
static int64_t find_path_began(const struct ros2_step *step, const char *topic)
{
    const struct ros2_thread *thread = step->thread;
    if (!step->tracker->path || !topic)
        return TIME_NONE;
    if (topic == step->tracker->path[0])
        return step->time;
    const struct open_call *open =
        thread->depth ? (const struct open_call *)thread->calls.items + thread->depth - 1 : NULL;
    return open && open->path_topic == topic && ros2_is_unbroken(step, open->call.time) ? open->path_began
                                                                                        : TIME_NONE;
}

static void begin_publishing(const struct ros2_step *step, enum thread_task task)
{
    struct ros2_thread *thread = step->thread;
    const struct ros2_object *publisher = object_at(step, ROS2_PUBLISHER, step->fields[0]);
    if (!publisher)
        return;
    /* A message for subscribers in its own process and in others is published in both ways, in that order. */
    bool is_repeat = task == TASK_PUBLISHING && thread->task == TASK_PUBLISHING_INTRA &&
                     thread->message.topic == publisher->name;
    thread->message =
        (struct message_end){ step->time, find_path_began(step, publisher->name), publisher->name,
                              ros2_node_name(publisher), step->own->is_selected };
    step->tracker->path_count +=
        step->tracker->path && publisher->name == step->tracker->path[0] && !is_repeat;
    begin_task(step, task);
}

void ros2_publish(const struct ros2_step *step)
{
    begin_publishing(step, TASK_PUBLISHING);
}

/* Returns whether the two ends can be those of one message. */
static bool report(const struct ros2_step *step, const struct message_end *sent,
                   const struct message_end *taken)
{
    const struct ros2_listener *listener = &step->tracker->listener;
    const char *topic = taken->topic ? taken->topic : sent->topic;
    bool ends_path = listener->path_length && topic == step->tracker->path[listener->path_length - 1] &&
                     ros2_elapsed(sent->path_began, taken->time) >= 0;
    const struct ros2_message message = { sent->time,
                                          ros2_elapsed(sent->time, taken->time),
                                          ends_path ? sent->path_began : TIME_NONE,
                                          topic,
                                          sent->node,
                                          taken->node };
    if (message.latency < 0 || !topics_agree(sent->topic, taken->topic))
        return false;
    if (sent->is_selected || taken->is_selected)
        listener->message(listener->context, &message, step->err);
    return true;
}

/* Some middleware records the timestamp only after it has sent the message, so a subscriber can be faster.
 * One that is faster than the publication itself has a clock that is behind. */
static void report_early_takes(const struct ros2_step *step, struct message_key key,
                               const struct message_end *sent)
{
    struct ros2_tracker *tracker = step->tracker;
    struct message_end taken;
    while (!failed(step->err) && message_store_remove(&tracker->early_takes, key, &taken)) {
        if (report(step, sent, &taken))
            tracker->unmatched_count -= taken.is_selected;
        else
            tracker->skewed_count += topics_agree(sent->topic, taken.topic);
    }
}

void ros2_stamp(const struct ros2_step *step)
{
    struct ros2_thread *thread = step->thread;
    const struct message_key key = { SCOPE_OF_STAMPS, step->fields[0] };
    if (!key.number || !is_doing(step, TASK_PUBLISHING))
        return;
    thread->task = TASK_NONE;
    /* The publisher of /rosout is copied after it is set up, so only the middleware's handle names it. */
    const struct ros2_object *publisher = !thread->message.topic && step->fields[1]
                                              ? object_at(step, ROS2_RMW_PUBLISHER, step->fields[1])
                                              : NULL;
    if (publisher) {
        thread->message.topic = publisher->name;
        thread->message.node = ros2_node_name(publisher);
    }
    if (message_store_add(&step->tracker->publications, key, &thread->message, step->err))
        report_early_takes(step, key, &thread->message);
}

void ros2_take(const struct ros2_step *step)
{
    step->thread->task = TASK_NONE;
    const struct ros2_object *handle =
        step->fields[2] ? object_at(step, ROS2_RMW_SUBSCRIPTION, step->fields[0]) : NULL;
    if (!handle)
        return;
    step->thread->subscription = ros2_owner_of(handle);
    step->thread->stamp = step->fields[1];
    begin_task(step, TASK_TAKING);
}

/* NULL unless exactly one publication that may be of the topic has the timestamp. */
static const struct message_end *find_stamped(const struct message_store *store, struct message_key key,
                                              const char *topic)
{
    const struct stored_message *at = NULL, *found = NULL;
    for (size_t i = 0; (at = message_store_find(store, key, at)); i++) {
        bool agrees = topics_agree(at->end.topic, topic);
        if (i == MOST_EQUAL_STAMPS || (agrees && found))
            return NULL;
        found = agrees ? at : found;
    }
    return found ? &found->end : NULL;
}

/* A slot or an address holds one message at a time. `message` is NULL if that is not known. */
static void put_at(const struct ros2_step *step, const struct ros2_object *scope, uint64_t number,
                   const struct message_end *message)
{
    const struct message_key key = { (uintptr_t)scope, number };
    struct message_end old;
    message_store_remove(&step->tracker->publications, key, &old);
    if (scope && message)
        message_store_add(&step->tracker->publications, key, message, step->err);
}

/* After a loss, another message may be there. */
static bool get_at(const struct ros2_step *step, const struct ros2_object *scope, uint64_t number,
                   struct message_end *message)
{
    const struct message_key key = { (uintptr_t)scope, number };
    const struct stored_message *stored =
        scope ? message_store_find(&step->tracker->publications, key, NULL) : NULL;
    if (!stored || !ros2_is_unbroken(step, stored->end.time))
        return false;
    *message = stored->end;
    return true;
}

/* The addresses of messages count in their process, which this object stands for. */
static const struct ros2_object *process_scope(const struct ros2_step *step)
{
    return object_at(step, ROS2_UNKNOWN, 0);
}

void ros2_publish_intra(const struct ros2_step *step)
{
    begin_publishing(step, TASK_PUBLISHING_INTRA);
    if (step->tracker->matches_addresses)
        put_at(step, process_scope(step), step->fields[1], &step->thread->message);
}

void ros2_enqueue(const struct ros2_step *step)
{
    put_at(step, object_at(step, ROS2_RING_BUFFER, step->fields[0]), step->fields[1],
           is_doing(step, TASK_PUBLISHING_INTRA) ? &step->thread->message : NULL);
}

static void begin_taking_intra(const struct ros2_step *step, const struct ros2_object *scope, uint64_t number)
{
    if (!get_at(step, scope, number, &step->thread->message))
        step->thread->message.time = TIME_NONE;
    begin_task(step, TASK_TAKING_INTRA);
}

void ros2_dequeue(const struct ros2_step *step)
{
    const struct ros2_object *buffer = object_at(step, ROS2_RING_BUFFER, step->fields[0]);
    begin_taking_intra(step, buffer, step->fields[1]);
    put_at(step, buffer, step->fields[1], NULL);
}

void ros2_copy_intra(const struct ros2_step *step)
{
    const struct ros2_object *scope = process_scope(step);
    struct message_end message;
    put_at(step, scope, step->fields[1], get_at(step, scope, step->fields[0], &message) ? &message : NULL);
}

/* A ring buffer's slot is the better key, as an address is used again while its copies still wait. */
void ros2_dispatch_intra(const struct ros2_step *step)
{
    if (step->thread->task != TASK_TAKING_INTRA)
        begin_taking_intra(step, process_scope(step), step->fields[0]);
}

static void continue_path(const struct ros2_tracker *tracker, const struct message_end *sent,
                          struct open_call *open)
{
    for (size_t i = 1; sent->path_began != TIME_NONE && i < tracker->listener.path_length; i++)
        if (tracker->path[i - 1] == sent->topic) {
            open->path_began = sent->path_began;
            open->path_topic = tracker->path[i];
        }
}

/* A program can also take a message by itself. The next callback then has nothing to do with it. */
static bool is_for_callback(const struct ros2_step *step, const struct ros2_object *owner)
{
    const struct ros2_thread *thread = step->thread;
    if (thread->task == TASK_TAKING_INTRA)
        return !owner || owner->key.kind == ROS2_SUBSCRIPTION;
    return thread->task == TASK_TAKING && (!owner || owner == thread->subscription);
}

void ros2_deliver(const struct ros2_step *step, const struct ros2_object *callback, struct open_call *open)
{
    struct ros2_tracker *tracker = step->tracker;
    const struct ros2_thread *thread = step->thread;
    const struct ros2_object *owner = ros2_owner_of(callback);
    if (!is_for_callback(step, owner)) {
        tracker->unmatched_count += step->own->is_selected && owner && owner->key.kind == ROS2_SUBSCRIPTION;
        return;
    }
    bool is_intra = thread->task == TASK_TAKING_INTRA,
         is_unbroken = ros2_is_unbroken(step, thread->task_began);
    owner = owner || is_intra ? owner : thread->subscription;
    const struct message_key key = { SCOPE_OF_STAMPS, thread->stamp };
    const struct message_end taken = { step->time, TIME_NONE, owner ? owner->name : NULL,
                                       ros2_node_name(owner), step->own->is_selected };
    const struct message_end *sent =
        is_intra ? &thread->message : find_stamped(&tracker->publications, key, taken.topic);
    if (is_unbroken && sent && sent->time != TIME_NONE && report(step, sent, &taken)) {
        continue_path(tracker, sent, open);
        return;
    }
    tracker->unmatched_count += taken.is_selected;
    if (is_unbroken && !is_intra && key.number && !message_store_find(&tracker->publications, key, NULL))
        message_store_add(&tracker->early_takes, key, &taken, step->err);
}
