/* Sorting whole spans into groups by their name and the value of one field. */
#ifndef ANALYSIS_SPAN_GROUPS_H
#define ANALYSIS_SPAN_GROUPS_H

#include "analysis/pairer.h"

enum { MOST_SPAN_GROUPS = 100000 };

struct span_group {
    size_t index; /* Counts groups from 0. */
    const char *value;
    bool is_text;     /* A string, or an enumeration's labels. Any other value is JSON. */
    bool moves_bytes; /* It is of a system call that returns how many. */
};

struct span_grouper {
    /* The caller sets these in a zeroed structure. Where both events have a field, the begin's counts. */
    const char *field;
    const char *bytes_field; /* NULL for the results of system calls that read or write. */

    size_t count;

    /* Private. */
    struct plan_cache classes;
    struct field_access access;
    struct buffer text;
    struct arena arena;
    struct map by_key;
};

/* Fails unless the trace has the fields. */
bool span_grouper_check(const struct span_grouper *grouper, struct trace *trace, runnel_error *err);

/* What a span must keep of its begin, as its `fields`. NULL with `err` set. */
char *span_grouper_note(struct span_grouper *grouper, const runnel_event *begin, runnel_error *err);

/* NULL if neither event has the field, or with `err` set. `bytes` is -1 if the span has none. */
const struct span_group *span_grouper_find(struct span_grouper *grouper, const struct open_span *span,
                                           const runnel_event *end, int64_t *bytes, runnel_error *err);

void span_grouper_free(struct span_grouper *grouper);

#endif
