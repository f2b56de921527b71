/* The options of every command that reads events, and opening a reader by them. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "clock_options.h"
#include "filters.h"
#include "live.h"
#include "reader/reader.h"
#include "trace/time_bound.h"

struct call;

struct input_options {
    struct time_bound begin, end;
    struct word_list events, excluded;
    struct live_options live;
    enum header_reading headers; /* Set by a command. */
    struct filter_options filters;
    struct optional_count limit;
    const char *metadata_path, *key_path, *rules_path;
    struct clock_options clock;
    uint64_t jobs;
    bool in_utc, intersects, is_strict, resyncs, is_verbose, allows_clear;
    const struct word_list *span_rules; /* Set by a command, like the rest. May be NULL. */
    struct notice_sink notices;         /* If it has a handler, that gets them in place of the report. */
    bool validates;
    bool needs_finished; /* A source that grows is stored until it ends, and read from there. */
    bool streams_result; /* The result is written while reading, which progress must not disturb. */
};

struct option_group input_option_group(struct input_options *options);
void input_options_free(struct input_options *options);

/* Opens the operands as traces, with the selection applied, and sets `call->reader`. */
runnel_reader *call_open_reader(struct call *call, runnel_error *err);

/* The same for what has been stored so far of the source that `call->reader` reads. Call it on that reader's
 * thread, and close the result. */
runnel_reader *call_open_copy(struct call *call, runnel_error *err);

/* As call_open_reader(), for those who take its events. */
struct cursor *call_open_cursor(struct call *call, runnel_error *err);

/* The same, for those who open cursors or passes of their own. The query has the symbols of --debug-info. */
struct trace *call_open_query(struct call *call, struct query *query, runnel_error *err);

#endif
