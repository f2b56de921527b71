/* Reading one CPU's ring buffer pages into a stream. */
#ifndef INPUT_FORMATS_FTRACE_PAGES_H
#define INPUT_FORMATS_FTRACE_PAGES_H

#include "input/formats/ftrace/dat_file.h"
#include "input/formats/ftrace/events.h"

struct page_request {
    const struct dat_file *file;
    const struct dat_buffer *buffer;
    const struct dat_cpu *cpu;
    struct event_maker *maker;
    struct event_classes *classes;
    struct spool_stream *stream;
    /* How much more all CPUs together may read from the file, and may decompress. */
    uint64_t *stored_budget, *inflated_budget;
};

/* Damage is told in a notice, and is no failure. */
bool pages_read(const struct page_request *request, runnel_error *err);

#endif
