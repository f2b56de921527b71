/* Which events the tracker reads, the runs of callbacks, and what it says of a trace that lacks something. */
#include "analysis/ros2/tracker_private.h"
#include "system/cut.h"

#include <inttypes.h>

#define HOW_TO_RECORD "run \"ros2 trace -s SESSION\" before the nodes start"

static ros2_handler start_callback, end_callback;

struct step_rule {
    const char *event;
    ros2_handler *handle;
    size_t needed_count; /* A class that lacks one of so many first fields is not read. The others are 0. */
    const char *fields[MOST_ROS2_FIELDS];
};

/* Foxy has only the callbacks. Humble's rmw_publish has no timestamp, which a DDS with tracepoints gives in
 * dds:write. Iron adds the ring buffers, and Jazzy that timestamp. The last two rows are CARET's. */
static const struct step_rule step_rules[] = {
    { "ros2:callback_start", start_callback, 1, { "callback" } },
    { "ros2:callback_end", end_callback, 1, { "callback" } },
    { "ros2:rcl_publish", ros2_publish, 1, { "publisher_handle" } },
    { "ros2:rmw_publish", ros2_stamp, 1, { "timestamp", "rmw_publisher_handle" } },
    { "dds:write", ros2_stamp, 1, { "timestamp" } },
    { "ros2:rmw_take", ros2_take, 3, { "rmw_subscription_handle", "source_timestamp", "taken" } },
    { "ros2:rclcpp_intra_publish", ros2_publish_intra, 2, { "publisher_handle", "message" } },
    { "ros2:rclcpp_ring_buffer_enqueue", ros2_enqueue, 2, { "buffer", "index" } },
    { "ros2:rclcpp_ring_buffer_dequeue", ros2_dequeue, 2, { "buffer", "index" } },
    { "ros2:message_construct", ros2_copy_intra, 2, { "original_message", "constructed_message" } },
    { "ros2:dispatch_intra_process_subscription_callback", ros2_dispatch_intra, 1, { "message" } },
};

struct bound_class {
    bool is_bound, sets_up;
    const struct step_rule *rule; /* May be NULL. */
    struct probe fields[MOST_ROS2_FIELDS];
};

/* A thread can move to any CPU and back between two of its events, so every stream of user space counts. */
bool ros2_process_may_have_lost(const struct ros2_step *step, int64_t since)
{
    const struct stream_state *own = step->own->stream;
    for (const struct stream_state *stream = step->tracker->system->streams; stream; stream = stream->next) {
        bool may_hold_process =
            stream->model && stream->model->host == own->model->host &&
            stream->model->is_kernel == own->model->is_kernel &&
            (!stream->process_scope || !own->process_scope || stream->process_scope == own->process_scope);
        if (may_hold_process && loss_window_overlaps(&stream->losses, since, step->time))
            return true;
    }
    return false;
}

static void drop_calls(struct ros2_tracker *tracker, struct ros2_thread *thread, uint32_t kept)
{
    const struct open_call *calls = thread->calls.items;
    for (; thread->depth > kept; thread->depth--)
        tracker->unpaired_count += calls[thread->depth - 1].is_selected;
}

static void start_callback(const struct ros2_step *step)
{
    struct ros2_tracker *tracker = step->tracker;
    struct ros2_thread *thread = step->thread;
    const struct event_thread *own = step->own;
    struct ros2_object *object =
        ros2_graph_object(&tracker->graph, own, ROS2_CALLBACK, step->fields[0], step->err);
    const struct ros2_callback *callback =
        object ? ros2_graph_callback(&tracker->graph, object, &own->who, step->err) : NULL;
    if (thread->depth == MOST_NESTED_CALLBACKS)
        drop_calls(tracker, thread, 0);
    struct open_call *open = callback ? ARRAY_AT(&thread->calls, struct open_call, thread->depth) : NULL;
    if (!open) {
        fail_memory(step->err);
        return;
    }
    bool follows = object->last_start != TIME_NONE && ros2_is_unbroken(step, object->last_start);
    *open = (struct open_call){
        { callback, step->time, -1, follows ? ros2_elapsed(object->last_start, step->time) : -1, own->who },
        .is_selected = own->is_selected,
    };
    /* An executor may run a callback on several threads, and a cut must still know its interval. */
    if (tracker->listener.plans_cut && own->is_selected && follows && !object->is_last_start_selected)
        ros2_keep_for_cut(tracker, object, step->time, step->err);
    object->last_start = step->time;
    object->is_last_start_selected = own->is_selected;
    tracker->nameless_count += own->is_selected && !callback->owner;
    tracker->has_unknown_process |= own->who.upid < 0;
    if (tracker->listener.message)
        ros2_deliver(step, object, open);
    thread->task = TASK_NONE;
    thread->depth++;
}

