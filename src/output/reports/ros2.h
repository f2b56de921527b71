/* The report of a ROS 2 system, for people and as JSON. */
#ifndef OUTPUT_REPORTS_ROS2_H
#define OUTPUT_REPORTS_ROS2_H

#include "analysis/ros2/overview.h"
#include "output/reports/timings.h"

void ros2_add_report(struct buffer *out, struct ros2_overview *overview, const struct timing_style *style);

#endif
