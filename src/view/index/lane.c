/* Leaves, summaries and pages: making them, and decoding a leaf. */
#include "view/index/lane_writer.h"

#include <stdlib.h>

struct leaf_bytes {
    const uint8_t *next, *end;
    bool is_short;
};

/* Near the end of the bytes, or for a number of over 56 bits. */
static NEVER_INLINE uint64_t take_number_carefully(struct leaf_bytes *bytes)
{
    uint8_t copy[9] = { 0 };
    const size_t left = (size_t)(bytes->end - bytes->next);
    memcpy(copy, bytes->next, MIN(left, sizeof copy));
    const unsigned size = (unsigned)__builtin_ctz(copy[0] | 0x100U) + 1;
    bytes->is_short |= size > left;
    bytes->next += MIN(size, left);
    return copy[0] ? load_le64(copy) >> size & low_mask(7 * size) : load_le64(copy + 1);
}

static ALWAYS_INLINE uint64_t take_number(struct leaf_bytes *bytes)
{
    if (UNLIKELY(bytes->end - bytes->next < 8 || !*bytes->next))
        return take_number_carefully(bytes);
    const uint64_t word = load_le64(bytes->next);
    const unsigned size = (unsigned)__builtin_ctzll(word) + 1;
    bytes->next += size;
    return word >> size & low_mask(7 * size);
}

static double take_value(struct leaf_bytes *bytes)
{
    const uint64_t number = take_number(bytes);
    double value = (double)(number >> 1);
    if (number != VALUE_IS_REAL)
        return value;
    bytes->is_short |= (size_t)(bytes->end - bytes->next) < sizeof value;
    if (!bytes->is_short) {
        memcpy(&value, bytes->next, sizeof value);
        bytes->next += sizeof value;
    }
    return value;
}

bool leaf_decode(const struct item_lane *lane, const uint8_t *bytes, size_t size, int64_t begin, size_t count,
                 struct index_item *items)
{
    const enum lane_kind kind = lane->kind;
    struct leaf_bytes rest = { bytes, bytes + size, false };
    uint64_t time = (uint64_t)begin;
    for (struct index_item *item = items; item < items + count; item++) {
        time += take_number(&rest);
        *item = (struct index_item){ .begin = (int64_t)time, .name = lane->name, .related_track = NO_TRACK };
        if (kind == LANE_COUNTER)
            item->value = take_value(&rest);
        else if (kind != LANE_INSTANTS)
            time += take_number(&rest);
        item->end = (int64_t)time;
        if (!stores_names(kind))
            continue;
        const uint64_t flags = take_number(&rest);
        item->name = (uint32_t)(flags >> NAME_SHIFT);
        item->is_open = flags & IS_OPEN;
        if (flags & HAS_RELATED)
            item->related_track = (uint32_t)take_number(&rest);
    }
    return !rest.is_short;
}

static ALWAYS_INLINE void extend_summary(struct lane_summary *summary, const struct lane_summary *next,
                                         enum lane_kind kind)
{
    summary->end = next->end;
    if (kind == LANE_COUNTER) {
        summary->least = MIN(summary->least, next->least);
        summary->most = MAX(summary->most, next->most);
        summary->last = next->last;
        return;
    }
    summary->busy += next->busy;
    if (next->longest > summary->longest) {
        summary->longest = next->longest;
        summary->name = next->name;
    }
}

/* Makes room for `size` more bytes, on a new page if the last has all its entries. */
static bool make_room(struct page_list *list, struct page_store *store, bool is_page_full, size_t size,
                      runnel_error *err)
{
    if (is_page_full && list->last.size) {
        if (!ARRAY_RESERVE(list->pages, list->capacity, list->count, err) ||
            !page_store_add(store, list->last.data, list->last.size, &list->pages[list->count], err))
            return false;
        list->count++;
        list->last.size = 0;
    }
    return buffer_reserve(&list->last, size) || fail_memory(err);
}