static void end_callback(const struct ros2_step *step)
{
    struct ros2_tracker *tracker = step->tracker;
    struct ros2_thread *thread = step->thread;
    struct open_call *calls = thread->calls.items;
    uint32_t depth = thread->depth;
    thread->task = TASK_NONE;
    while (depth && calls[depth - 1].call.callback->key.address != step->fields[0])
        depth--;
    struct open_call *open = depth ? &calls[depth - 1] : NULL;
    if (open && ros2_is_unbroken(step, open->call.time))
        open->call.duration = ros2_elapsed(open->call.time, step->time);
    if (!open || open->call.duration < 0) {
        tracker->unpaired_count += step->own->is_selected;
        drop_calls(tracker, thread, open ? depth - 1 : thread->depth);
        return;
    }
    drop_calls(tracker, thread, depth);
    thread->depth--;
    if (tracker->listener.call && (open->is_selected || step->own->is_selected))
        tracker->listener.call(tracker->listener.context, &open->call, step->err);
}

static const struct step_rule *rule_of(const struct ros2_tracker *tracker, const struct event_class *cls)
{
    for (const struct step_rule *rule = step_rules; rule < step_rules + COUNT_OF(step_rules); rule++) {
        if (!cls->identity.name || strcmp(cls->identity.name, rule->event) != 0)
            continue;
        for (size_t i = 0; i < rule->needed_count; i++)
            if (!field_at_path(cls->payload, rule->fields[i]))
                return NULL;
        bool is_of_callback = rule->handle == start_callback || rule->handle == end_callback;
        return is_of_callback || tracker->listener.message ? rule : NULL;
    }
    return NULL;
}

static enum class_use use_of(void *tracker, const struct event_class *cls)
{
    return ros2_class_sets_up(cls) ? USE_ALWAYS : rule_of(tracker, cls) ? USE_IN_RANGE : USE_NEVER;
}

static NEVER_INLINE const struct bound_class *bind_class(struct ros2_tracker *tracker,
                                                         const struct plan *plan, runnel_error *err)
{
    struct bound_class *bound = PLAN_CACHE_ADD(&tracker->classes, struct bound_class, plan);
    if (!bound) {
        fail_memory(err);
        return NULL;
    }
    *bound = (struct bound_class){ true, ros2_class_sets_up(plan->cls), .rule = rule_of(tracker, plan->cls) };
    for (size_t i = 0; bound->rule && i < MOST_ROS2_FIELDS; i++)
        bound->fields[i] = probe_for_payload(plan, bound->rule->fields[i]);
    return bound;
}

static const struct bound_class *class_of(struct ros2_tracker *tracker, const struct plan *plan,
                                          runnel_error *err)
{
    const struct plan_cache *cache = &tracker->classes;
    if (plan_cache_has(cache, plan) && LIKELY(PLAN_CACHE_GET(cache, struct bound_class, plan)->is_bound))
        return PLAN_CACHE_GET(cache, struct bound_class, plan);
    return bind_class(tracker, plan, err);
}

static void take_step(struct ros2_tracker *tracker, const struct bound_class *bound,
                      const runnel_event *event, const struct event_thread *own, runnel_error *err)
{
    struct ros2_step step = { tracker, own, .time = event->time, .err = err };
    for (size_t i = 0; i < MOST_ROS2_FIELDS; i++)
        if (!probe_bits(&bound->fields[i], &tracker->access, event, &step.fields[i]) &&
            i < bound->rule->needed_count)
            return;
    step.thread = ARRAY_AT(&tracker->threads, struct ros2_thread, own->thread->index);
    if (!step.thread) {
        fail_memory(err);
        return;
    }
    if (UNLIKELY(step.thread->boot != own->stream->boot)) {
        drop_calls(tracker, step.thread, 0);
        step.thread->task = TASK_NONE;
        step.thread->boot = own->stream->boot;
    }
    bound->rule->handle(&step);
}

static void learn(struct ros2_tracker *tracker, const runnel_event *event, const struct event_thread *own,
                  runnel_error *err)
{
    const struct ros2_object *changed[MOST_SET_UP_AT_ONCE];
    size_t count = ros2_graph_learn(&tracker->graph, &tracker->access, event, own, changed, err);
    if (!tracker->listener.plans_cut || (own->is_selected && own->is_in_range))
        return;
    for (size_t i = 0; i < count; i++)
        ros2_keep_for_cut(tracker, changed[i], event_has_time(event) ? event->time : INT64_MIN, err);
}

static void take(void *context, const struct event_run *run, runnel_error *err)
{
    struct ros2_tracker *tracker = context;
    for (size_t i = 0; i < run->count && !failed(err); i++) {
        const runnel_event *event = run->events[i];
        const struct event_thread *own = &run->threads[i];
        const struct bound_class *bound = class_of(tracker, event->plan, err);
        if (UNLIKELY(tracker->next_stored < tracker->stored_count) && event_has_time(event))
            ros2_apply_stored(tracker, event->time, err);
        if (bound && UNLIKELY(bound->sets_up))
            learn(tracker, event, own, err);
        if (!bound || !bound->rule || !own->is_in_range)
            continue;
        if (UNLIKELY(!event_has_time(event)))
            pass_count_untimed(tracker->pass);
        else if (UNLIKELY(!own->thread))
            tracker->threadless_count++;
        else
            take_step(tracker, bound, event, own, err);
    }
    if (tracker->access.is_exhausted)
        fail_memory(err);
}

