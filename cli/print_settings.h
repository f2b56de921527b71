/* What `runnel print` is asked for, by its own options or by babeltrace2's components. */
#ifndef CLI_PRINT_SETTINGS_H
#define CLI_PRINT_SETTINGS_H

#include "babeltrace/counter.h"
#include "options.h"
#include "trace_output.h"

/* The first three are those of `enum output_format`. */
enum result_kind {
    RESULT_TEXT,
    RESULT_JSONL,
    RESULT_CSV,
    RESULT_DUMMY,
    RESULT_CTF,
    RESULT_METADATA,
    RESULT_COUNTER
};
enum colouring { COLOUR_AUTO, COLOUR_NEVER, COLOUR_ALWAYS };

#define COLOURING_WORDS ((const char *const[]){ "auto", "never", "always", NULL })

/* What --names or --fields asked for. */
struct items {
    bool is_given;
    unsigned flags;
};

struct print_settings {
    size_t kind, colouring;
    bool as_cycles, as_seconds, with_date, hides_delta, in_utc;
    bool renames_trace; /* A source has the parameter trace-name. */
    struct items names, fields;
    struct trace_format format;
    struct babeltrace_layout layout;
    struct counter_settings counter;
};

#endif
