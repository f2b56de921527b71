/* Loading the metadata of the traces that were found, and listing their data files. */
#include "input/discover.h"

#include "base/path.h"
#include "ctf/metadata/metadata.h"
#include "ctf/model/sharing.h"
#include "input/formats/format.h"
#include "input/named_metadata.h"
#include "input/rings/rings.h"
#include "input/scratch.h"
#include "input/seal_files.h"

/* Its bytes are not kept, since there may be thousands that differ. */
struct known_metadata {
    uint64_t hash;
    const char *path;
    const struct model *model;
};

struct catalog_loader {
    struct catalog *catalog;
    const struct discovery_request *request;
    struct arena scratch;
    struct map known_by_hash; /* The chunks of a session repeat their metadata. */
    struct originals originals;
    struct map sealed_traces;
    runnel_error *err;
};

void report_leniencies(const struct notice_sink *sink, const struct model *model)
{
    for (size_t i = 0; i < model->leniency_count; i++) {
        const struct leniency *leniency = &model->leniencies[i];
        runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
        notice.report = leniency->report;
        if (leniency->is_valid)
            notice_send(sink, &notice, leniency->warn ? GRAVITY_WARNING : GRAVITY_REMARK);
        else
            notice_send(sink, &notice, leniency->warn ? GRAVITY_IRREGULAR : GRAVITY_TOLERATED);
    }
}

static struct model *parse_or_salvage(const struct discovery_request *request, const char *path,
                                      const struct buffer *bytes, runnel_error *err)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    runnel_error *fault = &notice.report;
    struct model *model = metadata_parse(path, bytes->data, bytes->size, request->key, fault);
    if (model)
        return model;
    model = metadata_salvage(fault, path, bytes->data, bytes->size, request->key, err);
    if (!model) {
        fail_with(err, fault);
        return NULL;
    }
    size_t size = strlen(fault->message);
    snprintf(fault->message + size, sizeof fault->message - size, "; the classes before it are used");
    notice_send(&request->sink, &notice, GRAVITY_ERROR);
    return model;
}

static const struct model *parse_new(struct catalog_loader *loader, const char *path,
                                     const struct buffer *bytes, runnel_error *err)
{
    struct catalog *catalog = loader->catalog;
    struct model **slot =
        ARENA_APPEND(&catalog->arena, struct model *, catalog->models, catalog->model_count, err);
    if (!slot)
        return NULL;
    *slot = parse_or_salvage(loader->request, path, bytes, err);
    if (!*slot || !seal_admit_metadata(loader->request, *slot, bytes, err)) {
        model_free(*slot);
        catalog->model_count--;
        return NULL;
    }
    report_leniencies(&loader->request->sink, *slot);
    if (catalog->folder_count > 1 && !model_may_have_ring(catalog, *slot))
        *slot = model_share(&loader->originals, &catalog->arena, *slot, err);
    return *slot;
}

static bool file_holds(const char *path, const struct buffer *bytes, runnel_error *err)
{
    struct buffer own = { 0 };
    runnel_error fault = { 0 };
    const bool is_equal = metadata_file_read(path, &own, &fault) && own.size == bytes->size &&
                          memcmp(own.data, bytes->data, own.size) == 0;
    buffer_free(&own);
    return fault.code == RUNNEL_NO_MEMORY ? fail_memory(err) : is_equal;
}

static const struct model *find_or_parse(struct catalog_loader *loader, const char *path,
                                         const struct buffer *bytes, runnel_error *err)
{
    if (loader->catalog->folder_count == 1)
        return parse_new(loader, path, bytes, err);
    const uint64_t hash = hash_bytes(0, (const unsigned char *)bytes->data, bytes->size);
    struct known_metadata *known = map_get(&loader->known_by_hash, &hash, sizeof hash);
    if (known && file_holds(known->path, bytes, err))
        return known->model;
    if (failed(err) || !(known = ARENA_NEW(&loader->scratch, struct known_metadata, 1, err)))
        return NULL;
    *known = (struct known_metadata){ hash, path, parse_new(loader, path, bytes, err) };
    return known->model &&
                   map_put(&loader->known_by_hash, &loader->scratch, &known->hash, sizeof hash, known, err)
               ? known->model
               : NULL;
}

