#include "analysis/ros2/graph.h"

#include "base/bits.h"
#include "base/suggest.h"

#include <inttypes.h>

enum { NS_PER_MS = 1000000 };

/* What an event tells of one object. The texts after `kind` are the names of its fields. */
struct setup_rule {
    const char *event;
    enum ros2_kind kind, parent_kind;
    const char *address, *name, *node, *period, *parent;
};

/* Objects refer to each other by address, so these may come in any order. They do: the callback of an
 * intra-process subscription is added before the subscription is announced. */
static const struct setup_rule setup_rules[] = {
    { "ros2:rcl_node_init", ROS2_NODE, .address = "node_handle", .name = "node_name" },
    { "ros2:rcl_publisher_init", ROS2_PUBLISHER, .address = "publisher_handle", .name = "topic_name",
      .node = "node_handle" },
    { "ros2:rcl_publisher_init", ROS2_RMW_PUBLISHER, .address = "rmw_publisher_handle", .name = "topic_name",
      .node = "node_handle" },
    { "ros2:rcl_subscription_init", ROS2_SUBSCRIPTION, .address = "subscription_handle", .name = "topic_name",
      .node = "node_handle" },
    { "ros2:rcl_subscription_init", ROS2_RMW_SUBSCRIPTION, ROS2_SUBSCRIPTION, "rmw_subscription_handle",
      .parent = "subscription_handle" },
    { "ros2:rclcpp_subscription_init", ROS2_RCLCPP_SUBSCRIPTION, ROS2_SUBSCRIPTION, "subscription",
      .parent = "subscription_handle" },
    { "ros2:rclcpp_subscription_callback_added", ROS2_CALLBACK, ROS2_RCLCPP_SUBSCRIPTION, "callback",
      .parent = "subscription" },
    { "ros2:rcl_service_init", ROS2_SERVICE, .address = "service_handle", .name = "service_name",
      .node = "node_handle" },
    { "ros2:rclcpp_service_callback_added", ROS2_CALLBACK, ROS2_SERVICE, "callback",
      .parent = "service_handle" },
    { "ros2:rcl_timer_init", ROS2_TIMER, .address = "timer_handle", .period = "period" },
    { "ros2:rclcpp_timer_link_node", ROS2_TIMER, .address = "timer_handle", .node = "node_handle" },
    { "ros2:rclcpp_timer_callback_added", ROS2_CALLBACK, ROS2_TIMER, "callback", .parent = "timer_handle" },
    { "ros2:rclcpp_callback_register", ROS2_CALLBACK, .address = "callback", .name = "symbol" },
};

static bool rule_applies(const struct setup_rule *rule, const struct event_class *cls)
{
    return cls->identity.name && strcmp(cls->identity.name, rule->event) == 0;
}

bool ros2_class_sets_up(const struct event_class *cls)
{
    for (size_t i = 0; i < COUNT_OF(setup_rules); i++)
        if (rule_applies(&setup_rules[i], cls))
            return true;
    return false;
}

const char *ros2_graph_text(struct ros2_graph *graph, const char *text, size_t size, runnel_error *err)
{
    const char *known = map_get(&graph->texts, text, size);
    if (known)
        return known;
    const char *copy = arena_copy(&graph->arena, text, size, err);
    return copy && map_put(&graph->texts, &graph->arena, copy, size, copy, err) ? copy : NULL;
}

NEVER_INLINE struct ros2_object *ros2_graph_find(struct ros2_graph *graph, const struct ros2_key *key,
                                                 runnel_error *err)
{
    struct ros2_object *object = map_get(&graph->objects, key, sizeof *key);
    if (object)
        return object;
    const struct ros2_object blank = { *key, .period = -1, .last_start = TIME_NONE };
    object = arena_copy(&graph->arena, &blank, sizeof blank, err);
    return object && map_put(&graph->objects, &graph->arena, &object->key, sizeof *key, object, err) ? object
                                                                                                     : NULL;
}

