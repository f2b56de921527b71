/* The table `ros2_messages`. */
#include "analysis/ros2/tracker.h"
#include "table/table_def.h"

static const struct column_def columns[] = {
    COLUMN(struct ros2_message, "time", time, TIME, "when it was published"),
    COLUMN(struct ros2_message, "latency", latency, DURATION, "nanoseconds until its callback started"),
    COLUMN(struct ros2_message, "topic", topic, TEXT, "such as /scan"),
    COLUMN(struct ros2_message, "publisher", publisher, TEXT, "the node that published it"),
    COLUMN(struct ros2_message, "subscriber", subscriber, TEXT, "the node that took it"),
};

static void add_row(void *rows, const struct ros2_message *message, runnel_error *err)
{
    struct ros2_message *row = ROWS_ADD(rows, struct ros2_message, err);
    if (row)
        *row = *message;
}

static bool open_table(void *tracker, struct pass *pass, const struct table_request *request,
                       struct rows *rows, runnel_error *err)
{
    const struct ros2_listener listener = { rows, .message = add_row, .is_optional = request->is_optional };
    return ros2_tracker_begin(tracker, pass, &listener, err);
}

static void close_table(void *tracker)
{
    ros2_tracker_free(tracker);
}

const struct table_def ros2_messages_table = {
    .name = "ros2_messages",
    .about = "each ROS 2 message, once for each callback that took it",
    .columns = columns,
    .column_count = COUNT_OF(columns),
    .row_size = sizeof(struct ros2_message),
    .state_size = sizeof(struct ros2_tracker),
    .open = open_table,
    .close = close_table,
};
