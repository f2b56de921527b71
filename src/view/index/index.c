/* Opening and closing an index, and its names and notices. */
#include "view/index/cache.h"

#include <stdlib.h>

struct numbered_name {
    uint32_t number;
};

/* The indexer takes the lock again at once, so a query would starve if it could not hold the next turn. */
void index_lock(struct view_index *index)
{
    pthread_mutex_lock(&index->turn);
    pthread_mutex_lock(&index->lock);
    pthread_mutex_unlock(&index->turn);
}

void index_unlock(struct view_index *index)
{
    pthread_mutex_unlock(&index->lock);
}

static struct view_index *index_new(const struct index_request *request, runnel_error *err)
{
    struct view_index *index = failed(err) ? NULL : calloc(1, sizeof *index);
    if (!index) {
        fail_memory(err);
        return NULL;
    }
    index->trace = request->trace;
    index->query = *request->query;
    index->status =
        (struct index_status){ .version = 1, .begin = TIME_NONE, .end = TIME_NONE, .frontier = TIME_NONE };
    index->open_version = 1;
    index->store = EMPTY_PAGE_STORE;
    /* What was decrypted must not reach a disk. */
    index->store.stays_in_memory = trace_key(request->trace) != NULL;
    pthread_mutex_init(&index->notice_lock, NULL);
    pthread_mutex_init(&index->turn, NULL);
    pthread_mutex_init(&index->lock, NULL);
    index->needs_cache = request->needs_cache;
    if (!request->avoids_cache && index_cache_find(index, err) && !index->cache && request->needs_cache)
        error_set(err, RUNNEL_USAGE,
                  "this index cannot be kept: that takes a cache folder and a finished trace that is not "
                  "encrypted, "
                  "read with no filter expression and no debugging information");
    if (!failed(err))
        return index;
    index_close(index);
    return NULL;
}

struct view_index *index_open(const struct index_request *request, runnel_error *err)
{
    struct view_index *index = index_new(request, err);
    if (index && index->cache && !(index->is_kept = index_cache_load(index, request->needs_cache))) {
        index_close(index);
        index = index_new(request, err);
    }
    return index;
}

const char *index_get_file(struct view_index *index, uint64_t *size)
{
    struct entry entry;
    if (!index->is_kept || !entry_examine(index->cache->path, &entry, NULL))
        return NULL;
    *size = entry.size;
    return index->cache->path;
}

void index_close(struct view_index *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < index->lane_count; i++)
        item_lane_free(index->lanes[i]);
    page_store_free(&index->store);
    free(index->cache);
    arena_free(&index->arena);
    arena_free(&index->notice_arena);
    pthread_mutex_destroy(&index->notice_lock);
    pthread_mutex_destroy(&index->turn);
    pthread_mutex_destroy(&index->lock);
    free(index);
}

void index_get_status(struct view_index *index, struct index_status *status)
{
    index_lock(index);
    *status = index->status;
    status->track_count = (uint32_t)index->track_count;
    status->lane_count = (uint32_t)index->lane_count;
    status->name_count = (uint32_t)index->name_count;
    index_unlock(index);
    pthread_mutex_lock(&index->notice_lock);
    status->notice_count = (uint32_t)index->notice_count;
    pthread_mutex_unlock(&index->notice_lock);
    status->version += status->notice_count;
}

uint32_t index_add_name(struct view_index *index, const char *text, runnel_error *err)
{
    const struct numbered_name *known = map_get_text(&index->numbers_by_name, text);
    if (known)
        return known->number;
    const struct numbered_name own = { (uint32_t)index->name_count };
    const char *copy = arena_strdup(&index->arena, text, err);
    const struct numbered_name *kept = copy ? arena_copy(&index->arena, &own, sizeof own, err) : NULL;
    return kept && ARENA_PUSH(&index->arena, index->names, index->name_count, copy, err) &&
                   map_put_text(&index->numbers_by_name, &index->arena, copy, kept, err)
               ? own.number
               : 0;
}

const char *index_get_name(struct view_index *index, uint32_t number)
{
    index_lock(index);
    const char *name = number < index->name_count ? index->names[number] : NULL;
    index_unlock(index);
    return name;
}

void index_add_notice(struct view_index *index, const runnel_notice *notice)
{
    struct arena *arena = &index->notice_arena;
    runnel_error *err = &index->notice_failure;
    pthread_mutex_lock(&index->notice_lock);
    const struct kept_notice kept = { notice->kind,
                                      notice->severity,
                                      notice->report.code,
                                      notice->bytes,
                                      notice->packets,
                                      notice->events,
                                      notice->report.offset,
                                      notice->begin,
                                      notice->end,
                                      arena_strdup(arena, notice->report.file, err),
                                      arena_strdup(arena, notice->report.message, err) };
    if (kept.file && kept.message)
        ARENA_PUSH(arena, index->notices, index->notice_count, kept, err);
    pthread_mutex_unlock(&index->notice_lock);
}

bool index_get_notice(struct view_index *index, uint32_t number, runnel_notice *notice)
{
    pthread_mutex_lock(&index->notice_lock);
    const struct kept_notice *kept = number < index->notice_count ? &index->notices[number] : NULL;
    if (kept) {
        *notice = (runnel_notice){ (runnel_notice_kind)kept->kind,
                                   (runnel_severity)kept->severity,
                                   kept->bytes,
                                   kept->packets,
                                   kept->events,
                                   kept->begin,
                                   kept->end,
                                   { .code = (runnel_code)kept->code, .offset = kept->offset } };
        snprintf(notice->report.file, sizeof notice->report.file, "%s", kept->file);
        snprintf(notice->report.message, sizeof notice->report.message, "%s", kept->message);
    }
    pthread_mutex_unlock(&index->notice_lock);
    return kept != NULL;
}
