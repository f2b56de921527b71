/* Cutting traces into parts that other processes, or other machines, read on their own. */
#ifndef RUNNEL_PART_H
#define RUNNEL_PART_H

#include <runnel/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The packets that start in a range of one file. It is plain data, to be sent anywhere that sees the files
 * under the same paths. It follows the rules of runnel_reader_opts. */
typedef struct runnel_part {
    size_t size;
    const char *metadata_path;
    const char *path;
    const char *stream;  /* What runnel_event_stream() gives for its events. */
    uint64_t start, end; /* In bytes; `end` is excluded. */
    uint64_t lead_in;    /* The packet headers from here to `start` tell what the tracer had lost before. */
} runnel_part;

/* `part` lasts for the call. Returning false ends the planning with RUNNEL_STOPPED. */
typedef bool runnel_part_handler(void *context, const runnel_part *part);

/* Gives parts of about `bytes` that together hold, once each, the events that `reader` selects. It reads only
 * indexes or packet headers, and leaves out what the selected times and names rule out. A stream whose
 * packets cannot be decoded alone is one part. Call it before the first event is taken. */
RUNNEL_API bool runnel_reader_plan(runnel_reader *reader, uint64_t bytes, runnel_part_handler *handler,
                                   void *context, runnel_error *err);

/* Opens a part's metadata and its file, and nothing else. A part does not hold the selection: make it again.
 * Its names are not checked then, since they may belong to another part's metadata. Give the key and the
 * clock offset again too. */
RUNNEL_API runnel_reader *runnel_reader_open_part(const runnel_part *part, const runnel_reader_opts *opts,
                                                  runnel_error *err);

#ifdef __cplusplus
}
#endif

#endif
