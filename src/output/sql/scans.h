/* Reading the rows of a table from the trace. Several scans may be under way, each on a reader of its own. */
#ifndef OUTPUT_SQL_SCANS_H
#define OUTPUT_SQL_SCANS_H

#include "output/sql/row.h"
#include "output/sql/sql.h"

/* A reader, and what is kept beside its plans. */
struct scan_reader {
    struct scan_reader *next;
    runnel_reader *reader;
    struct time_range range; /* As the user selected it. */
    struct row_reader rows;
    bool is_busy;
};

/* Zeroed but for `input`, it is ready. */
struct scans {
    const struct sql_input *input;
    struct scan_reader *readers;
    struct arena arena;
    struct map notices; /* Each is passed on once, however often its place is read. */
    runnel_notice_handler *on_notice;
    void *notice_context;
};

/* The caller fills the first part of a zeroed scan. A scan may give rows that the limits would exclude. */
struct table_scan {
    const struct relation *relation;
    struct time_range range;
    bool needs_threads;
    bool (*wants_name)(void *context, const char *name); /* May be NULL. */
    void *context;

    struct sql_row row;
    struct scan_reader *source;

    /* Private. */
    runnel_spans *spans;
    const runnel_event *const *next, *const *end;
    uint64_t span_count;
    bool checks_names;
};

/* Whatever it returns, table_scan_end() must follow. The scan must not move. */
bool table_scan_begin(struct table_scan *scan, struct scans *scans, runnel_error *err);

/* Sets `scan->row`. False at the end, or with `err` set. */
bool table_scan_next(struct table_scan *scan, runnel_error *err);

/* A number for the row that is the same in every scan. */
int64_t table_scan_row_id(const struct table_scan *scan);

/* It may be called again, and on a zeroed scan. */
void table_scan_end(struct table_scan *scan);

void scans_free(struct scans *scans);

#endif
