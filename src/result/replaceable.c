#include "result/replaceable.h"

#include "base/path.h"
#include "base/text.h"
#include "base/tree.h"
#include "result/trace_parts.h"
#include "rt/collector.h"
#include "rt/view.h"
#include "system/cut.h"
#include "trace/rules/rules.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_USE_MESSAGE "another run is still writing here"

bool refuse_path(runnel_error *err, const char *path, const char *message)
{
    error_set(err, RUNNEL_USAGE, "%s", message);
    error_locate(err, path, RUNNEL_NO_OFFSET);
    return false;
}

static bool is_beside_metadata(const char *path)
{
    char metadata[PATH_MAX + sizeof "/metadata"];
    snprintf(metadata, sizeof metadata, "%.*s/metadata", (int)(strrchr(path, '/') - path), path);
    return access(metadata, F_OK) == 0;
}

bool check_clear_of_input(const struct result *result, const char *input, runnel_error *err)
{
    const char *path = result->path;
    /* A new result may go into a folder that is searched for traces, but not into a trace. */
    if (path_is_within(input, path) ||
        (path_is_within(path, input) && (access(path, F_OK) == 0 || is_beside_metadata(path))))
        return refuse_path(err, result->name, "the result would overlap an input; write it elsewhere");
    return true;
}

bool check_file_is_replaceable(struct result *result, runnel_error *err)
{
    if (!result->force && !result->overwrites)
        return refuse_path(err, result->name, "this file exists; the force option replaces it");
    if (!result->force &&
        (is_ring_name(path_base_name(result->path)) || may_be_trace_part(result->path, err)))
        return refuse_path(err, result->name, "this file is part of a trace; the force option replaces it");
    permissions_limit(&result->permissions, result->path, result->path);
    return !failed(err);
}

/* One folder of the result that would be replaced. */
struct folder_contents {
    struct result *result;
    enum { HOLDS_TRACES, HOLDS_INDEXES, HOLDS_RINGS } holds;
    struct examined_folder trace;
    size_t stream_count;
    dev_t device;
    unsigned depth;
};

static bool is_trace_file(struct folder_contents *contents, const char *path, const char *name,
                          runnel_error *err)
{
    if (contents->holds == HOLDS_INDEXES)
        return is_surely_index(path);
    /* A ring file has a hidden name until its header is whole. */
    if (contents->holds == HOLDS_RINGS)
        return name[0] == '.' || is_ring_name(name);
    if (strcmp(name, "metadata") == 0)
        return contents->trace.streams != STREAMS_NONE;
    if (strcmp(name, ".metadata.part") == 0 || strcmp(name, CUT_FILE_NAME) == 0 ||
        strcmp(name, RULES_FILE_NAME) == 0)
        return true;
    /* If nearly any bytes would decode under this metadata, there is no telling which of two files is the
     * stream. */
    if (contents->trace.streams == STREAMS_ANY_BYTES && contents->stream_count++)
        return false;
    return is_surely_stream(&contents->trace, path, err);
}

static tree_visitor check_entry;

static bool check_below(const struct folder_contents *around, const char *path, const char *name,
                        runnel_error *err)
{
    struct folder_contents contents = { .result = around->result,
                                        .device = around->device,
                                        .depth = around->depth + 1 };
    if (around->trace.streams != STREAMS_NONE && strcmp(name, "index") == 0)
        contents.holds = HOLDS_INDEXES;
    else if (starts_with(name, RINGS_PREFIX))
        contents.holds = HOLDS_RINGS;
    if (contents.holds == HOLDS_RINGS && is_locked(path))
        return refuse_path(err, path, IN_USE_MESSAGE);
    return examined_folder_read(&contents.trace, path, err) && tree_visit(path, check_entry, &contents, err);
}

static bool check_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    struct folder_contents *contents = context;
    struct result *result = contents->result;
    struct stat status;
    if (strcmp(path, result->temporary.path) == 0)
        return true;
    if (is_temporary_name(name))
        return !temporary_is_in_use(path, name) || refuse_path(err, path, IN_USE_MESSAGE);
    if (!result->force)
        return refuse_path(err, result->name,
                           "this folder is not empty; the force option replaces a trace in it");
    if (lstat(path, &status) != 0)
        return fail_errno(err, "examine", path);
    if (S_ISDIR(status.st_mode) && status.st_dev == contents->device && contents->depth < TREE_DEEPEST)
        return check_below(contents, path, name, err);
    if (S_ISLNK(status.st_mode) && starts_with(name, RINGS_PREFIX))
        return !is_locked(path) || refuse_path(err, path, IN_USE_MESSAGE);
    if (!S_ISREG(status.st_mode) || !is_trace_file(contents, path, name, err))
        return refuse_path(
            err, path,
            "as far as can be told this is no part of a trace, so the force option does not replace "
            "its folder");
    if (contents->holds == HOLDS_RINGS)
        return !is_locked(path) || refuse_path(err, path, IN_USE_MESSAGE);
    permissions_limit(&result->permissions, path, result->path);
    return true;
}

bool check_folder_is_replaceable(struct result *result, runnel_error *err)
{
    struct stat status;
    if (stat(result->path, &status) != 0)
        return fail_errno(err, "examine", result->name);
    struct folder_contents contents = { .result = result, .device = status.st_dev };
    return (!result->force || examined_folder_read(&contents.trace, result->path, err)) &&
           tree_visit(result->path, check_entry, &contents, err);
}
