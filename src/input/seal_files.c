#include "input/seal_files.h"

#include "base/path.h"
#include "ctf/metadata/metadata.h"
#include "input/seal_packets.h"

#include <stdlib.h>

bool model_can_encrypt(const struct model *model)
{
    bool found = field_with_role(model->packet_header, ROLE_ENCRYPTION_SCHEME) != NULL;
    for (size_t i = 0; !found && i < model->stream_count; i++)
        found = field_with_role(model->streams[i]->packet_context, ROLE_ENCRYPTION_SCHEME) != NULL;
    return found || model->seal;
}

bool seal_admit_metadata(const struct discovery_request *request, const struct model *model,
                         const struct buffer *bytes, runnel_error *err)
{
    if (!request->key)
        return true;
    if (model->seal)
        metadata_verify_seal(bytes->data, bytes->size, request->key, err);
    else if (!request->allows_clear && !model_can_encrypt(model))
        error_set(err, RUNNEL_INVALID, "the trace is not encrypted, " CLEAR_IS_REFUSED);
    error_locate(err, model->source.file, RUNNEL_NO_OFFSET);
    return !failed(err);
}

bool seal_admit_trace(const struct discovery_request *request, const struct trace_folder *folder,
                      struct map *seen, struct arena *arena, runnel_error *err)
{
    const struct seal *seal = folder->model->seal;
    if (!seal || !request->key || request->copy_key)
        return true;
    const struct trace_folder *first = map_get(seen, seal->trace_id, sizeof seal->trace_id);
    if (!first)
        return map_put(seen, arena, seal->trace_id, sizeof seal->trace_id, folder, err);
    return fail_in_file(err, folder->metadata_path, RUNNEL_INVALID,
                        "this sealed trace is a second copy of the one at %s", first->metadata_path);
}

bool request_names_folders(const struct discovery_request *request)
{
    struct entry entry;
    for (size_t i = 0; request->metadata_path && i < request->path_count; i++)
        if (entry_examine(request->paths[i], &entry, NULL) && entry.kind == ENTRY_FOLDER)
            return true;
    return !request->metadata_path;
}

bool seal_check_finished(const struct notice_sink *sink, const struct trace_folder *folder)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    if (!folder->model->seal->is_finished)
        notice_report(sink, &notice, GRAVITY_ERROR, folder->metadata_path, RUNNEL_NO_OFFSET,
                      "the writer has not closed this sealed trace, so streams or their last packets may be "
                      "missing");
    return folder->model->seal->is_finished;
}

/* A file that the seal does not list is left to the reading, which refuses any packet in it. */
static bool check_file(const struct discovery_request *request, const struct data_file *file, bool *is_found,
                       runnel_error *err)
{
    const struct seal *seal = file->folder->model->seal;
    uint8_t id[SEAL_STREAM_ID_BYTES];
    if (!seal_name_stream(request->key, seal->trace_id, path_base_name(file->path), id, err))
        return false;
    const struct sealed_stream *stream = seal_stream(seal, id);
    if (!stream)
        return true;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    if (is_found[stream - seal->streams])
        notice_report(&request->sink, &notice, GRAVITY_ERROR, file->path, RUNNEL_NO_OFFSET,
                      "this is a second copy of a sealed stream, whose events come twice");
    is_found[stream - seal->streams] = true;
    seal_check_size(&request->sink, file->path, stream, file->size);
    return true;
}

static void check_trace(const struct discovery_request *request, const struct trace_folder *folder,
                        struct data_file *const *files, size_t count, runnel_error *err)
{
    const struct seal *seal = folder->model->seal;
    bool *is_found = calloc(seal->stream_count + 1, sizeof *is_found);
    if (!is_found) {
        fail_memory(err);
        return;
    }
    for (size_t i = 0; i < count && !failed(err); i++)
        if (!file_is_pipe(files[i]))
            check_file(request, files[i], is_found, err);
    bool expects_all = !failed(err) && request_names_folders(request);
    for (size_t i = 0; expects_all && i < seal->stream_count; i++)
        if (!is_found[i])
            seal_check_size(&request->sink, folder->metadata_path, &seal->streams[i], 0);
    free(is_found);
}

bool seal_check_catalog(const struct catalog *catalog, const struct discovery_request *request,
                        runnel_error *err)
{
    if (!request->key || request->copy_key)
        return true;
    bool has_seal = false;
    for (size_t i = 0, first = 0, end = 0; i < catalog->folder_count && !failed(err); i++, first = end) {
        const struct trace_folder *folder = catalog->folders[i];
        while (end < catalog->file_count && catalog->files[end]->folder == folder)
            end++;
        has_seal |= folder->model->seal != NULL;
        if (folder->model->seal && seal_check_finished(&request->sink, folder))
            check_trace(request, folder, first < end ? catalog->files + first : NULL, end - first, err);
    }
    /* Otherwise a sealed trace could be emptied and made to say that it is of version 1. */
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (!has_seal && !catalog->file_count && catalog->folder_count && !request->allows_clear)
        notice_report(&request->sink, &notice, GRAVITY_ERROR, catalog->folders[0]->metadata_path,
                      RUNNEL_NO_OFFSET, "the trace has neither a seal nor packets, " CLEAR_IS_REFUSED);
    return !failed(err);
}