bool item_lane_add_level(struct item_lane *lane, runnel_error *err)
{
    struct lane_level *levels = realloc(lane->levels, (lane->level_count + 1) * sizeof *levels);
    if (!levels)
        return fail_memory(err);
    levels[lane->level_count++] = (struct lane_level){ 0 };
    lane->levels = levels;
    return true;
}

static bool completes_summary(uint64_t count, size_t level)
{
    return level < MOST_LEVELS && !(count & low_mask(level_shift(level)));
}

/* Everything that can fail comes before any change that a query could see. */
static NEVER_INLINE bool prepare_summaries(struct item_lane *lane, struct page_store *store,
                                           runnel_error *err)
{
    for (size_t i = 0; completes_summary(lane->count + 1, i); i++)
        if ((i == lane->level_count && !item_lane_add_level(lane, err)) ||
            !make_room(&lane->levels[i].summaries, store,
                       (lane->count >> level_shift(i)) % PAGE_SUMMARIES == 0, sizeof(struct lane_summary),
                       err))
            return false;
    return true;
}

static NEVER_INLINE void add_summaries(struct item_lane *lane)
{
    const struct lane_summary *summary = &lane->leaf;
    for (size_t i = 0; completes_summary(lane->count, i); i++) {
        struct lane_level *level = &lane->levels[i];
        buffer_add(&level->summaries.last, summary, sizeof *summary);
        if ((lane->count >> level_shift(i)) % LEVEL_FAN_OUT == 1)
            level->parent = *summary;
        else
            extend_summary(&level->parent, summary, lane->kind);
        summary = &level->parent;
    }
}

static ALWAYS_INLINE struct lane_summary summarise(struct item_lane *lane, const struct index_item *item)
{
    struct lane_summary summary = { .begin = item->begin, .end = item->end, .name = item->name };
    if (lane->kind != LANE_COUNTER) {
        summary.busy = summary.longest = item_length(item);
        return summary;
    }
    summary.least = summary.most = summary.last = item->value;
    lane->least = lane->count ? MIN(lane->least, item->value) : item->value;
    lane->most = lane->count ? MAX(lane->most, item->value) : item->value;
    return summary;
}

bool item_lane_append_fully(struct item_lane *lane, struct page_store *store, const struct index_item *item,
                            runnel_error *err)
{
    struct buffer *page = &lane->leaves.last;
    const size_t place = lane->count % LEAF_ITEMS;
    const bool is_page_full = lane->count % ((uint64_t)PAGE_LEAVES * LEAF_ITEMS) == 0;
    if (UNLIKELY(is_page_full || page->capacity - page->size <= MOST_ITEM_BYTES) &&
        !make_room(&lane->leaves, store, is_page_full, MOST_ITEM_BYTES, err))
        return false;
    if (UNLIKELY(place == LEAF_ITEMS - 1) && !prepare_summaries(lane, store, err))
        return false;
    const struct lane_summary own = summarise(lane, item);
    if (LIKELY(place)) {
        extend_summary(&lane->leaf, &own, lane->kind);
    } else {
        lane->leaf = own;
        lane->leaf.offset = (uint32_t)page->size;
        lane->begin = lane->count ? lane->begin : item->begin;
        lane->end = item->begin;
    }
    buffer_commit(page, (char *)put_item((uint8_t *)page->data + page->size, lane->kind, lane->end, item));
    lane->end = item->end;
    lane->open_version = 0;
    lane->count++;
    if (UNLIKELY(place == LEAF_ITEMS - 1))
        add_summaries(lane);
    return true;
}

static void page_list_free(struct page_list *list)
{
    free(list->pages);
    buffer_free(&list->last);
}

void item_lane_free(struct item_lane *lane)
{
    page_list_free(&lane->leaves);
    for (size_t i = 0; i < lane->level_count; i++)
        page_list_free(&lane->levels[i].summaries);
    free(lane->levels);
}
