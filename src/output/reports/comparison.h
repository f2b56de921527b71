/* The report that compares the spans of two runs, for people and as JSON. */
#ifndef OUTPUT_REPORTS_COMPARISON_H
#define OUTPUT_REPORTS_COMPARISON_H

#include "analysis/comparison.h"
#include "output/reports/timings.h"

void comparison_add_report(struct buffer *out, const struct comparison *comparison,
                           const struct timing_style *style);

#endif