static bool load_model(struct catalog_loader *loader, struct trace_folder *folder, runnel_error *err)
{
    if (folder->is_recording)
        return recording_load(loader->catalog, loader->request, folder, err) &&
               seal_admit_metadata(loader->request, folder->model, &(struct buffer){ 0 }, err);
    struct buffer bytes = { 0 };
    const struct model *model = NULL;
    if (loader->request->metadata_path ? named_metadata_read(folder->metadata_path, &bytes, NULL, err)
                                       : metadata_file_read(folder->metadata_path, &bytes, err))
        model = find_or_parse(loader, folder->metadata_path, &bytes, err);
    buffer_free(&bytes);
    if (!model)
        return false;
    folder_set_model(folder, model);
    return seal_admit_trace(loader->request, folder, &loader->sealed_traces, &loader->scratch, err) &&
           folder_set_title(folder, &loader->catalog->arena, err);
}

struct data_file *catalog_add_file(struct catalog *catalog, const struct discovery_request *request,
                                   const struct trace_folder *folder, const char *path, const char *name,
                                   uint64_t size, runnel_error *err)
{
    struct data_file *file = path && name ? ARENA_NEW(&catalog->arena, struct data_file, 1, err) : NULL;
    if (!file)
        return NULL;
    *file = (struct data_file){
        .origin = { folder->model, name, request->clock_shift, catalog->file_count, folder->title,
                    request->access },
        .folder = folder,
        .path = path,
        .size = size,
    };
    return ARENA_PUSH(&catalog->arena, catalog->files, catalog->file_count, file, err) ? file : NULL;
}

static bool add_file(struct catalog_loader *loader, const struct trace_folder *folder, const char *path,
                     const char *name, uint64_t size)
{
    struct data_file *file =
        catalog_add_file(loader->catalog, loader->request, folder, path, name, size, loader->err);
    if (!file)
        return false;
    if (loader->request->copy_key)
        scratch_attach(file, loader->request->copy_key);
    if (folder->model->streams_by_file_name)
        file->named_class = folder_class_for_name(folder, path_base_name(path));
    return true;
}

static bool is_metadata(const struct trace_folder *folder, const char *path, const struct entry *entry)
{
    struct entry metadata;
    return strcmp(path_base_name(path), "metadata") == 0 ||
           (entry_examine(folder->metadata_path, &metadata, NULL) &&
            memcmp(metadata.id, entry->id, sizeof entry->id) == 0);
}

static bool add_entry(struct catalog_loader *loader, struct trace_folder *folder, const char *path,
                      const char *name)
{
    const struct notice_sink *sink = &loader->request->sink;
    struct entry entry;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (!entry_examine(path, &entry, &notice.report)) {
        notice_send(sink, &notice, entry_gravity(&entry));
    } else if (entry.kind == ENTRY_FILE) {
        return !entry.size || is_metadata(folder, path, &entry) ||
               add_file(loader, folder, path, name, entry.size);
    } else if (entry.kind == ENTRY_OTHER) {
        notice.kind = RUNNEL_NOTICE_IRREGULAR;
        folder->has_skipped_file = true;
        notice_report(
            sink, &notice, GRAVITY_WARNING, path, RUNNEL_NO_OFFSET,
            "skipped: it is not a regular file (to read a pipe, name it and pass the metadata option)");
    }
    return true;
}

/* `files` has the data files of the folder, by path. */
static bool add_index(struct catalog_loader *loader, const char *folder, const char *name,
                      const struct map *files)
{
    static const char suffix[] = ".idx";
    struct catalog *catalog = loader->catalog;
    size_t stem = strlen(name) - MIN(strlen(name), strlen(suffix));
    if (strcmp(name + stem, suffix) != 0)
        return true;
    struct stream_index index = {
        .path = arena_printf(&catalog->arena, loader->err, "%sindex/%s", folder, name),
        .data_path = arena_printf(&catalog->arena, loader->err, "%s%.*s", folder, (int)stem, name),
    };
    struct entry entry;
    if (!index.path || !index.data_path || !entry_is_file(index.path, &entry))
        return !failed(loader->err);
    index.size = entry.size;
    index.file = map_get_text(files, index.data_path);
    return ARENA_PUSH(&catalog->arena, catalog->indexes, catalog->index_count, index, loader->err);
}

/* The folder's files are those of the catalog from `first_file` on. */
static bool add_indexes(struct catalog_loader *loader, const char *folder, size_t first_file)
{
    struct catalog *catalog = loader->catalog;
    const char *prefix = path_join(&loader->scratch, folder, "", loader->err);
    const char *path = path_join(&loader->scratch, folder, "index", loader->err);
    struct listing listing;
    struct map files = { 0 };
    runnel_error trouble = { 0 };
    if (!prefix || !path)
        return false;
    if (!folder_list(path, &loader->scratch, &listing, &trouble))
        return trouble.code != RUNNEL_NO_MEMORY || fail_memory(loader->err);
    for (size_t i = first_file; i < catalog->file_count; i++)
        if (!map_put_text(&files, &loader->scratch, catalog->files[i]->path, catalog->files[i], loader->err))
            return false;
    for (size_t i = 0; i < listing.count; i++)
        if (!add_index(loader, prefix, listing.names[i], &files))
            return false;
    return true;
}

