/* Indexes that are kept in the user's cache folder. A file has the pages, then the directory, which is all
 * that an index has in memory, then a trailer. It is for this machine and this build of runnel only. */
#ifndef VIEW_INDEX_CACHE_H
#define VIEW_INDEX_CACHE_H

#include "view/index/index_private.h"

struct cache_key {
    uint64_t words[2];
};

struct index_cache {
    struct cache_key key;
    char folder[PATH_MAX], path[PATH_MAX];
};

/* Sets `index->cache`, unless the index cannot be kept. False with `err` set. */
bool index_cache_find(struct view_index *index, runnel_error *err);

/* Fills an empty index from its file. False if there is no sound one; the index is then of no use. The pages
 * of a file of up to `most_checked_bytes` are all checked now. */
bool index_cache_load(struct view_index *index, uint64_t most_checked_bytes);

/* Gives a complete index's file its name, and removes the least recently used ones to make room. */
bool index_cache_keep(struct view_index *index, runnel_error *err);

/* After a damaged page was found. It needs the lock. */
void index_cache_discard(struct view_index *index);

/* From cache_key.c. It hashes all that decides an index's content. False if some of that is not known. */
bool cache_key_make(struct cache_key *key, const struct trace *trace, const struct query *query);

/* From directory.c. The bytes that are loaded are untrusted, and may be freed afterwards. Those that are
 * saved move on to `page` as they come, but for the last few; it is NULL when loading. */
bool index_describe(struct view_index *index, struct serializer *serializer, struct open_page *page,
                    runnel_error *err);

#endif
