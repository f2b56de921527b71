/* How a lane is stored. Its items are variable-length integers, in leaves of 64. Each full leaf has a summary
 * on level 0, and each eight summaries of a level have one on the next. Leaves and levels are cut into pages,
 * of which only the last is in memory. */
#ifndef VIEW_INDEX_LANE_H
#define VIEW_INDEX_LANE_H

#include "view/index/index.h"
#include "view/index/store.h"

enum {
    LEAF_SHIFT = 6,
    LEAF_ITEMS = 1 << LEAF_SHIFT,
    LEVEL_SHIFT = 3,
    LEVEL_FAN_OUT = 1 << LEVEL_SHIFT,
    MOST_LEVELS = 16,
    PAGE_LEAVES = 16,
    PAGE_SUMMARIES = 64,
};

struct lane_summary {
    int64_t begin, end;
    union {
        struct {
            uint64_t busy, longest;
        };
        struct {
            double least, most, last;
        };
    };
    uint32_t name;   /* Of the longest item. */
    uint32_t offset; /* Of a leaf, in its page. */
};

struct page_list {
    struct buffer last; /* The page that is being filled. */
    struct page *pages;
    size_t count, capacity;
};

struct lane_level {
    struct page_list summaries;
    struct lane_summary parent; /* Of the summaries that are too few to have one yet. */
};

/* What every item changes comes first, since thousands of lanes may take turns. */
struct item_lane {
    enum lane_kind kind;
    uint32_t name;            /* Of every item, for the kinds that store none. */
    uint64_t count;           /* Of the items in leaves. */
    int64_t end, begin;       /* Of those. */
    uint64_t open_version;    /* `open` counts if this is the index's. */
    struct lane_summary leaf; /* Of the leaf that is not full. */
    struct page_list leaves;
    uint32_t number, track;
    uint32_t group, depth; /* Its place in the track. */
    double least, most;
    struct lane_level *levels;
    size_t level_count;

    /* A CPU's first run is known only at the end of the pass, so one item may be put before the others. */
    struct index_item early;
    bool has_early;
    struct index_item open; /* An item that had not ended when the frontier last moved. */
};

static inline uint64_t item_length(const struct index_item *item)
{
    return (uint64_t)item->end - (uint64_t)item->begin;
}

/* How many items a summary of that level stands for, as a power of two. */
static inline unsigned level_shift(size_t level)
{
    return LEAF_SHIFT + LEVEL_SHIFT * (unsigned)level;
}

static inline bool item_lane_is_free_at(const struct item_lane *lane, int64_t time)
{
    return !lane->count || time >= lane->end;
}

bool item_lane_add_level(struct item_lane *lane, runnel_error *err);
void item_lane_free(struct item_lane *lane);

/* Decodes `count` items from the start of a leaf. False if the bytes end too early. */
bool leaf_decode(const struct item_lane *lane, const uint8_t *bytes, size_t size, int64_t begin, size_t count,
                 struct index_item *items);

/* The rest is from lane_reader.c. */

struct loaded_page {
    struct buffer bytes;
    uint64_t number_after; /* 0 if there is none. */
};

/* It keeps the page that it last read of each level. Zeroed but for the first two members, it is ready. */
struct lane_reader {
    const struct item_lane *lane;
    const struct page_store *store;
    struct loaded_page leaves, levels[MOST_LEVELS];
};

bool lane_reader_get_summary(struct lane_reader *reader, size_t level, uint64_t number,
                             struct lane_summary *summary, runnel_error *err);

/* Returns how many items the leaf has: 0 if it is the empty last one, or with `err` set. */
size_t lane_reader_get_leaf(struct lane_reader *reader, uint64_t number, struct index_item items[LEAF_ITEMS],
                            runnel_error *err);

void lane_reader_free(struct lane_reader *reader);

#endif
