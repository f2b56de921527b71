/* The members of the public reader. */
#ifndef READER_READER_PRIVATE_H
#define READER_READER_PRIVATE_H

#include "reader/reader.h"
#include "system/symbols.h"

#include <runnel/query.h>

struct runnel_reader {
    const runnel_event *const *next, *const
                                         *end; /* What runnel_reader_next() has left of the cursor's run. */
    struct trace *trace;
    struct query query;
    struct cursor *cursor; /* NULL until events are taken. */
    struct wide seek_time;
    bool follows_threads;
    struct arena arena;
    struct name_pool names;
    struct field_access access;
    struct runnel_field *fields;
    struct symbol_finder symbol_finder; /* Its symbols are the reader's own, or NULL. */
    struct symbols *default_symbols;    /* For answers, if it has none of those. May be NULL. */
    runnel_debug_info debug_info;
};

/* From field.c. */
void reader_free_fields(runnel_reader *reader);

#endif
