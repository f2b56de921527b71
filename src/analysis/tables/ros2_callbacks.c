/* The table `ros2_callbacks`. */
#include "analysis/ros2/tracker.h"
#include "table/table_def.h"

struct call_row {
    int64_t time, duration, period, interval, address;
    const char *node, *owner, *symbol, *kind;
    runnel_thread who;
};

static const struct column_def columns[] = {
    COLUMN(struct call_row, "time", time, TIME, "when it started"),
    COLUMN(struct call_row, "duration", duration, DURATION, "its nanoseconds"),
    COLUMN(struct call_row, "node", node, TEXT, "its node, with the namespace"),
    COLUMN(struct call_row, "owner", owner, TEXT, "a topic, a service, or a timer with its period"),
    COLUMN(struct call_row, "symbol", symbol, TEXT, "the function, as rclcpp names it"),
    COLUMN(struct call_row, "kind", kind, TEXT, "subscription, service or timer"),
    COLUMN(struct call_row, "period", period, DURATION, "its timer's period"),
    COLUMN(struct call_row, "interval", interval, DURATION,
           "nanoseconds since the same callback last started"),
    COLUMN(struct call_row, "address", address, INTEGER, "tells the callbacks of a process apart"),
    THREAD_COLUMNS(struct call_row),
    IDENTITY_COLUMNS(struct call_row),
};

static void add_row(void *rows, const struct ros2_call *call, runnel_error *err)
{
    const struct ros2_callback *callback = call->callback;
    struct call_row *row = ROWS_ADD(rows, struct call_row, err);
    if (row)
        *row = (struct call_row){
            .time = call->time,
            .duration = call->duration,
            .period = callback->period,
            .interval = call->interval,
            .address = (int64_t)callback->key.address,
            .node = callback->node,
            .owner = callback->owner,
            .symbol = callback->symbol,
            .kind = ros2_owner_word(callback->owner_kind),
            .who = call->who,
        };
}

static bool open_table(void *tracker, struct pass *pass, const struct table_request *request,
                       struct rows *rows, runnel_error *err)
{
    const struct ros2_listener listener = { rows, add_row, .is_optional = request->is_optional };
    return ros2_tracker_begin(tracker, pass, &listener, err);
}

static void close_table(void *tracker)
{
    ros2_tracker_free(tracker);
}

const struct table_def ros2_callbacks_table = {
    .name = "ros2_callbacks",
    .about = "each run of a ROS 2 callback, in the order of their ends",
    .columns = columns,
    .column_count = COUNT_OF(columns),
    .row_size = sizeof(struct call_row),
    .state_size = sizeof(struct ros2_tracker),
    .open = open_table,
    .close = close_table,
};