struct ros2_object *ros2_graph_object(struct ros2_graph *graph, const struct event_thread *own,
                                      enum ros2_kind kind, uint64_t address, runnel_error *err)
{
    const struct ros2_key key = { own->cpu->host->index, own->who.upid, kind, address };
    uint64_t hash = (address + kind + ((uint64_t)key.upid << 20)) * HASH_MULTIPLIER;
    struct ros2_object **recent = &graph->recent[hash >> (64 - ROS2_RECENT_BITS)];
    const struct ros2_key *known = *recent ? &(*recent)->key : NULL;
    if (!known || known->address != address || known->kind != kind || known->upid != key.upid ||
        known->host != key.host)
        *recent = ros2_graph_find(graph, &key, err);
    return *recent;
}

/* One event that sets something up. */
struct setup {
    struct ros2_graph *graph;
    struct field_access *access;
    const runnel_event *event;
    const struct event_thread *own;
    runnel_error *err;
};

static bool read_number(const struct setup *setup, const char *field, uint64_t *number)
{
    const struct probe probe = probe_for_payload(setup->event->plan, field);
    return probe_bits(&probe, setup->access, setup->event, number);
}

static struct ros2_object *read_object(const struct setup *setup, enum ros2_kind kind, const char *field)
{
    uint64_t address;
    return read_number(setup, field, &address)
               ? ros2_graph_object(setup->graph, setup->own, kind, address, setup->err)
               : NULL;
}

static bool add_text_of(const struct setup *setup, const char *field)
{
    const struct probe probe = probe_for_payload(setup->event->plan, field);
    const char *text;
    size_t size;
    if (!probe_text(&probe, setup->access, setup->event, &text, &size))
        return false;
    buffer_add(&setup->graph->text, text, size);
    return true;
}

static const char *keep_text(struct ros2_graph *graph, runnel_error *err)
{
    const char *text = buffer_text(&graph->text);
    return buffer_check(&graph->text, err) ? ros2_graph_text(graph, text, graph->text.size, err) : NULL;
}

/* A node's name has its namespace in front, as `ros2 node list` shows it. */
static const char *read_name(const struct setup *setup, const struct setup_rule *rule)
{
    struct buffer *text = &setup->graph->text;
    text->size = 0;
    if (rule->kind == ROS2_NODE && add_text_of(setup, "namespace") &&
        (!text->size || text->data[text->size - 1] != '/'))
        buffer_add_char(text, '/');
    return add_text_of(setup, rule->name) ? keep_text(setup->graph, setup->err) : NULL;
}

/* Such as "timer 5 ms" or "timer 33.333333 ms". */
static const char *name_timer(struct ros2_graph *graph, int64_t period, runnel_error *err)
{
    int64_t fraction = period % NS_PER_MS;
    int digits = 6;
    for (; fraction && fraction % 10 == 0; digits--)
        fraction /= 10;
    graph->text.size = 0;
    buffer_printf(&graph->text, "timer %" PRId64, period / NS_PER_MS);
    if (fraction)
        buffer_printf(&graph->text, ".%0*" PRId64, digits, fraction);
    buffer_add_text(&graph->text, " ms");
    return keep_text(graph, err);
}

static const struct ros2_object *apply_rule(const struct setup *setup, const struct setup_rule *rule)
{
    struct ros2_object *object = read_object(setup, rule->kind, rule->address);
    uint64_t period;
    if (!object)
        return NULL;
    object->last_start = TIME_NONE;
    if (rule->name)
        object->name = read_name(setup, rule);
    if (rule->parent)
        object->parent = read_object(setup, rule->parent_kind, rule->parent);
    /* A new timer does not belong to the node of the last one at its address. */
    if (rule->node || rule->period)
        object->node = read_object(setup, ROS2_NODE, rule->node);
    if (rule->period) {
        bool is_known = read_number(setup, rule->period, &period) && period <= INT64_MAX;
        object->period = is_known ? (int64_t)period : -1;
        object->name = is_known ? name_timer(setup->graph, object->period, setup->err) : NULL;
    }
    return object;
}

