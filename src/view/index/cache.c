#include "view/index/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".index"
#define MOST_CACHE_BYTES (UINT64_C(10) << 30)

struct trailer {
    struct cache_key key;
    struct page directory;
};

static bool name_folder(char folder[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const bool has_cache = cache && *cache == '/';
    if (!has_cache && !(home && *home == '/'))
        return false;
    return snprintf(folder, PATH_MAX, "%s%s/runnel", has_cache ? cache : home, has_cache ? "" : "/.cache") <
           PATH_MAX;
}

bool index_cache_find(struct view_index *index, runnel_error *err)
{
    struct index_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return fail_memory(err);
    if (name_folder(cache->folder) && cache_key_make(&cache->key, index->trace, &index->query) &&
        snprintf(cache->path, sizeof cache->path, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, cache->folder,
                 cache->key.words[0], cache->key.words[1]) < PATH_MAX) {
        index->cache = cache;
        index->store.cache_folder = cache->folder;
    } else {
        free(cache);
    }
    return !failed(err);
}

static bool check_list(const struct page_store *store, const struct page_list *list, struct buffer *bytes,
                       runnel_error *err)
{
    for (size_t i = 0; i < list->count && !failed(err); i++)
        page_store_read(store, &list->pages[i], bytes, err);
    return !failed(err);
}

static bool check_pages(const struct view_index *index, struct buffer *bytes, runnel_error *err)
{
    for (size_t i = 0; i < index->lane_count; i++) {
        const struct item_lane *lane = index->lanes[i];
        check_list(&index->store, &lane->leaves, bytes, err);
        for (size_t level = 0; level < lane->level_count; level++)
            check_list(&index->store, &lane->levels[level].summaries, bytes, err);
    }
    for (size_t i = 0; i < index->checkpoint_count && !failed(err); i++)
        page_store_read(&index->store, &index->checkpoints[i].page, bytes, err);
    return !failed(err);
}

static bool read_trailer(struct view_index *index, struct trailer *trailer)
{
    struct page_store *store = &index->store;
    struct stat facts;
    store->descriptor = open(index->cache->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (store->descriptor < 0 || fstat(store->descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) ||
        facts.st_uid != geteuid() || facts.st_size < (off_t)sizeof *trailer)
        return false;
    store->file_size = (uint64_t)facts.st_size - sizeof *trailer;
    memcpy(store->path, index->cache->path, sizeof store->path);
    return pread(store->descriptor, trailer, sizeof *trailer, (off_t)store->file_size) == sizeof *trailer &&
           memcmp(&trailer->key, &index->cache->key, sizeof trailer->key) == 0;
}

bool index_cache_load(struct view_index *index, uint64_t most_checked_bytes)
{
    runnel_error error = { 0 };
    struct buffer bytes = { 0 };
    struct trailer trailer;
    bool is_sound =
        read_trailer(index, &trailer) && page_store_read(&index->store, &trailer.directory, &bytes, &error);
    struct serializer serializer = serializer_loading(bytes.data, bytes.size);
    is_sound = is_sound && index_describe(index, &serializer, NULL, &error);
    if (is_sound && index->store.file_size <= most_checked_bytes)
        is_sound = check_pages(index, &bytes, &error);
    buffer_free(&bytes);
    if (is_sound)
        futimens(index->store.descriptor, NULL); /* The time of its last use. */
    else if (index->store.descriptor >= 0 && error.code != RUNNEL_NO_MEMORY)
        unlink(index->cache->path);
    index->status.is_complete = index->status.is_cached = is_sound;
    return is_sound;
}

void index_cache_discard(struct view_index *index)
{
    index->status.is_damaged = true;
    if (index->cache)
        unlink(index->cache->path);
}

struct cached_file {
    char name[64];
    uint64_t size;
    time_t used;
};

static int compare_newer_first(const void *left, const void *right)
{
    const struct cached_file *a = left, *b = right;
    return COMPARE(b->used, a->used);
}

/* The index that is being kept stays, however large it is. */
static void make_room(const char *path, uint64_t total, runnel_error *err)
{
    struct arena arena = { 0 };
    struct cached_file *files = NULL;
    size_t count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *dot = strrchr(entry->d_name, '.');
        struct cached_file file;
        struct stat facts;
        if (!dot || strcmp(dot, SUFFIX) != 0 || fstatat(dirfd(folder), entry->d_name, &facts, 0) != 0 ||
            snprintf(file.name, sizeof file.name, "%s", entry->d_name) >= (int)sizeof file.name)
            continue;
        file.size = (uint64_t)facts.st_size;
        file.used = facts.st_mtime;
        ARENA_PUSH(&arena, files, count, file, err);
    }
    if (count)
        qsort(files, count, sizeof *files, compare_newer_first);
    for (size_t i = 0; i < count; i++)
        if ((total = add_saturating(total, files[i].size)) > MOST_CACHE_BYTES)
            unlinkat(dirfd(folder), files[i].name, 0);
    closedir(folder);
    arena_free(&arena);
}

static bool write_directory(struct view_index *index, runnel_error *err)
{
    struct buffer bytes = { 0 };
    struct serializer serializer = serializer_saving(&bytes);
    struct trailer trailer = { .key = index->cache->key };
    struct page trailer_page;
    struct open_page directory = page_store_begin(&index->store);
    if (index_describe(index, &serializer, &directory, err) &&
        page_store_extend(&index->store, &directory, &bytes, true, err)) {
        trailer.directory = directory.page;
        if (page_store_add(&index->store, &trailer, sizeof trailer, &trailer_page, err))
            page_store_flush(&index->store, err);
    }
    buffer_free(&bytes);
    return !failed(err);
}

bool index_cache_keep(struct view_index *index, runnel_error *err)
{
    struct page_store *store = &index->store;
    const struct index_cache *cache = index->cache;
    if (!write_directory(index, err))
        return false;
    if (!store->cache_folder)
        return fail(err, RUNNEL_IO, "cannot keep the index, as %s cannot be written to", cache->folder);
    temporary_sweep(cache->folder);
    make_room(cache->folder, store->file_size, err);
    if (rename(store->path, cache->path) != 0)
        return fail_errno(err, "keep the index", cache->path);
    memcpy(store->path, cache->path, sizeof store->path);
    temporary_remove(&store->draft);
    store->draft.path[0] = 0;
    return !failed(err);
}
