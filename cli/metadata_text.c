#include "metadata_text.h"

#include "input/formats/format.h"
#include "input/named_metadata.h"
#include "input/seal_files.h"

static const char *find_metadata(struct call *call, struct catalog *catalog, runnel_error *err)
{
    const struct notice_sink sink = { report_notice, &call->report, false };
    if (call->input.metadata_path)
        return catalog_enter_archive(catalog, &sink, call->input.metadata_path, false, err);
    if (call->operands.count != 1) {
        error_set(err, RUNNEL_USAGE, "name one trace, or one metadata file");
        return NULL;
    }
    const char *path = catalog_enter_archive(catalog, &sink, call->operands.words[0], true, err);
    struct entry entry;
    if (!path || !entry_examine(path, &entry, NULL) || entry.kind != ENTRY_FOLDER)
        return path;
    const struct discovery_request request = {
        .paths = &path,
        .path_count = 1,
        .sink = sink,
    };
    if (!catalog_find(catalog, &request, err))
        return NULL;
    if (catalog->folder_count == 1 || !*catalog->folders[0]->below)
        return catalog->folders[0]->metadata_path;
    error_set(err, RUNNEL_USAGE, "there are %zu traces here; name one, such as %s", catalog->folder_count,
              catalog->folders[0]->metadata_path);
    error_locate(err, path, RUNNEL_NO_OFFSET);
    return NULL;
}

/* Only a file that the user named itself, and not through a trace that holds it, may be a configuration. */
static bool read_file(const struct call *call, const char *path, struct buffer *bytes, runnel_error *err)
{
    const bool is_named = call->input.metadata_path || strcmp(path, call->operands.words[0]) == 0;
    return is_named ? named_metadata_read(path, bytes, NULL, err) : metadata_file_read(path, bytes, err);
}

/* A recording has no metadata text. This is that of its events as they are read. */
static void describe_recording(struct call *call, struct catalog *catalog, const char *path,
                               const enum metadata_language *language, struct buffer *text, runnel_error *err)
{
    const struct discovery_request request = { .sink = { report_notice, &call->report, false } };
    struct trace_folder folder = { .metadata_path = path, .name = "", .below = "", .is_recording = true };
    snprintf(call->output.metadata_path, sizeof call->output.metadata_path, "%s", path);
    if (recording_load(catalog, &request, &folder, err))
        metadata_write(folder.model, language ? *language : METADATA_CTF1, text, err);
}

bool call_read_metadata(struct call *call, const enum metadata_language *language, struct buffer *text,
                        runnel_error *err)
{
    struct catalog catalog = { 0 };
    struct buffer bytes = { 0 };
    const char *path = find_metadata(call, &catalog, err);
    struct packet_key *key = path && call->input.key_path ? packet_key_load(call->input.key_path, err) : NULL;
    if (!failed(err) && is_recording_file(path)) {
        describe_recording(call, &catalog, path, language, text, err);
    } else if (path && !failed(err) && read_file(call, path, &bytes, err)) {
        snprintf(call->output.metadata_path, sizeof call->output.metadata_path, "%s", path);
        const struct discovery_request request = { .key = key, .allows_clear = call->input.allows_clear };
        struct model *model = language || key ? metadata_parse(path, bytes.data, bytes.size, key, err) : NULL;
        if (model)
            seal_admit_metadata(&request, model, &bytes, err);
        if (!language)
            metadata_unwrap(path, bytes.data, bytes.size, key, text, err);
        else if (model && model->seal)
            error_set(err, RUNNEL_UNSUPPORTED,
                      "a sealed trace opens only with its own metadata, so that has no translation");
        else if (model)
            metadata_write(model, *language, text, err);
        error_locate(err, path, RUNNEL_NO_OFFSET);
        model_free(model);
    }
    packet_key_free(key);
    buffer_free(&bytes);
    catalog_free(&catalog);
    return !failed(err);
}
