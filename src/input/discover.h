/* Finding traces and their data files, and loading their metadata. */
#ifndef INPUT_DISCOVER_H
#define INPUT_DISCOVER_H

#include "input/files.h"
#include "input/notice.h"
#include "input/trace_folder.h"

/* Applies what the user says of a trace's time to its folder and its model, before its events are read. */
struct folder_preparer {
    bool (*prepare)(void *context, struct trace_folder *folder, runnel_error *err);
    void *context;
};

struct discovery_request {
    const char *const *paths;
    size_t path_count;
    const char *metadata_path; /* If set, the paths are data. */
    const struct packet_key *key;
    bool allows_clear; /* Accept data that is not encrypted, although a key was given. */
    /* If set, the paths hold this process's copy of a source, which was checked as it was stored. The data
     * files are encrypted with this key, and may have other names than they had. */
    const struct packet_key *copy_key;
    struct wide clock_shift;
    struct folder_preparer preparer; /* A source that grows calls it whenever a trace gains metadata. */
    struct field_access *access;
    struct notice_sink sink;
};

/* An index file, and the data file that it is named after. */
struct stream_index {
    const char *path, *data_path;
    uint64_t size;
    struct data_file *file; /* NULL if that is empty or missing. */
};

/* Traces and files are in the order of their paths. */
struct catalog {
    struct arena arena;
    struct model **models;
    size_t model_count;
    struct trace_folder **folders;
    size_t folder_count;
    struct data_file **files;
    size_t file_count;
    struct stream_index *indexes;
    size_t index_count;
    struct cut **cuts; /* Those of its folders, once each. */
    size_t cut_count;
    struct recording **recordings; /* Of other formats than CTF. */
    size_t recording_count;
    struct mount **mounts; /* Of the archives that its paths lead into. */
    size_t mount_count;
    struct ring_file *rings; /* The ring files of recordings that crashed or are still running. */
    size_t ring_count;
    struct map ring_ids;
    /* This is one part of a larger input, on which the selection was checked. A selected name may be unknown
     * in this part. */
    bool is_part;
};

/* Lists the traces without reading their metadata. Finding none is an error. */
bool catalog_find(struct catalog *catalog, const struct discovery_request *request, runnel_error *err);

/* Mounts the archive that `path` leads into, if any, until the catalog is freed. Returns the path to use:
 * with `may_be_whole`, that of an archive itself becomes that of its root. NULL on failure. */
const char *catalog_enter_archive(struct catalog *catalog, const struct notice_sink *sink, const char *path,
                                  bool may_be_whole, runnel_error *err);

/* Loads the metadata of the traces found, and lists their files. A trace that cannot be read is left out with
 * a notice; if none can be, that is an error. */
bool catalog_load(struct catalog *catalog, const struct discovery_request *request, runnel_error *err);

/* Lists a data file of a folder that has its model. The strings must be in the catalog's arena, or NULL with
 * `err` set. NULL on failure. */
struct data_file *catalog_add_file(struct catalog *catalog, const struct discovery_request *request,
                                   const struct trace_folder *folder, const char *path, const char *name,
                                   uint64_t size, runnel_error *err);

/* How serious it is that a name leads nowhere. A broken link may have led to data, but a loop of links never
 * did. */
static inline enum gravity entry_gravity(const struct entry *entry)
{
    return entry->kind == ENTRY_LOOP ? GRAVITY_WARNING : GRAVITY_ERROR;
}

void catalog_free(struct catalog *catalog);

/* A file in one of the formats of formats/. */
bool is_recording_file(const char *path);

/* Fails for a folder that lies too far below the path that was named. */
bool folder_may_be_searched(const char *path, unsigned depth, runnel_error *cause);

/* For a file in a folder with no metadata. If it is a data stream, it is what is left of a trace. */
void report_orphan(const struct notice_sink *sink, const char *path, uint64_t size);

void report_leniencies(const struct notice_sink *sink, const struct model *model);

/* Whether any of its event classes matches. */
static inline bool catalog_has_class(const struct catalog *catalog,
                                     bool (*matches)(const struct event_class *))
{
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++)
            if (matches(catalog->models[i]->events[j]))
                return true;
    return false;
}

#endif
