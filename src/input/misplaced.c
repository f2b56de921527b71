#include "input/misplaced.h"

#include "input/reorder.h"

#include <stdlib.h>

/* The counters of the packet that was written before the one at `offset`. */
struct predecessor {
    uint64_t offset;
    uint64_t sequence, discarded, begin, end;
};

/* A file's predecessors, by offset. It has none if it is in order. */
struct predecessors {
    size_t file_index;
    struct predecessor *items;
    size_t count;
};

static int compare_offsets(const void *left, const void *right)
{
    const struct predecessor *a = left, *b = right;
    return COMPARE(a->offset, b->offset);
}

static void list_predecessors(struct predecessors *found, const struct packet_range_list *sorted,
                              struct arena *arena, runnel_error *err)
{
    const struct packet_range *ranges = sorted->items;
    found->items = ARENA_NEW(arena, struct predecessor, sorted->count, err);
    if (!found->items)
        return;
    found->count = sorted->count;
    found->items[0] = (struct predecessor){ ranges->first_packet, ranges->first_sequence - 1,
                                            ranges->first_discarded, ranges->begin, ranges->begin };
    for (size_t i = 1; i < sorted->count; i++) {
        const struct packet_range *before = &ranges[i - 1];
        found->items[i] = (struct predecessor){ ranges[i].first_packet, before->last_sequence,
                                                before->last_discarded, before->last_begin, before->finish };
    }
    qsort(found->items, found->count, sizeof *found->items, compare_offsets);
}

static const struct predecessors *predecessors_of(struct read_context *reading, const struct data_file *file,
                                                  runnel_error *err)
{
    struct predecessors *found =
        map_get(&reading->misplaced_by_file, &file->origin.index, sizeof found->file_index);
    if (found)
        return found;
    found = ARENA_NEW(&reading->arena, struct predecessors, 1, err);
    if (!found)
        return NULL;
    found->file_index = file->origin.index;
    const struct packet_range_request request = { .range_bytes = UINT64_MAX, .most_packets = SIZE_MAX };
    struct packet_range_list list = { 0 };
    if (packet_ranges_find(reading, file, &request, &list, err) && list.count &&
        !packet_ranges_mix_streams(&list) &&
        packet_ranges_reorder(list.items, list.count, &list.first.facts, err))
        list_predecessors(found, &list, &reading->arena, err);
    packet_range_list_free(&list);
    return !failed(err) && map_put(&reading->misplaced_by_file, &reading->arena, &found->file_index,
                                   sizeof found->file_index, found, err)
               ? found
               : NULL;
}

bool recall_predecessor(struct stream *stream, runnel_error *err)
{
    const struct predecessors *all = predecessors_of(stream->reading, stream->window.file, err);
    if (!all || !all->count)
        return all != NULL;
    const struct predecessor key = { .offset = stream->frame.offset };
    const struct predecessor *own = bsearch(&key, all->items, all->count, sizeof key, compare_offsets);
    if (own) {
        struct stream_counters *counters = &stream->loss_counters.current;
        counters->sequence = own->sequence;
        counters->discarded = own->discarded;
        counters->begin = own->begin;
        counters->end = own->end;
    }
    return true;
}
