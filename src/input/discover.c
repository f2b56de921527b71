/* The search for traces. load.c reads what it finds. */
#include "input/discover.h"

#include "base/bits.h"
#include "base/path.h"
#include "input/archive/mount.h"
#include "input/foreign.h"
#include "input/formats/format.h"
#include "input/rings/rings.h"

enum { DEEPEST_FOLDER = 256, STRANGERS_KEPT = 32 };

struct folder_search {
    struct catalog *catalog;
    const struct discovery_request *request;
    struct map visited;                    /* Symbolic links may loop, and paths may repeat. */
    size_t prefix_size;                    /* Of the names under the path being searched. */
    const char *strangers[STRANGERS_KEPT]; /* The first files under that path that are of no trace. */
    size_t stranger_count;
    runnel_error *err;
};

static bool add_trace(struct folder_search *search, const char *metadata_path, const char *name)
{
    struct catalog *catalog = search->catalog;
    struct trace_folder *folder = ARENA_NEW(&catalog->arena, struct trace_folder, 1, search->err);
    if (!folder || !metadata_path || !name)
        return false;
    folder->metadata_path = metadata_path;
    folder->name = name;
    folder->below = name + search->prefix_size;
    return ARENA_PUSH(&catalog->arena, catalog->folders, catalog->folder_count, folder, search->err);
}

/* A folder that was named by its metadata file has been taken as a trace, but not searched. */
enum purpose { TO_TAKE, TO_SEARCH };

static bool was_visited(const struct folder_search *search, const struct entry *folder, enum purpose purpose)
{
    const uint64_t id[] = { folder->id[0], folder->id[1], purpose };
    return map_get(&search->visited, id, sizeof id) != NULL;
}

/* False if it was visited before, or on failure. */
static bool visit(struct folder_search *search, const struct entry *folder, enum purpose purpose)
{
    const uint64_t id[] = { folder->id[0], folder->id[1], purpose };
    if (was_visited(search, folder, purpose))
        return false;
    const void *key = arena_copy(&search->catalog->arena, id, sizeof id, search->err);
    return key && map_put(&search->visited, &search->catalog->arena, key, sizeof id, key, search->err);
}

struct folder {
    const char *path, *name;
    struct entry entry;
    unsigned depth;
    bool is_trace;
    bool is_index; /* A trace's index/, which holds no events. */
};

/* An unreadable path that the user named fails the search. An unreadable folder below it is reported as a
 * loss, and the search goes on. */
static bool report_unreadable(struct folder_search *search, const struct folder *folder,
                              const runnel_error *cause)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.report = *cause;
    if (!folder->depth || cause->code == RUNNEL_NO_MEMORY)
        return fail_with(search->err, cause);
    notice_send(&search->request->sink, &notice, folder->is_index ? GRAVITY_WARNING : GRAVITY_ERROR);
    return true;
}

/* Adds the folder as a trace if it has metadata. False if that cannot be told, or on failure. */
static bool take_trace(struct folder_search *search, struct folder *folder)
{
    const char *path = path_join(&search->catalog->arena, folder->path, "metadata", search->err);
    struct entry metadata;
    runnel_error cause = { 0 };
    if (!path)
        return false;
    if (!entry_examine(path, &metadata, &cause) && metadata.kind == ENTRY_FORBIDDEN) {
        report_unreadable(search, folder, &cause);
        return false;
    }
    folder->is_trace = metadata.kind == ENTRY_FILE;
    if (folder->is_trace && visit(search, &folder->entry, TO_TAKE))
        add_trace(search, path, folder->name);
    return !failed(search->err);
}

void report_orphan(const struct notice_sink *sink, const char *path, uint64_t size)
{
    uint8_t start[MAGIC_BYTES] = { 0 };
    bool is_stream = entry_read_start(path, size, start, sizeof start) &&
                     (load_u32(start, false) == PACKET_MAGIC || load_u32(start, true) == PACKET_MAGIC);
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.bytes = size;
    if (is_stream)
        notice_report(sink, &notice, GRAVITY_ERROR, path, RUNNEL_NO_OFFSET,
                      "not read: it is a data stream, but its folder has no file named \"metadata\"");
}

static void search_rings(const struct folder_search *search, const struct folder *folder)
{
    const struct ring_search rings = { .catalog = search->catalog,
                                       .sink = &search->request->sink,
                                       .path = folder->path,
                                       .name = folder->name,
                                       .prefix_size = search->prefix_size,
                                       .is_named = !folder->depth,
                                       .is_trace = folder->is_trace };
    if (!failed(search->err) && (rings.is_named || (!folder->is_trace && !folder->is_index)))
        rings_search(&rings, search->err);
}

