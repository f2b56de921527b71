#include "view/index/lane.h"

static const struct buffer *load(const struct lane_reader *reader, const struct page_list *list,
                                 uint64_t number, struct loaded_page *loaded, runnel_error *err)
{
    if (number >= list->count)
        return &list->last;
    if (loaded->number_after == number + 1)
        return &loaded->bytes;
    const bool is_read = page_store_read(reader->store, &list->pages[number], &loaded->bytes, err);
    loaded->number_after = is_read ? number + 1 : 0;
    return is_read ? &loaded->bytes : NULL;
}

static bool fail_short(runnel_error *err)
{
    return fail(err, RUNNEL_INVALID, "the index is damaged: a page is shorter than its content");
}

bool lane_reader_get_summary(struct lane_reader *reader, size_t level, uint64_t number,
                             struct lane_summary *summary, runnel_error *err)
{
    const size_t offset = (size_t)(number % PAGE_SUMMARIES) * sizeof *summary;
    const struct buffer *page = load(reader, &reader->lane->levels[level].summaries, number / PAGE_SUMMARIES,
                                     &reader->levels[level], err);
    if (!page || page->size < offset + sizeof *summary)
        return fail_short(err);
    memcpy(summary, page->data + offset, sizeof *summary);
    return true;
}

size_t lane_reader_get_leaf(struct lane_reader *reader, uint64_t number, struct index_item items[LEAF_ITEMS],
                            runnel_error *err)
{
    const struct item_lane *lane = reader->lane;
    const size_t count = (size_t)MIN(lane->count - number * LEAF_ITEMS, (uint64_t)LEAF_ITEMS);
    struct lane_summary leaf = lane->leaf;
    if (!count || (count == LEAF_ITEMS && !lane_reader_get_summary(reader, 0, number, &leaf, err)))
        return 0;
    const struct buffer *page = load(reader, &lane->leaves, number / PAGE_LEAVES, &reader->leaves, err);
    if (page && leaf.offset < page->size &&
        leaf_decode(lane, (const uint8_t *)page->data + leaf.offset, page->size - leaf.offset, leaf.begin,
                    count, items))
        return count;
    fail_short(err);
    return 0;
}

void lane_reader_free(struct lane_reader *reader)
{
    buffer_free(&reader->leaves.bytes);
    for (size_t i = 0; i < MOST_LEVELS; i++)
        buffer_free(&reader->levels[i].bytes);
}
