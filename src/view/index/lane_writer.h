/* The encoding of items, and appending one to a lane. */
#ifndef VIEW_INDEX_LANE_WRITER_H
#define VIEW_INDEX_LANE_WRITER_H

#include "base/bits.h"
#include "view/index/lane.h"

#include <math.h>

enum { MOST_ITEM_BYTES = 40, IS_OPEN = 1, HAS_RELATED = 2, NAME_SHIFT = 2, VALUE_IS_REAL = 1 };

static inline bool stores_names(enum lane_kind kind)
{
    return kind != LANE_COUNTER && kind != LANE_ACTIVITY;
}

/* A number is little-endian, and has seven bits for each of its bytes. Below those, a zero bit for each byte
 * after the first and then a one bit tell its size, which so takes no branch. A number of over 56 bits is a
 * zero byte and eight more. At least eight bytes are written. */
static ALWAYS_INLINE uint8_t *put_number(uint8_t *to, uint64_t number)
{
    if (UNLIKELY(number >> 56)) {
        *to = 0;
        store_le64(to + 1, number);
        return to + 9;
    }
    const unsigned extra = (63U ^ (unsigned)__builtin_clzll(number | 1)) * 37 >> 8; /* Divides by 7. */
    store_le64(to, (2 * number + 1) << extra);
    return to + 1 + extra;
}

/* Most counters hold small natural numbers, which need fewer than a double's eight bytes. */
static inline uint8_t *put_value(uint8_t *to, double value)
{
    if (!signbit(value) && value < 0x1p53 && (double)(uint64_t)value == value)
        return put_number(to, (uint64_t)value << 1);
    to = put_number(to, VALUE_IS_REAL);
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
    /* An instant's length takes one byte, which what follows overwrites. */
    to = put_number(to, item_length(item)) - (kind == LANE_INSTANTS);
    if (!stores_names(kind))
        return to;
    to = put_number(to, (uint64_t)item->name << NAME_SHIFT | (has_related ? HAS_RELATED : 0) |
                            (item->is_open ? IS_OPEN : 0));
    return has_related ? put_number(to, item->related_track) : to;
}

/* For item_lane_append() alone. */
bool item_lane_append_fully(struct item_lane *lane, struct page_store *store, const struct index_item *item,
                            runnel_error *err);

/* The lane must be free at the item's begin. After a failure it is as it was. Most items neither begin nor
 * end a leaf, and so take the short way here. */
static ALWAYS_INLINE bool item_lane_append(struct item_lane *lane, struct page_store *store,
                                           const struct index_item *item, runnel_error *err)
{
    struct buffer *page = &lane->leaves.last;
    const enum lane_kind kind = lane->kind;
    const int64_t last_end = lane->end;
    if (UNLIKELY((lane->count + 1) % LEAF_ITEMS < 2 || page->capacity - page->size <= MOST_ITEM_BYTES ||
                 kind == LANE_COUNTER)) {
        const struct index_item copy = *item; /* So that the caller's can stay in registers. */
        return item_lane_append_fully(lane, store, &copy, err);
    }
    lane->count++;
    lane->open_version = 0;
    lane->end = lane->leaf.end = item->end;
    lane->leaf.busy += item_length(item);
    if (UNLIKELY(item_length(item) > lane->leaf.longest)) {
        lane->leaf.longest = item_length(item);
        lane->leaf.name = item->name;
    }
    buffer_commit(page, (char *)put_item((uint8_t *)page->data + page->size, kind, last_end, item));
    return true;
}

#endif
