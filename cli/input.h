/* The options of every command that reads events, and opening a reader by them. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "bounds.h"
#include "filters.h"
#include "live.h"
#include "reader/reader.h"

struct call;

struct input_options {
    struct bound begin, end;
    struct word_list events;
    struct live_options live;
    struct filter_options filters;
    struct optional_count limit;
    const char *metadata_path, *key_path;
    int64_t offset_seconds, offset_nanoseconds;
    uint64_t jobs;
    bool in_utc, intersects, is_strict, resyncs, is_verbose, allows_clear;
    bool validates;         /* Set by a command, like the next. */
    bool needs_finished;    /* A source that grows is stored until it ends, and read from there. */
    bool streams_to_stdout; /* Results are written while reading, which progress must not disturb. */
};

struct option_group input_option_group(struct input_options *options);
void input_options_free(struct input_options *options);

/* Opens the operands as traces, with the selection applied, and sets `call->reader`. */
runnel_reader *call_open_reader(struct call *call, runnel_error *err);

/* One more like it, for the caller to close. It has no handler of notices. */
runnel_reader *call_open_another_reader(struct call *call, runnel_error *err);

/* The same with nothing selected, which also reads past damage. */
runnel_reader *call_open_whole_reader(struct call *call, runnel_error *err);

#endif