size_t ros2_graph_learn(struct ros2_graph *graph, struct field_access *access, const runnel_event *event,
                        const struct event_thread *own,
                        const struct ros2_object *changed[MOST_SET_UP_AT_ONCE], runnel_error *err)
{
    const struct setup setup = { graph, access, event, own, err };
    size_t count = 0;
    graph->changes++;
    for (size_t i = 0; i < COUNT_OF(setup_rules) && count < MOST_SET_UP_AT_ONCE && !failed(err); i++) {
        if (!rule_applies(&setup_rules[i], event->plan->cls))
            continue;
        changed[count] = apply_rule(&setup, &setup_rules[i]);
        count += changed[count] != NULL;
    }
    return count;
}

bool ros2_graph_restore(struct ros2_graph *graph, const struct ros2_object *stored, runnel_error *err)
{
    struct ros2_object *object = ros2_graph_find(graph, &stored->key, err);
    if (object)
        *object = *stored;
    graph->changes++;
    return object != NULL;
}

static NEVER_INLINE const struct ros2_callback *name_callback(struct ros2_graph *graph,
                                                              const struct ros2_object *object,
                                                              const runnel_thread *who, runnel_error *err)
{
    const size_t key_size = offsetof(struct ros2_callback, index);
    const struct ros2_object *owner = ros2_owner_of(object);
    const struct ros2_callback named = {
        .key = object->key,
        .node = ros2_node_name(owner),
        .owner = owner ? owner->name : NULL,
        .symbol = object->name,
        .index = graph->callback_count,
        .owner_kind = owner ? (enum ros2_kind)owner->key.kind : ROS2_UNKNOWN,
        .period = owner ? owner->period : -1,
        .pid = who->pid,
        .host = who->host,
    };
    const struct ros2_callback *callback = map_get(&graph->callbacks, &named, key_size);
    if (callback)
        return callback;
    graph->callback_count++;
    callback = arena_copy(&graph->arena, &named, sizeof named, err);
    return callback && map_put(&graph->callbacks, &graph->arena, callback, key_size, callback, err) ? callback
                                                                                                    : NULL;
}

const struct ros2_callback *ros2_graph_callback(struct ros2_graph *graph, struct ros2_object *object,
                                                const runnel_thread *who, runnel_error *err)
{
    if (!object->callback || object->named_at != graph->changes) {
        object->callback = name_callback(graph, object, who, err);
        object->named_at = graph->changes;
    }
    return object->callback;
}

bool ros2_graph_check_topic(const struct ros2_graph *graph, const char *topic, runnel_error *err)
{
    struct suggestion suggestion = { .typed = topic };
    for (size_t i = 0; i < graph->objects.capacity; i++) {
        const struct map_entry *entry = &graph->objects.entries[i];
        const struct ros2_object *object = entry->key ? entry->value : NULL;
        if (!object || !object->name ||
            (object->key.kind != ROS2_PUBLISHER && object->key.kind != ROS2_SUBSCRIPTION))
            continue;
        if (strcmp(object->name, topic) == 0)
            return true;
        suggest(&suggestion, object->name);
    }
    return fail(err, RUNNEL_NOT_FOUND, "no topic is named \"%s\"%s", topic, suggestion_hint(&suggestion));
}

const char *ros2_owner_word(enum ros2_kind kind)
{
    return kind == ROS2_SUBSCRIPTION ? "subscription"
           : kind == ROS2_SERVICE    ? "service"
           : kind == ROS2_TIMER      ? "timer"
                                     : NULL;
}

void ros2_graph_free(struct ros2_graph *graph)
{
    arena_free(&graph->arena);
    buffer_free(&graph->text);
}
