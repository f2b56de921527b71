/* Finding ring files. A collector keeps them in a hidden folder beside the traces that it writes. */
#include "input/rings/rings.h"

#include "base/path.h"
#include "base/text.h"
#include "input/rings/mapping.h"
#include "rt/collector.h"
#include "rt/store.h"
#include "rt/view.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

struct finder {
    const struct ring_search *search;
    const char *wanted; /* The one trace whose ring file is wanted, or NULL for all. */
    runnel_error *err;
};

static bool is_rings_folder_name(const char *name)
{
    return starts_with(name, RINGS_PREFIX);
}

static size_t stem_size(const char *ring_name)
{
    return strlen(ring_name) - strlen(RING_SUFFIX);
}

/* As trace_name() spells it. */
static bool is_trace_name(const char *name)
{
    return fnmatch("?*-[0-9]*-????????", name, 0) == 0;
}

bool path_is_ring(const char *path)
{
    return is_ring_name(path_base_name(path));
}

static void add_ring(const struct finder *finder, const char *path, const char *name)
{
    const struct ring_search *search = finder->search;
    struct catalog *catalog = search->catalog;
    struct arena *arena = &catalog->arena;
    struct entry entry;
    if (!entry_examine(path, &entry, NULL) && entry.kind != ENTRY_FORBIDDEN)
        return; /* A collector has just finished with it. */
    const bool has_id = entry.kind != ENTRY_FORBIDDEN;
    if (has_id && entry.kind != ENTRY_FILE)
        return;
    const struct ring_file ring = {
        .path = arena_strdup(arena, path, finder->err),
        .name = arena_printf(arena, finder->err, "%s%.*s/", search->name, (int)stem_size(name), name),
        .prefix_size = search->prefix_size,
        .has_trace = finder->wanted != NULL,
        .is_repeat = has_id && map_get(&catalog->ring_ids, entry.id, sizeof entry.id),
    };
    const void *key = arena_copy(arena, entry.id, sizeof entry.id, finder->err);
    if (!failed(finder->err) && map_put(&catalog->ring_ids, arena, key, sizeof entry.id, key, finder->err))
        ARENA_PUSH(arena, catalog->rings, catalog->ring_count, ring, finder->err);
}

static bool is_wanted(const struct finder *finder, const char *name)
{
    return is_ring_name(name) && (!finder->wanted || (strlen(finder->wanted) == stem_size(name) &&
                                                      strncmp(name, finder->wanted, stem_size(name)) == 0));
}

static void search_rings_folder(const struct finder *finder, const char *path)
{
    struct arena scratch = { 0 };
    struct listing listing;
    struct stat status;
    runnel_error cause = { 0 };
    folder_list(path, &scratch, &listing, &cause);
    for (size_t i = 0; !failed(&cause) && i < listing.count; i++) {
        const char *ring = path_join(&scratch, path, listing.names[i], &cause);
        if (ring && is_wanted(finder, listing.names[i]))
            add_ring(finder, ring, listing.names[i]);
    }
    arena_free(&scratch);
    /* A folder that has just gone was removed by its collector, which is no loss. A broken link is one, and
     * so is a link that leads out of an archive. */
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (cause.code == RUNNEL_NO_MEMORY)
        fail_memory(finder->err);
    else if (failed(&cause) && (lstat(path, &status) == 0 ? !S_ISREG(status.st_mode) : errno == ENOTDIR))
        notice_report(finder->search->sink, &notice, GRAVITY_ERROR, path, RUNNEL_NO_OFFSET,
                      "the last events of the recording are in ring files here, and are not read: %s",
                      cause.message);
}

static bool examine_hidden(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct finder *finder = context;
    (void)err;
    if (is_rings_folder_name(name))
        search_rings_folder(finder, path);
    return !failed(finder->err);
}

/* If the folder itself cannot be listed, the search for traces reports that. */
static void search_recording(struct finder *finder, const char *path)
{
    runnel_error cause = { 0 };
    folder_visit(path, examine_hidden, finder, &cause);
    if (cause.code == RUNNEL_NO_MEMORY)
        fail_memory(finder->err);
}

/* The folder may be RECORDING/TRACE or RECORDING/TRACE/CHUNK. */
static void search_above(const struct ring_search *search, runnel_error *err)
{
    char path[PATH_MAX];
    char *slash = entry_real_path(search->path, path) ? strrchr(path, '/') : NULL;
    if (slash && slash != path && starts_with(slash + 1, CHUNK_PREFIX)) {
        *slash = '\0';
        slash = strrchr(path, '/');
    }
    if (!slash || !is_trace_name(slash + 1))
        return;
    *slash = '\0';
    search_recording(&(struct finder){ search, slash + 1, err }, slash == path ? "/" : path);
}

bool rings_search(const struct ring_search *search, runnel_error *err)
{
    struct finder finder = { search, NULL, err };
    search_recording(&finder, search->path);
    if (search->is_named && !search->is_trace)
        search_rings_folder(&finder, search->path);
    if (search->is_named)
        search_above(search, err);
    return !failed(err);
}

/* Notes the names of the two folders above a metadata file, as the nearer may be a chunk. */
static bool note_folders(struct map *names, struct arena *arena, const char *metadata_path, runnel_error *err)
{
    const char *end = strrchr(metadata_path, '/');
    for (int level = 0; end && level < 2; level++) {
        const char *slash = memrchr(metadata_path, '/', (size_t)(end - metadata_path));
        const char *name = slash ? slash + 1 : metadata_path;
        if (!map_put(names, arena, name, (size_t)(end - name), name, err))
            return false;
        end = slash;
    }
    return true;
}

bool rings_add_traces(struct catalog *catalog, runnel_error *err)
{
    struct arena *arena = &catalog->arena;
    struct map stored = { 0 };
    for (size_t i = 0; catalog->ring_count && i < catalog->folder_count; i++)
        if (!note_folders(&stored, arena, catalog->folders[i]->metadata_path, err))
            return false;
    for (size_t i = 0; i < catalog->ring_count; i++) {
        struct ring_file *ring = &catalog->rings[i];
        const char *name = path_base_name(ring->path);
        if (ring->is_repeat || ring->has_trace || map_get(&stored, name, stem_size(name)))
            continue;
        struct trace_folder *folder = ARENA_NEW(arena, struct trace_folder, 1, err);
        if (!folder || !ARENA_PUSH(arena, catalog->folders, catalog->folder_count, folder, err))
            return false;
        ring->is_trace = true;
        *folder = (struct trace_folder){ .metadata_path = ring->path,
                                         .name = ring->name,
                                         .below = ring->name + ring->prefix_size };
    }
    return true;
}

bool ring_read_metadata(const char *path, struct buffer *bytes, runnel_error *err)
{
    struct view view;
    if (ring_view_open(&view, path, err))
        buffer_add(bytes, view.metadata.bytes, view.metadata.size);
    view_close(&view);
    return !failed(err) && buffer_check(bytes, err);
}
