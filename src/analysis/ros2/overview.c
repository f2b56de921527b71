#include "analysis/ros2/overview.h"

#include <stdlib.h>

static bool add_timed(struct timed_durations *timed, int64_t began, uint64_t duration)
{
    if (!timed->all.count || duration > timed->all.most)
        timed->worst_began = began;
    return durations_add(&timed->all, duration);
}

static void count_call(void *context, const struct ros2_call *call, runnel_error *err)
{
    struct ros2_overview *overview = context;
    int64_t period = call->callback->period;
    struct callback_row *row = ARRAY_AT(&overview->by_callback, struct callback_row, call->callback->index);
    if (!row || !add_timed(&row->durations, call->time, (uint64_t)call->duration) ||
        (period >= 0 && call->interval >= 0 &&
         !add_timed(&row->jitter, call->time,
                    (uint64_t)(MAX(call->interval, period) - MIN(call->interval, period)))))
        fail_memory(err);
    else
        row->callback = call->callback;
}

static NEVER_INLINE struct route_row *find_route(struct ros2_overview *overview,
                                                 const struct ros2_message *message, runnel_error *err)
{
    const struct route_row blank = { message->topic, message->publisher, .subscriber = message->subscriber };
    const size_t key_size = 3 * sizeof blank.topic;
    struct route_row *row = map_get(&overview->by_route, &blank, key_size);
    if (row)
        return row;
    row = arena_copy(&overview->arena, &blank, sizeof blank, err);
    return row && map_put(&overview->by_route, &overview->arena, row, key_size, row, err) &&
                   ARENA_PUSH(&overview->arena, overview->routes, overview->route_count, row, err)
               ? row
               : NULL;
}

static void count_message(void *context, const struct ros2_message *message, runnel_error *err)
{
    struct ros2_overview *overview = context;
    uintptr_t hash = ((uintptr_t)message->topic * 3 + (uintptr_t)message->subscriber) / sizeof(void *);
    struct route_row **recent = &overview->recent_routes[hash % COUNT_OF(overview->recent_routes)],
                     *row = *recent;
    if (!row || row->topic != message->topic || row->publisher != message->publisher ||
        row->subscriber != message->subscriber)
        row = *recent = find_route(overview, message, err);
    uint64_t on_path = (uint64_t)message->time + (uint64_t)message->latency - (uint64_t)message->path_began;
    if (!row || !add_timed(&row->latency, message->time, (uint64_t)message->latency) ||
        (message->path_began != TIME_NONE && !add_timed(&row->path_latency, message->path_began, on_path)))
        fail_memory(err);
}

/* Unknown names come last. */
static int compare_names(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

static int by_node(const void *a, const void *b)
{
    const struct ros2_callback *x = ((const struct callback_row *)a)->callback;
    const struct ros2_callback *y = ((const struct callback_row *)b)->callback;
    if (!x || !y)
        return !x - !y;
    int order = compare_names(x->node, y->node);
    order = order ? order : compare_names(x->owner, y->owner);
    return order ? order : COMPARE(x->index, y->index);
}

static int by_topic(const void *a, const void *b)
{
    const struct route_row *x = *(struct route_row *const *)a, *y = *(struct route_row *const *)b;
    int order = compare_names(x->topic, y->topic);
    order = order ? order : compare_names(x->publisher, y->publisher);
    return order ? order : compare_names(x->subscriber, y->subscriber);
}

bool ros2_overview_measure(struct ros2_overview *overview, struct pass *pass, runnel_error *err)
{
    const struct ros2_listener listener = { overview, count_call, count_message, overview->path,
                                            .path_length = overview->path_length };
    if (!ros2_tracker_begin(&overview->tracker, pass, &listener, err) || !pass_run(pass, err))
        return false;
    overview->callbacks = overview->by_callback.items;
    if (overview->callbacks)
        qsort(overview->callbacks, overview->by_callback.capacity, sizeof *overview->callbacks, by_node);
    while (overview->callbacks && overview->callback_count < overview->by_callback.capacity &&
           overview->callbacks[overview->callback_count].callback)
        overview->callback_count++;
    if (overview->routes)
        qsort((void *)overview->routes, overview->route_count, sizeof(struct route_row *), by_topic);
    return true;
}

void ros2_overview_free(struct ros2_overview *overview)
{
    struct callback_row *rows = overview->by_callback.items;
    for (size_t i = 0; i < overview->by_callback.capacity; i++) {
        durations_free(&rows[i].durations.all);
        durations_free(&rows[i].jitter.all);
    }
    for (size_t i = 0; i < overview->route_count; i++) {
        durations_free(&overview->routes[i]->latency.all);
        durations_free(&overview->routes[i]->path_latency.all);
    }
    array_free(&overview->by_callback);
    arena_free(&overview->arena);
    ros2_tracker_free(&overview->tracker);
}