static bool trace_has_step(const struct ros2_tracker *tracker, ros2_handler *handle)
{
    const struct catalog *catalog = trace_catalog(pass_trace(tracker->pass));
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct step_rule *rule = rule_of(tracker, catalog->models[i]->events[j]);
            if (rule && rule->handle == handle)
                return true;
        }
    return false;
}

static bool is_cut_by_thread(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->cut_count; i++)
        if (cut_selects_threads(catalog->cuts[i]))
            return true;
    return false;
}

static void tell_doubts(const struct ros2_tracker *tracker)
{
    struct pass *pass = tracker->pass;
    if (tracker->listener.message && is_cut_by_thread(trace_catalog(pass_trace(pass))))
        pass_doubt(pass, "this cut lacks the messages to and from the threads that it left out");
    if (tracker->threadless_count)
        pass_doubt(pass,
                   "%" PRIu64 " of ROS 2's events name no thread, and were left out; " HOW_TO_RECORD
                   ", which records the contexts vpid and vtid",
                   tracker->threadless_count);
    if (tracker->has_unknown_process)
        pass_doubt(pass,
                   "ROS 2's events name no process, so equal addresses in two processes are taken for one "
                   "object; record the context vpid");
    if (tracker->nameless_count)
        pass_doubt(pass,
                   "the owner of %" PRIu64 " callback run%s is not known, as the trace lacks the events that "
                   "set it up; " HOW_TO_RECORD,
                   tracker->nameless_count, plural(tracker->nameless_count));
    if (tracker->skewed_count)
        pass_doubt(pass,
                   "%" PRIu64 " message%s left out for arriving before being published; the clocks of the "
                   "hosts disagree, so other latencies between them are wrong too",
                   tracker->skewed_count, tracker->skewed_count == 1 ? " was" : "s were");
    if (tracker->unmatched_count &&
        !(trace_has_step(tracker, ros2_publish) && trace_has_step(tracker, ros2_stamp) &&
          trace_has_step(tracker, ros2_take)))
        pass_doubt(pass,
                   "the latency of messages between processes is not known; it takes ros2:rcl_publish, "
                   "ros2:rmw_take, and a timestamp in ros2:rmw_publish (from Jazzy on) or dds:write; record "
                   "them with \"ros2 trace -s SESSION -u 'ros2:*' 'dds:*'\"");
}

static void finish(void *context, runnel_error *err)
{
    struct ros2_tracker *tracker = context;
    for (size_t i = 0; i < tracker->threads.capacity; i++)
        drop_calls(tracker, (struct ros2_thread *)tracker->threads.items + i, 0);
    ros2_apply_stored(tracker, INT64_MAX, err);
    if (!tracker->listener.is_optional)
        tell_doubts(tracker);
    for (size_t i = 0; i < tracker->listener.path_length && !failed(err); i++)
        ros2_graph_check_topic(&tracker->graph, tracker->path[i], err);
}

static bool copy_path(struct ros2_tracker *tracker, runnel_error *err)
{
    const struct ros2_listener *listener = &tracker->listener;
    tracker->path = ARENA_NEW(&tracker->graph.arena, const char *, listener->path_length, err);
    for (size_t i = 0; tracker->path && i < listener->path_length && !failed(err); i++) {
        tracker->path[i] =
            ros2_graph_text(&tracker->graph, listener->path[i], strlen(listener->path[i]), err);
        for (size_t j = 0; j < i; j++)
            if (tracker->path[j] == tracker->path[i])
                return fail(err, RUNNEL_USAGE, "the path has \"%s\" twice", listener->path[i]);
    }
    return !failed(err);
}

bool ros2_tracker_begin(struct ros2_tracker *tracker, struct pass *pass, const struct ros2_listener *listener,
                        runnel_error *err)
{
    *tracker = (struct ros2_tracker){ .pass = pass, .listener = *listener };
    if (failed(err) || (listener->path_length && !copy_path(tracker, err)))
        return false;
    bool may_grow = trace_hub(pass_trace(pass)) != NULL;
    tracker->system = pass_system(pass);
    tracker->matches_addresses = may_grow || trace_has_step(tracker, ros2_dispatch_intra);
    if (!may_grow && !trace_has_step(tracker, start_callback))
        return listener->is_optional ||
               fail(err, RUNNEL_NOT_FOUND,
                    "this trace has no callbacks of ROS 2; to record them, " HOW_TO_RECORD);
    const struct observer observer = {
        tracker, use_of, take, finish, .needs_history = true, .save = ros2_save, .load = ros2_load
    };
    return pass_add(pass, &observer, err);
}

void ros2_tracker_free(struct ros2_tracker *tracker)
{
    for (size_t i = 0; i < tracker->threads.capacity; i++)
        array_free(&((struct ros2_thread *)tracker->threads.items)[i].calls);
    array_free(&tracker->threads);
    message_store_free(&tracker->publications);
    message_store_free(&tracker->early_takes);
    plan_cache_free(&tracker->classes);
    field_access_free(&tracker->access);
    ros2_graph_free(&tracker->graph);
}
