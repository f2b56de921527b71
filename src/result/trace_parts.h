/* Telling the files of a trace from other files. */
#ifndef RESULT_TRACE_PARTS_H
#define RESULT_TRACE_PARTS_H

#include "base/error.h"

#include <limits.h>

/* What the metadata of one folder says about the files beside it. */
struct examined_folder {
    enum {
        STREAMS_NONE,       /* It has no metadata that parses. */
        STREAMS_MARKED,     /* They start with a magic number. */
        STREAMS_STRUCTURED, /* They have sizes or class ids, which other files get wrong. */
        STREAMS_ANY_BYTES,  /* Most files would decode. */
    } streams;
    bool is_generated; /* It names runnel or barectf as its tracer. */
    char metadata_path[PATH_MAX];
};

/* Only a lack of memory sets `err` in any of these. */

bool examined_folder_read(struct examined_folder *trace, const char *folder, runnel_error *err);

/* For deleting: whether a regular file is surely a data stream of that trace. An empty one is. */
bool is_surely_stream(const struct examined_folder *folder, const char *path, runnel_error *err);

bool is_surely_index(const char *path);

/* For overwriting: whether a file may be part of some trace, even of a damaged one. The path is absolute. */
bool may_be_trace_part(const char *path, runnel_error *err);

/* Whether some file in the folder holds events that its metadata describes. */
bool trace_folder_has_data(const struct examined_folder *trace, const char *folder, runnel_error *err);

#endif
