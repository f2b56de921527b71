/* Appending to a lane, and the encoding of its items. */
#include "view/index/lane.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ITEM_BYTES = 40, IS_OPEN = 1, HAS_RELATED = 2, NAME_SHIFT = 2, VALUE_IS_REAL = 1 };

static bool stores_names(enum lane_kind kind)
{
    return kind != LANE_COUNTER && kind != LANE_ACTIVITY;
}

static ALWAYS_INLINE uint8_t *put_number(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

/* Most counters hold small natural numbers, which need fewer than a double's eight bytes. */
static uint8_t *put_value(uint8_t *to, double value)
{
    if (!signbit(value) && value < 0x1p53 && (double)(uint64_t)value == value)
        return put_number(to, (uint64_t)value << 1);
    *to++ = VALUE_IS_REAL;
    memcpy(to, &value, sizeof value);
    return to + sizeof value;
}

static ALWAYS_INLINE uint8_t *put_item(uint8_t *to, enum lane_kind kind, int64_t last_end,
                                       const struct index_item *item)
{
    const bool has_related = item->related_track != NO_TRACK;
    to = put_number(to, (uint64_t)item->begin - (uint64_t)last_end);
    if (kind == LANE_COUNTER)
        return put_value(to, item->value);
    if (kind != LANE_INSTANTS)
        to = put_number(to, item_length(item));
    if (!stores_names(kind))
        return to;
    to = put_number(to, (uint64_t)item->name << NAME_SHIFT | (has_related ? HAS_RELATED : 0) |
                            (item->is_open ? IS_OPEN : 0));
    return has_related ? put_number(to, item->related_track) : to;
}

struct leaf_bytes {
    const uint8_t *next, *end;
    bool is_short;
};

static ALWAYS_INLINE uint64_t take_number(struct leaf_bytes *bytes)
{
    uint64_t number = 0;
    for (unsigned shift = 0; bytes->next < bytes->end && shift < 64; shift += 7) {
        const uint8_t byte = *bytes->next++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
    bytes->is_short = true;
    return 0;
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

bool item_lane_append(struct item_lane *lane, struct page_store *store, const struct index_item *item,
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
