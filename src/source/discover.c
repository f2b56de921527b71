/* The search for traces. load.c reads what it finds. */
#include "source/discover.h"

#include "source/folder.h"

#include <sys/stat.h>

enum { DEEPEST_FOLDER = 256 };

struct search {
    struct catalog *catalog;
    const struct discovery_request *request;
    struct map visited; /* Symbolic links may loop, and paths may repeat. */
    size_t prefix_size; /* Of the names under the path being searched. */
    runnel_error *err;
};

static bool add_trace(struct search *search, const char *metadata_path, const char *name)
{
    struct catalog *catalog = search->catalog;
    struct trace *trace = ARENA_NEW(&catalog->arena, struct trace, 1, search->err);
    if (!trace || !metadata_path || !name)
        return false;
    trace->metadata_path = metadata_path;
    trace->name = name;
    trace->below = name + search->prefix_size;
    return ARENA_PUSH(&catalog->arena, catalog->traces, catalog->trace_count, trace, search->err);
}

static bool visit(struct search *search, const struct stat *status, bool *is_new)
{
    const uint64_t id[] = { status->st_dev, status->st_ino };
    *is_new = !map_get(&search->visited, id, sizeof id);
    if (!*is_new)
        return true;
    const void *key = arena_copy(&search->catalog->arena, id, sizeof id, search->err);
    return key && map_put(&search->visited, &search->catalog->arena, key, sizeof id, key, search->err);
}

static bool search_folder(struct search *search, const char *path, const char *name, unsigned depth);

static bool search_below(struct search *search, const char *path, const char *name, unsigned depth)
{
    struct arena *arena = &search->catalog->arena;
    struct listing listing;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (!folder_list(path, arena, &listing, &notice.report)) {
        if (!depth || notice.report.code == RUNNEL_NO_MEMORY)
            return fail_with(search->err, &notice.report);
        notice_send(&search->request->sink, &notice, GRAVITY_WARNING);
        return true;
    }
    for (size_t i = 0; i < listing.count; i++) {
        const char *child = path_join(arena, path, listing.names[i], search->err);
        const char *child_name = arena_printf(arena, search->err, "%s%s/", name, listing.names[i]);
        if (!child || !child_name || !search_folder(search, child, child_name, depth + 1))
            return false;
    }
    return true;
}

static bool search_folder(struct search *search, const char *path, const char *name, unsigned depth)
{
    struct stat status;
    bool is_new;
    if (stat(*path ? path : ".", &status) != 0 || !S_ISDIR(status.st_mode))
        return true;
    if (!visit(search, &status, &is_new) || !is_new)
        return !failed(search->err);
    if (depth > DEEPEST_FOLDER) {
        runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
        notice_report(&search->request->sink, &notice, GRAVITY_WARNING, path, RUNNEL_NO_OFFSET,
                      "not searched: it is deeper than the limit of %d folders", DEEPEST_FOLDER);
        return true;
    }
    const char *metadata = path_join(&search->catalog->arena, path, "metadata", search->err);
    if (!metadata)
        return false;
    if (stat(metadata, &status) == 0 && S_ISREG(status.st_mode))
        return add_trace(search, metadata, name);
    return search_below(search, path, name, depth);
}

static bool fail_no_trace(runnel_error *err, const char *path, const char *message)
{
    error_set(err, RUNNEL_NOT_FOUND, "%s", message);
    error_locate(err, path, RUNNEL_NO_OFFSET);
    return false;
}

static bool search_path(struct search *search, const char *path)
{
    struct arena *arena = &search->catalog->arena;
    struct stat status;
    if (strcmp(path, "-") == 0)
        return fail(search->err, RUNNEL_USAGE,
                    "data on standard input needs its metadata: pass --metadata FILE");
    if (stat(path, &status) != 0)
        return fail_errno(search->err, "open", path);
    if (!S_ISDIR(status.st_mode) && strcmp(path_base_name(path), "metadata") != 0)
        return fail_no_trace(
            search->err, path,
            "this is not a trace's folder; to read a bare data stream, pass --metadata FILE");
    const char *folder = S_ISDIR(status.st_mode) ? path : path_folder(arena, path, search->err);
    const char *name =
        folder && search->request->path_count > 1 ? path_join(arena, folder, "", search->err) : "";
    size_t traces_before = search->catalog->trace_count;
    const uint64_t id[] = { status.st_dev, status.st_ino };
    bool is_repeated = !S_ISDIR(status.st_mode) || map_get(&search->visited, id, sizeof id);
    search->prefix_size = name ? strlen(name) : 0;
    if (!folder || !name || !search_folder(search, folder, name, 0))
        return false;
    return search->catalog->trace_count > traces_before || (is_repeated && traces_before) ||
           fail_no_trace(search->err, path,
                         "there is no trace here: no file named \"metadata\" is under this path");
}

bool catalog_find(struct catalog *catalog, const struct discovery_request *request, runnel_error *err)
{
    struct search search = { .catalog = catalog, .request = request, .err = err };
    if (request->metadata_path)
        return add_trace(&search, arena_strdup(&catalog->arena, request->metadata_path, err), "");
    for (size_t i = 0; i < request->path_count; i++)
        if (!search_path(&search, request->paths[i]))
            return false;
    return catalog->trace_count || fail(err, RUNNEL_USAGE, "no trace was named");
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->model_count; i++)
        model_free(catalog->models[i]);
    arena_free(&catalog->arena);
    *catalog = (struct catalog){ 0 };
}
