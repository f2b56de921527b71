/* Metadata that has grown since it was loaded. */
#include "input/rings/rings.h"

#include "base/tree.h"
#include "ctf/metadata/metadata.h"

/* The chunks of a trace may share the old model. The new one describes them all. */
static void replace_model(struct catalog *catalog, const struct model *old, struct model *model)
{
    for (size_t i = 0; i < catalog->folder_count; i++)
        if (catalog->folders[i]->model == old)
            folder_set_model(catalog->folders[i], model);
    for (size_t i = 0; i < catalog->file_count; i++)
        if (catalog->files[i]->origin.model == old)
            catalog->files[i]->origin.model = model;
    for (size_t i = 0; i < catalog->model_count; i++) {
        if (catalog->models[i] == old) {
            model_free(catalog->models[i]);
            catalog->models[i] = model;
            return;
        }
    }
}

bool catalog_extend_model(struct catalog *catalog, const struct trace_folder *folder,
                          const struct metadata_text *text, const char *path, runnel_error *err)
{
    const struct model *old = folder->model;
    if (text->size <= old->text.size || old->seal || old->streams_by_file_name ||
        memcmp(text->bytes, old->text.data, old->text.size) != 0)
        return true;
    runnel_error fault = { 0 };
    struct model *model = metadata_parse(path, text->bytes, text->size, NULL, &fault);
    if (!model)
        return fail_with(err, &fault);
    replace_model(catalog, old, model);
    return true;
}

static bool is_from_runtime(const struct model *model)
{
    return model_is_from(model, "runnel-rt");
}

bool model_may_have_ring(const struct catalog *catalog, const struct model *model)
{
    return catalog->ring_count || is_from_runtime(model);
}

static bool may_have_grown(const struct trace_folder *folder)
{
    struct entry entry;
    return is_from_runtime(folder->model) && !path_is_ring(folder->metadata_path) &&
           entry_is_file(folder->metadata_path, &entry) && entry.size > folder->model->text.size;
}

/* Any other fault of the file was reported when it was loaded, or will be when its events are read. */
bool catalog_catch_up(struct catalog *catalog, runnel_error *err)
{
    for (size_t i = 0; i < catalog->folder_count && !failed(err); i++) {
        const struct trace_folder *folder = catalog->folders[i];
        struct buffer bytes = { 0 };
        runnel_error fault = { 0 };
        if (may_have_grown(folder) && metadata_file_read(folder->metadata_path, &bytes, &fault))
            catalog_extend_model(catalog, folder, &(struct metadata_text){ bytes.data, bytes.size },
                                 folder->metadata_path, &fault);
        buffer_free(&bytes);
        if (fault.code == RUNNEL_NO_MEMORY)
            fail_memory(err);
    }
    return !failed(err);
}
