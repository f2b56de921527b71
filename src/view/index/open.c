/* Opening and closing an index, its lock and its status. */
#include "view/index/cache.h"

#include <stdlib.h>

/* Reading a larger file whole would delay the first picture, so its pages are checked as they are used. */
enum { MOST_CHECKED_BYTES = 256 << 20 };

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

void index_begin_change(struct view_index *index)
{
    if (!index->change_depth++)
        index_lock(index);
}

void index_end_change(struct view_index *index)
{
    if (!--index->change_depth)
        index_unlock(index);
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
    index->is_provisional = request->is_provisional;
    if (!request->avoids_cache && index_cache_find(index, err) && !index->cache && request->needs_cache)
        error_set(err, RUNNEL_USAGE,
                  "this index cannot be kept: that takes a cache folder, and a finished trace that is not "
                  "encrypted and is read with no filter expression");
    if (!failed(err))
        return index;
    index_close(index);
    return NULL;
}

struct view_index *index_open(const struct index_request *request, runnel_error *err)
{
    const uint64_t most_checked = request->needs_cache ? UINT64_MAX : MOST_CHECKED_BYTES;
    struct view_index *index = index_new(request, err);
    if (index && index->cache && !(index->is_kept = index_cache_load(index, most_checked))) {
        index_close(index);
        index = index_new(request, err);
    }
    return index;
}

/* Reading up to a range reports damage, and whatever has no times. An index must not hide those. */
static bool has_faults(const struct view_index *index)
{
    for (size_t i = 0; i < index->notice_count; i++) {
        const struct kept_notice *notice = &index->notices[i];
        const bool has_times = notice->begin != RUNNEL_NO_TIME && notice->begin <= notice->end;
        if (notice->severity == RUNNEL_ERROR ||
            (notice->severity == RUNNEL_WARNING && notice->kind != RUNNEL_NOTICE_DOUBT && !has_times))
            return true;
    }
    return false;
}

bool index_find_cached_checkpoint(void *trace, const struct query *query, struct checkpoint *checkpoint,
                                  struct buffer *bytes)
{
    runnel_error error = { 0 };
    struct query whole = QUERY_ALL;
    whole.rules = query->rules;
    struct view_index *index = index_new(&(struct index_request){ .trace = trace, .query = &whole }, &error);
    const bool is_found =
        index && index->cache && index_cache_load(index, 0) && !has_faults(index) &&
        index_find_checkpoint(index, time_clamp(query->range.begin), checkpoint, bytes, &error);
    index_close(index);
    return is_found;
}

const char *index_get_path(const struct view_index *index)
{
    return index->is_kept ? index->cache->path : NULL;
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
