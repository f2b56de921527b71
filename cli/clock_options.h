/* The options that shift clocks: those of all traces, or of some. */
#ifndef CLI_CLOCK_OPTIONS_H
#define CLI_CLOCK_OPTIONS_H

#include "base/arena.h"
#include "base/wide.h"
#include "options.h"

#include <runnel/reader.h>

struct clock_options {
    struct wide coarse, fine; /* Nanoseconds for every trace, from --clock-offset and --clock-offset-ns. */
    runnel_trace_offset *offsets; /* NULL, or a list that ends with a zeroed one. */
    size_t offset_count;          /* With that one. */
    struct arena arena;
};

/* The target of each is a struct clock_options. */
option_taker take_offset_seconds, take_offset_nanoseconds;

/* Shifts the traces of one host or under one path. `trace` is kept. */
bool clock_options_add(struct clock_options *options, const char *trace, int64_t seconds, int64_t nanoseconds,
                       runnel_error *err);

/* The reader's options then point into `options`. */
bool clock_options_apply(const struct clock_options *options, runnel_reader_opts *opts, runnel_error *err);
void clock_options_free(struct clock_options *options);

#endif