static bool add_recording(struct folder_search *search, const char *path, const char *name)
{
    if (!add_trace(search, path, name))
        return false;
    search->catalog->folders[search->catalog->folder_count - 1]->is_recording = true;
    return true;
}

/* perf keeps the recording that it replaces as perf.data.old. That is read only if it is named. */
static bool is_backup(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, ".old") == 0;
}

/* A file in a folder that is not a trace. */
static void search_file(struct folder_search *search, const struct folder *parent, const struct folder *file)
{
    const char *name = path_base_name(file->path);
    const struct format *format = format_of_file(file->path, file->entry.size);
    if (!format) {
        if (search->stranger_count < STRANGERS_KEPT)
            search->strangers[search->stranger_count++] = file->path;
        report_orphan(&search->request->sink, file->path, file->entry.size);
        return;
    }
    const bool is_folder = format->main_file && strcmp(name, format->main_file) == 0;
    if (is_folder ? parent->depth && is_backup(parent->path) : is_backup(name))
        return;
    if (visit(search, &file->entry, TO_TAKE))
        add_recording(search, file->path,
                      is_folder
                          ? parent->name
                          : arena_printf(&search->catalog->arena, search->err, "%s%s/", parent->name, name));
}

/* `entry` is NULL for standard input. Loading tells whether a pipe holds a recording. */
static bool take_named_recording(struct folder_search *search, const char *path, const struct entry *entry)
{
    struct arena *arena = &search->catalog->arena;
    const char *name = search->request->path_count > 1 ? path_join(arena, path, "", search->err) : "";
    if (!name || (entry && !visit(search, entry, TO_TAKE)))
        return !failed(search->err);
    search->prefix_size = strlen(name);
    return add_recording(search, arena_strdup(arena, path, search->err), name);
}

bool is_recording_file(const char *path)
{
    struct entry entry;
    return entry_is_file(path, &entry) && format_of_file(path, entry.size);
}

static void search_folder(struct folder_search *search, struct folder *folder);

/* A trace's own files and broken links are left to load.c. */
static void search_entry(struct folder_search *search, const struct folder *parent, const char *name)
{
    struct arena *arena = &search->catalog->arena;
    struct folder child = { .path = path_join(arena, parent->path, name, search->err),
                            .depth = parent->depth + 1,
                            .is_index = parent->is_trace && strcmp(name, "index") == 0 };
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (!child.path)
        return;
    bool is_found = entry_examine(child.path, &child.entry, &notice.report);
    if (child.entry.kind == ENTRY_FOLDER) {
        child.name = arena_printf(arena, search->err, "%s%s/", parent->name, name);
        if (child.name)
            search_folder(search, &child);
    } else if (parent->is_trace || parent->is_index) {
        return;
    } else if (!is_found) {
        notice_send(&search->request->sink, &notice, entry_gravity(&child.entry));
    } else if (child.entry.kind == ENTRY_FILE) {
        search_file(search, parent, &child);
    }
}

bool folder_may_be_searched(const char *path, unsigned depth, runnel_error *cause)
{
    return depth <= DEEPEST_FOLDER ||
           fail_in_file(cause, path, RUNNEL_LIMIT, "not searched: it is deeper than the limit of %d folders",
                        DEEPEST_FOLDER);
}

static void search_folder(struct folder_search *search, struct folder *folder)
{
    struct catalog *catalog = search->catalog;
    struct listing listing;
    runnel_error cause = { 0 };
    if (folder_may_be_searched(folder->path, folder->depth, &cause) &&
        !visit(search, &folder->entry, TO_SEARCH))
        return;

    if (!failed(&cause) && folder_list(folder->path, &catalog->arena, &listing, &cause)) {
        const size_t own = catalog->folder_count;
        if (!take_trace(search, folder))
            return;
        const size_t first_below = catalog->folder_count;
        for (size_t i = 0; i < listing.count && !failed(search->err); i++)
            search_entry(search, folder, listing.names[i]);
        search_rings(search, folder);
        if (own < first_below)
            catalog->folders[own]->has_traces_below = catalog->folder_count > first_below;
    } else {
        report_unreadable(search, folder, &cause);
    }
}

/* A trace of a kind that cannot be read is a better thing to speak of than `path`. */
static bool fail_no_trace(const struct folder_search *search, const char *path, const char *message)
{
    const char *advice = foreign_file_advice(path);
    for (size_t i = 0; !advice && i < search->stranger_count; i++)
        if ((advice = foreign_file_advice(search->strangers[i])))
            path = search->strangers[i];
    return fail_in_file(search->err, path, RUNNEL_NOT_FOUND, "%s", advice ? advice : message);
}

