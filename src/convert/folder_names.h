/* Where each trace of a conversion goes. No name that a trace holds leads out of the result's folder. */
#ifndef CONVERT_FOLDER_NAMES_H
#define CONVERT_FOLDER_NAMES_H

#include "input/discover.h"

struct read_paths {
    const char *const *words;
    size_t count;
};

/* Makes each trace's folder below `root`, as they lie below the paths that were read. Several paths each give
 * their last step too, or more where that does not tell them apart. */
bool make_trace_folders(struct arena *arena, const struct catalog *catalog, const struct read_paths *paths,
                        const char *root, const char **folders, runnel_error *err);

/* The path below the result that babeltrace2 gives a trace, before any suffix. `paths` is NULL for a trace
 * that was joined from several folders. */
const char *babeltrace_folder(struct arena *arena, const struct trace_folder *folder,
                              const struct read_paths *paths, runnel_error *err);

/* `path`, or else that with a dash and a number from `*number` on: the first that does not exist. */
const char *unused_path(struct arena *arena, const char *path, size_t *number, runnel_error *err);

#endif
