#include "job/replaceable.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/tree.h"
#include "encode/trace_files.h"
#include "metadata/metadata.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool refuse_path(runnel_error *err, const char *path, const char *message)
{
    error_set(err, RUNNEL_USAGE, "%s", message);
    error_locate(err, path, RUNNEL_NO_OFFSET);
    return false;
}

static bool is_within(const char *inner, const char *outer)
{
    size_t size = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(inner, outer, size) == 0 && (!inner[size] || inner[size] == '/');
}

static bool is_beside_metadata(const char *path)
{
    char metadata[PATH_MAX + sizeof "/metadata"];
    snprintf(metadata, sizeof metadata, "%.*s/metadata", (int)(strrchr(path, '/') - path), path);
    return access(metadata, F_OK) == 0;
}

bool check_clear_of_inputs(const struct result_request *request, const char *path, runnel_error *err)
{
    bool exists = access(path, F_OK) == 0;
    for (size_t i = 0; i < request->input_count; i++) {
        char input[PATH_MAX];
        if (!request->inputs[i] || !realpath(request->inputs[i], input))
            continue;
        /* A new result may go into a folder that is searched for traces, but not into a trace. */
        if (is_within(input, path) || (is_within(path, input) && (exists || is_beside_metadata(path))))
            return refuse_path(err, request->path, "the result would overlap an input; write it elsewhere");
    }
    return true;
}

static bool is_empty_or_starts_with(const char *path, uint32_t magic)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    uint8_t start[4];
    size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return !size ||
           (size == sizeof start && (load_u32(start, true) == magic || load_u32(start, false) == magic));
}

/* What the files of one folder may be. */
struct survey {
    enum { HOLDS_NO_FILES, HOLDS_INDEXES, HOLDS_MARKED_DATA, HOLDS_ANY_DATA } holds;
};

static bool survey_metadata(struct survey *survey, const char *folder, runnel_error *err)
{
    struct buffer path = { 0 }, bytes = { 0 };
    buffer_printf(&path, "%s/metadata", folder);
    const char *name = buffer_text(&path);
    runnel_error fault = { 0 };
    struct stat status;
    if (buffer_check(&path, &fault) && lstat(name, &status) == 0 && S_ISREG(status.st_mode) &&
        file_read(name, LIMIT_METADATA_BYTES, &bytes, &fault)) {
        struct model *model = metadata_parse(name, bytes.data, bytes.size, NULL, &fault);
        const struct field_class *magic = model ? field_with_role(model->packet_header, ROLE_MAGIC) : NULL;
        if (model)
            survey->holds = magic ? HOLDS_MARKED_DATA : HOLDS_ANY_DATA;
        model_free(model);
    }
    buffer_free(&path);
    buffer_free(&bytes);
    return fault.code != RUNNEL_NO_MEMORY || fail_memory(err);
}

static bool is_trace_file(const struct survey *survey, const char *path, const char *name)
{
    if (survey->holds < HOLDS_MARKED_DATA)
        return survey->holds == HOLDS_INDEXES && is_empty_or_starts_with(path, INDEX_MAGIC);
    if (strcmp(name, "metadata") == 0 || strcmp(name, ".metadata.part") == 0)
        return true;
    return name[0] != '.' && (survey->holds == HOLDS_ANY_DATA || is_empty_or_starts_with(path, PACKET_MAGIC));
}

static bool check_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct survey *around = context;
    struct stat status;
    if (lstat(path, &status) != 0)
        return fail_errno(err, "examine", path);
    if (S_ISDIR(status.st_mode)) {
        bool is_index = around->holds >= HOLDS_MARKED_DATA && strcmp(name, "index") == 0;
        struct survey survey = { is_index ? HOLDS_INDEXES : HOLDS_NO_FILES };
        return survey_metadata(&survey, path, err) && tree_visit(path, check_entry, &survey, err);
    }
    return (S_ISREG(status.st_mode) && is_trace_file(around, path, name)) ||
           refuse_path(err, path, "this is no part of a trace, so --force does not replace its folder");
}

static bool refuse_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    (void)path;
    (void)name;
    return refuse_path(err, *(const char **)context,
                       "this folder is not empty; --force replaces a trace in it");
}

bool check_folder_is_replaceable(const struct result_request *request, runnel_error *err)
{
    const char *path = request->path;
    if (!request->force)
        return tree_visit(path, refuse_entry, (void *)&path, err);
    struct survey survey = { HOLDS_NO_FILES };
    return survey_metadata(&survey, path, err) && tree_visit(path, check_entry, &survey, err);
}