static bool add_folder(struct catalog_loader *loader, struct trace_folder *folder, const char *folder_path,
                       const char *prefix)
{
    struct arena *arena = &loader->catalog->arena;
    const size_t first_file = loader->catalog->file_count;
    struct listing listing;
    if (!folder_path || !prefix || !folder_list(folder_path, &loader->scratch, &listing, loader->err))
        return false;
    for (size_t i = 0; i < listing.count; i++) {
        const char *path = path_join(arena, folder_path, listing.names[i], loader->err);
        const char *name = path_join(arena, prefix, listing.names[i], loader->err);
        if (!path || !name || !add_entry(loader, folder, path, name))
            return false;
    }
    /* A seal says all that an index would, and cannot be forged. */
    return folder->model->seal || add_indexes(loader, folder_path, first_file);
}

static bool add_named_data(struct catalog_loader *loader, struct trace_folder *folder, const char *argument)
{
    const char *path = arena_strdup(&loader->catalog->arena, argument, loader->err);
    bool is_alone = loader->request->path_count == 1;
    struct entry entry;
    if (!path)
        return false;
    if (strcmp(path, "-") == 0)
        return add_file(loader, folder, path, path, SIZE_UNKNOWN);
    if (path_is_ring_part(path))
        return rings_attach_part(loader->catalog, loader->request, folder, path, loader->err);
    if (!entry_examine(path, &entry, loader->err))
        return false;
    if (entry.kind == ENTRY_FOLDER)
        return add_folder(loader, folder, path, is_alone ? "" : path);
    return add_file(loader, folder, path, is_alone ? path_base_name(path) : path,
                    entry.kind == ENTRY_FILE ? entry.size : SIZE_UNKNOWN);
}

static bool add_files(struct catalog_loader *loader, struct trace_folder *folder)
{
    const struct discovery_request *request = loader->request;
    if (folder->is_recording)
        return recording_add_files(loader->catalog, request, folder, loader->err);
    if (!request->metadata_path && path_is_ring(folder->metadata_path))
        return true;
    if (!request->metadata_path)
        return add_folder(loader, folder, path_folder(&loader->scratch, folder->metadata_path, loader->err),
                          folder->name);
    for (size_t i = 0; i < request->path_count; i++)
        if (!add_named_data(loader, folder, request->paths[i]))
            return false;
    return true;
}

/* If there is only one stream class, a file may belong to it whatever its name. But if other files do bear
 * the class's name, this file more likely belongs to a class that is missing from the metadata. */
static void check_lone_class(struct catalog *catalog, const struct trace_folder *folder, size_t first_file)
{
    bool is_name_used = false;
    for (size_t i = first_file; i < catalog->file_count; i++)
        is_name_used |= folder_class_named_by(folder, path_base_name(catalog->files[i]->path)) != NULL;
    for (size_t i = first_file; is_name_used && i < catalog->file_count; i++)
        catalog->files[i]->named_class =
            folder_class_named_by(folder, path_base_name(catalog->files[i]->path));
}

static bool load_traces(struct catalog_loader *loader)
{
    struct catalog *catalog = loader->catalog;
    size_t kept = 0;
    for (size_t i = 0; i < catalog->folder_count; i++) {
        struct trace_folder *folder = catalog->folders[i];
        runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
        if (load_model(loader, folder, &notice.report)) {
            folder->index = kept;
            catalog->folders[kept++] = folder;
            size_t first_file = catalog->file_count;
            if (!add_files(loader, folder))
                return false;
            if (folder->model->streams_by_file_name)
                check_lone_class(catalog, folder, first_file);
        } else if (notice.report.code == RUNNEL_NO_MEMORY || (!kept && i + 1 == catalog->folder_count)) {
            return fail_with(loader->err, &notice.report);
        } else if (path_is_ring(folder->metadata_path)) {
            ring_report_fault(&loader->request->sink, &notice, loader->err);
        } else {
            notice_send(&loader->request->sink, &notice, GRAVITY_ERROR);
        }
    }
    catalog->folder_count = kept;
    return true;
}

bool catalog_load(struct catalog *catalog, const struct discovery_request *request, runnel_error *err)
{
    struct catalog_loader loader = { .catalog = catalog, .request = request, .err = err };
    bool ok = load_traces(&loader) && seal_check_catalog(catalog, request, err) &&
              rings_attach(catalog, request, err);
    if (ok)
        recordings_align_clocks(catalog);
    arena_free(&loader.scratch);
    return ok;
}