static bool keep_mount(struct catalog *catalog, const struct notice_sink *sink, struct mount *mount,
                       runnel_error *err)
{
    for (size_t i = 0; i < catalog->mount_count; i++) {
        if (catalog->mounts[i] == mount) {
            mount_release(mount);
            return true;
        }
    }
    if (!ARENA_PUSH(&catalog->arena, catalog->mounts, catalog->mount_count, mount, err)) {
        mount_release(mount);
        return false;
    }
    for (size_t i = 0; i < mount->members.fault_count; i++) {
        runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
        notice.report = mount->members.faults[i];
        notice_send(sink, &notice, GRAVITY_ERROR);
    }
    return true;
}

const char *catalog_enter_archive(struct catalog *catalog, const struct notice_sink *sink, const char *path,
                                  bool may_be_whole, runnel_error *err)
{
    struct entry entry;
    const bool is_whole = entry_examine(path, &entry, NULL) && !entry_is_member(&entry);
    struct mount *mount = strcmp(path, "-") != 0 ? mount_open(path, may_be_whole, err) : NULL;
    if (!mount || !keep_mount(catalog, sink, mount, err))
        return failed(err) ? NULL : path;
    return is_whole ? path_join(&catalog->arena, path, "", err) : path;
}

static bool search_path(struct folder_search *search, const char *path)
{
    struct arena *arena = &search->catalog->arena;
    struct entry entry;
    if (strcmp(path, "-") == 0)
        return take_named_recording(search, path, NULL);
    search->stranger_count = 0;
    path = catalog_enter_archive(search->catalog, &search->request->sink, path, true, search->err);
    if (!path || !entry_examine(path, &entry, search->err))
        return false;
    if (path_is_pipe(path) || is_recording_file(path))
        return take_named_recording(search, path, &entry);
    const bool is_folder = entry.kind == ENTRY_FOLDER;
    if (!is_folder && strcmp(path_base_name(path), "metadata") != 0)
        return fail_no_trace(
            search, path,
            "this is not a trace's folder; to read a bare data stream, pass the metadata option");
    struct folder folder = { .path = is_folder ? path : path_folder(arena, path, search->err), .name = "" };
    if (folder.path && search->request->path_count > 1)
        folder.name = path_join(arena, folder.path, "", search->err);
    if (!folder.path || !folder.name || !entry_examine(folder.path, &folder.entry, search->err))
        return false;
    const size_t found_before = search->catalog->folder_count + search->catalog->ring_count;
    const bool is_repeated = was_visited(search, &folder.entry, TO_SEARCH);
    search->prefix_size = strlen(folder.name);
    if (is_folder)
        search_folder(search, &folder);
    else if (take_trace(search, &folder))
        search_rings(search, &folder);
    if (failed(search->err))
        return false;
    return search->catalog->folder_count + search->catalog->ring_count > found_before || folder.is_trace ||
           (is_repeated && found_before) ||
           fail_no_trace(search, path,
                         "there is no trace here: no file named \"metadata\" is under this path");
}

/* With metadata named, a path is data, whatever its first bytes are. But it may lead into an archive. */
static bool enter_named_archives(struct catalog *catalog, const struct discovery_request *request,
                                 runnel_error *err)
{
    catalog_enter_archive(catalog, &request->sink, request->metadata_path, false, err);
    for (size_t i = 0; i < request->path_count && !failed(err); i++)
        catalog_enter_archive(catalog, &request->sink, request->paths[i], false, err);
    return !failed(err);
}

bool catalog_find(struct catalog *catalog, const struct discovery_request *request, runnel_error *err)
{
    struct folder_search search = { .catalog = catalog, .request = request, .err = err };
    if (request->metadata_path && !enter_named_archives(catalog, request, err))
        return false;
    if (request->metadata_path && is_recording_file(request->metadata_path))
        return add_recording(&search, arena_strdup(&catalog->arena, request->metadata_path, err), "");
    if (request->metadata_path)
        return add_trace(&search, arena_strdup(&catalog->arena, request->metadata_path, err), "");
    for (size_t i = 0; i < request->path_count; i++)
        if (!search_path(&search, request->paths[i]))
            return false;
    return rings_add_traces(catalog, err) &&
           (catalog->folder_count || fail(err, RUNNEL_USAGE, "no trace was named"));
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->model_count; i++)
        model_free(catalog->models[i]);
    for (size_t i = 0; i < catalog->recording_count; i++)
        recording_free(catalog->recordings[i]);
    for (size_t i = 0; i < catalog->mount_count; i++)
        mount_release(catalog->mounts[i]);
    arena_free(&catalog->arena);
    *catalog = (struct catalog){ 0 };
}
