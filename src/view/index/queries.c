/* Tiles and single items. Both descend from a lane's highest summaries. */
#include "view/index/cache.h"

#include <math.h>

/* The summaries of a level that no higher one stands for. With the last leaf, they hold each item once. */
struct summary_range {
    uint64_t first, end;
};

static struct summary_range roots_of(const struct item_lane *lane, size_t level)
{
    const uint64_t count = lane->count >> level_shift(level);
    return (struct summary_range){ level + 1 < MOST_LEVELS ? count - count % LEVEL_FAN_OUT : 0, count };
}

static struct summary_range children_of(uint64_t number)
{
    return (struct summary_range){ number * LEVEL_FAN_OUT, (number + 1) * LEVEL_FAN_OUT };
}

static bool end_reading(struct view_index *index, struct lane_reader *reader, runnel_error *err)
{
    if (err->code == RUNNEL_INVALID)
        index_cache_discard(index);
    index_unlock(index);
    lane_reader_free(reader);
    return !failed(err);
}

struct tiling {
    struct lane_reader reader;
    struct tile *tile;
    int64_t first, last; /* The tile's times, both included. */
    unsigned zoom;
    bool is_counter;
    uint64_t longest[TILE_COLUMNS];
    runnel_error *err;
};

static ALWAYS_INLINE bool fits_in_column(const struct tiling *tiling, int64_t begin, int64_t end)
{
    return (uint64_t)end - (uint64_t)begin <= UINT64_C(1) << tiling->zoom;
}

static ALWAYS_INLINE void add_to_column(struct tiling *tiling, const struct lane_summary *summary,
                                        uint64_t count)
{
    const size_t place = (size_t)(((uint64_t)summary->begin - (uint64_t)tiling->first) >> tiling->zoom);
    struct tile_column *column = &tiling->tile->columns[place];
    if (tiling->is_counter) {
        column->least = column->count ? MIN(column->least, summary->least) : summary->least;
        column->most = column->count ? MAX(column->most, summary->most) : summary->most;
        column->last = summary->last;
    } else {
        column->busy += summary->busy;
        if (!column->count || summary->longest > tiling->longest[place]) {
            tiling->longest[place] = summary->longest;
            column->name = summary->name;
        }
    }
    column->count += count;
}

static ALWAYS_INLINE void add_item(struct tiling *tiling, const struct index_item *item)
{
    struct tile *tile = tiling->tile;
    if (item->begin > tiling->last)
        return;
    if (!fits_in_column(tiling, item->begin, item->end)) {
        if (item->end > tiling->first && tile->slice_count < COUNT_OF(tile->slices))
            tile->slices[tile->slice_count++] =
                (struct tile_slice){ item->begin, item->end, item->name, item->is_open };
    } else if (item->begin >= tiling->first) {
        struct lane_summary own = { .begin = item->begin, .name = item->name };
        if (tiling->is_counter)
            own.least = own.most = own.last = item->value;
        else
            own.busy = own.longest = item_length(item);
        add_to_column(tiling, &own, 1);
    } else if (tiling->is_counter) {
        tile->value_before = item->value;
    }
}

static void add_leaf(struct tiling *tiling, uint64_t number)
{
    struct index_item items[LEAF_ITEMS];
    const size_t count = lane_reader_get_leaf(&tiling->reader, number, items, tiling->err);
    for (size_t i = 0; i < count; i++)
        add_item(tiling, &items[i]);
}

/* A summary that crosses the tile's edge is opened however narrow it is. So a tile has exactly its own items,
 * whichever summaries existed when it and its neighbours were made. */
static void add_summaries(struct tiling *tiling, size_t level, struct summary_range range)
{
    struct lane_summary summary;
    for (uint64_t i = range.first; i < range.end && !failed(tiling->err); i++) {
        if (!lane_reader_get_summary(&tiling->reader, level, i, &summary, tiling->err) ||
            summary.begin > tiling->last)
            return;
        if (summary.end < tiling->first)
            tiling->tile->value_before = tiling->is_counter ? summary.last : NAN;
        else if (summary.begin >= tiling->first && summary.end <= tiling->last &&
                 fits_in_column(tiling, summary.begin, summary.end))
            add_to_column(tiling, &summary, UINT64_C(1) << level_shift(level));
        else if (level)
            add_summaries(tiling, level - 1, children_of(i));
        else
            add_leaf(tiling, i);
    }
}

