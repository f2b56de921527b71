/* Telling the user of notices as they come, and summing up at the end what each file lost. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "base/json_writer.h"
#include "base/map.h"

#include <runnel/notice.h>

enum { REPORT_KINDS = RUNNEL_NOTICE_DOUBT + 1, REPORT_RANGES = 4 };

struct lost_range {
    int64_t begin, end;
};

struct file_losses {
    const char *path;
    uint64_t errors, bytes, damaged_packets, lost_packets, discarded_events;
    struct lost_range ranges[REPORT_RANGES]; /* The last grows to cover any further ones. */
    size_t range_count;
    uint64_t notice_counts[REPORT_KINDS];
};

/* A zeroed report is ready. */
struct report {
    bool is_verbose; /* Repeats and remarks are shown too. */
    bool in_utc;
    struct json_writer *json; /* If set, each notice is also written, as an element of its open array. */
    uint64_t error_count, warning_count;
    struct file_losses **files;
    size_t file_count;

    /* Private. */
    struct arena arena;
    struct map by_path;
    uint64_t shown_counts[2], hidden_count;
};

/* A runnel_notice_handler, whose context is a report. */
void report_notice(void *context, const runnel_notice *notice);

void report_print_summary(const struct report *report);

/* Writes the member "losses": an array with an object for each file that lost something. */
void report_put_losses(const struct report *report, struct json_writer *w);

void report_free(struct report *report);

#endif
