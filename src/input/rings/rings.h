/* Reading the ring files that a recording still has, because its program or its collector crashed or is
 * running. What no collector has stored becomes more data files of the trace, which are held in memory. */
#ifndef INPUT_RINGS_RINGS_H
#define INPUT_RINGS_RINGS_H

#include "input/discover.h"
#include "rt/view.h"

struct ring_file {
    const char *path;
    const char *name; /* That of its trace's folder, as results show it. */
    size_t prefix_size;
    bool has_trace; /* It was looked for because its trace was named. */
    bool is_repeat; /* It was found before, by another path. */
    bool is_trace;  /* Nothing of it has been stored, so it is the metadata file of a trace. */
};

/* A folder that the search for traces has come to. */
struct ring_search {
    struct catalog *catalog;
    const struct notice_sink *sink;
    const char *path, *name;
    size_t prefix_size;
    /* The user named it. It may be a trace or a chunk of a recording, or a flight recorder's folder. */
    bool is_named;
    bool is_trace;
};

/* From search.c. */

/* Adds the folder's ring files to the catalog. Those that cannot be listed get a notice. */
bool rings_search(const struct ring_search *search, runnel_error *err);

/* Adds a trace for each ring file of which nothing has been stored. The ring file is its metadata file. */
bool rings_add_traces(struct catalog *catalog, runnel_error *err);

bool path_is_ring(const char *path);
bool ring_read_metadata(const char *path, struct buffer *bytes, runnel_error *err);

/* From attach.c. */

/* By its metadata. A converted copy has the same UUID, but its packets do not say how far a ring was
 * collected. */
bool trace_is_stored_from(const struct trace_folder *folder, const struct view *view);

/* Sends the notice if its report holds a fault. That a ring file has just been removed is no fault. */
void ring_report_fault(const struct notice_sink *sink, runnel_notice *notice, runnel_error *err);

/* Adds the tails to the catalog's files, once it is loaded. */
bool rings_attach(struct catalog *catalog, const struct discovery_request *request, runnel_error *err);

/* Whether this is the `part_path` of a tail's stream, which rings_attach_part() opens again. */
bool path_is_ring_part(const char *path);
bool rings_attach_part(struct catalog *catalog, const struct discovery_request *request,
                       const struct trace_folder *folder, const char *path, runnel_error *err);

/* From growth.c. A program that uses macros adds event classes as it runs, so the metadata that was loaded
 * may lack some that the data has. Both calls may replace models, so nothing must have been compiled from
 * them. */

/* If `text` is the folder's metadata and more, its model replaces the folder's. `path` is for messages. */
bool catalog_extend_model(struct catalog *catalog, const struct trace_folder *folder,
                          const struct metadata_text *text, const char *path, runnel_error *err);

/* Whether the model may be compared with a ring file's metadata, or replaced. It then cannot be shared. */
bool model_may_have_ring(const struct catalog *catalog, const struct model *model);

/* Takes in what collectors added to metadata files while their folders were being listed. */
bool catalog_catch_up(struct catalog *catalog, runnel_error *err);

#endif