bool index_get_tile(struct view_index *index, uint32_t lane_number, unsigned zoom, int64_t number,
                    struct tile *tile, runnel_error *err)
{
    const uint64_t width = (uint64_t)TILE_COLUMNS << zoom, first = (uint64_t)number * width;
    struct index_item open;
    memset(tile->columns, 0, sizeof tile->columns);
    tile->slice_count = 0;
    tile->value_before = NAN;
    if (failed(err))
        return false;
    index_lock(index);
    const struct item_lane *lane = index->lanes[lane_number];
    struct tiling tiling = { .reader = { .lane = lane, .store = &index->store },
                             .tile = tile,
                             .first = (int64_t)first,
                             .last = (int64_t)(first + width - 1),
                             .zoom = zoom,
                             .is_counter = lane->kind == LANE_COUNTER,
                             .err = err };
    if (lane->has_early)
        add_item(&tiling, &lane->early);
    for (size_t level = lane->level_count; level--;)
        add_summaries(&tiling, level, roots_of(lane, level));
    if (lane->leaf.begin <= tiling.last)
        add_leaf(&tiling, lane->count / LEAF_ITEMS);
    if (index_get_open_item(index, lane, &open))
        add_item(&tiling, &open);
    tile->is_final =
        index->status.is_complete || (lane->count && lane->begin <= tiling.first && tiling.last < lane->end);
    return end_reading(index, &tiling.reader, err);
}

/* How many of the summaries begin at or before the time. */
static uint64_t count_begun(struct lane_reader *reader, size_t level, struct summary_range range,
                            int64_t time, runnel_error *err)
{
    struct lane_summary summary;
    uint64_t i = range.first;
    while (i < range.end && lane_reader_get_summary(reader, level, i, &summary, err) && summary.begin <= time)
        i++;
    return i - range.first;
}

/* How many items of the leaves begin at or before the time. */
static uint64_t count_items_begun(struct lane_reader *reader, int64_t time, runnel_error *err)
{
    const struct item_lane *lane = reader->lane;
    struct index_item items[LEAF_ITEMS];
    uint64_t begun = 0; /* Of the level's summaries. The last of them, and the roots, are looked into. */
    for (size_t level = lane->level_count; level--;) {
        const uint64_t first = begun ? children_of(begun - 1).first : 0;
        begun = first + count_begun(reader, level, (struct summary_range){ first, roots_of(lane, level).end },
                                    time, err);
    }
    const bool is_in_last = lane->count % LEAF_ITEMS && lane->leaf.begin <= time;
    if (!begun && !is_in_last)
        return 0;
    const uint64_t leaf = is_in_last ? lane->count / LEAF_ITEMS : begun - 1;
    size_t count = lane_reader_get_leaf(reader, leaf, items, err);
    while (count && items[count - 1].begin > time)
        count--;
    return leaf * LEAF_ITEMS + count;
}

static bool read_item(const struct view_index *index, struct lane_reader *reader, uint64_t number,
                      struct index_item *item, runnel_error *err)
{
    const struct item_lane *lane = reader->lane;
    const uint64_t place = number - lane->has_early;
    struct index_item items[LEAF_ITEMS];
    if (lane->has_early && !number)
        *item = lane->early;
    else if (place < lane->count && lane_reader_get_leaf(reader, place / LEAF_ITEMS, items, err))
        *item = items[place % LEAF_ITEMS];
    else if (place != lane->count || !index_get_open_item(index, lane, item))
        return false;
    item->number = number;
    return true;
}

bool index_get_item(struct view_index *index, uint32_t lane, uint64_t number, struct index_item *item,
                    runnel_error *err)
{
    if (failed(err))
        return false;
    index_lock(index);
    struct lane_reader reader = { .lane = index->lanes[lane], .store = &index->store };
    const bool exists = read_item(index, &reader, number, item, err);
    return end_reading(index, &reader, err) && exists;
}

bool index_find_item(struct view_index *index, uint32_t lane_number, int64_t time, struct index_item *item,
                     runnel_error *err)
{
    struct index_item open;
    if (failed(err))
        return false;
    index_lock(index);
    const struct item_lane *lane = index->lanes[lane_number];
    struct lane_reader reader = { .lane = lane, .store = &index->store };
    const uint64_t begun = count_items_begun(&reader, time, err) +
                           (lane->has_early && lane->early.begin <= time) +
                           (index_get_open_item(index, lane, &open) && open.begin <= time);
    const bool exists = begun && read_item(index, &reader, begun - 1, item, err);
    return end_reading(index, &reader, err) && exists;
}

bool index_find_checkpoint(struct view_index *index, int64_t time, struct checkpoint *checkpoint,
                           struct buffer *bytes, runnel_error *err)
{
    if (failed(err))
        return false;
    index_lock(index);
    size_t low = 0;
    for (size_t high = index->checkpoint_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (index->checkpoints[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    const bool is_read = low && page_store_read(&index->store, &index->checkpoints[low - 1].page, bytes, err);
    if (is_read)
        *checkpoint = (struct checkpoint){ index->checkpoints[low - 1].time, bytes->data, bytes->size };
    else if (err->code == RUNNEL_INVALID)
        index_cache_discard(index);
    index_unlock(index);
    return is_read;
}
