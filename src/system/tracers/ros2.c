/* ROS 2, which traces with LTTng. */
#include "system/vocabulary.h"

static const struct span_rule span_rules[] = {
    { "ros2:callback_start", "ros2:callback_end", .name = "callback:", .order = SPANS_NEST,
      .keys = { "callback" }, .naming = NAME_CALLBACK, .label = "callback" },
    { 0 },
};

static const struct span_name_rule span_name_rules[] = {
    { "ros2:rclcpp_callback_register", NAME_CALLBACK, .address = "callback", .name = "symbol" },
    { 0 },
};

const struct vocabulary ros2_vocabulary = { .span_rules = span_rules, .span_name_rules = span_name_rules };
