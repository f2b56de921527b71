/* A stream goes on from file to file when a tracer rotates, and repeats packets when snapshots overlap. Two
 * conversions of one trace have its identity too, but other content, and stay two streams. */
#include "input/layout.h"

#include "input/reorder.h"
#include "input/repeat.h"

#include <stdlib.h>

static bool can_join(const struct layout *layout)
{
    const struct stream_class *cls = layout->ranges[0].cls;
    return layout->has_stream_id && layout->packet_size && cls->clock && !layout->is_scanned;
}

static int compare_lists(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

enum { KEY_WORDS = 7, MOST_CHAINS = 16, COMPARING_STEP = 1 << 16 };

/* Some tracers give all their traces one UUID, so the clocks must be the same too. */
static void stream_key(const struct packet_range *range, uint64_t key[KEY_WORDS])
{
    const struct clock_class *clock = range->cls->clock;
    const struct trace_folder *folder = range->file->folder;
    const uint64_t words[KEY_WORDS] = {
        folder_uid(folder) ? 0 : folder->index + 1,
        folder->model->seal != NULL,
        range->cls->id,
        range->stream_id,
        clock->frequency,
        clock->offset_cycles,
        (uint64_t)clock->offset_seconds,
    };
    memcpy(key, words, sizeof words);
}

static int compare_identities(const void *left, const void *right)
{
    const struct layout *a = left, *b = right;
    if (!can_join(a) || !can_join(b))
        return can_join(b) - can_join(a);
    uint64_t key_a[KEY_WORDS], key_b[KEY_WORDS];
    stream_key(a->ranges, key_a);
    stream_key(b->ranges, key_b);
    int order = compare_lists(key_a, key_b, KEY_WORDS);
    return order || key_a[0] ? order : strcmp(folder_uid(layout_folder(a)), folder_uid(layout_folder(b)));
}

static int compare_packets(const struct packet_range *a, const struct packet_range *b)
{
    return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(a->first_sequence, b->first_sequence);
}

/* Files in the order of their first packets. */
static int compare_starts(const void *left, const void *right)
{
    const struct packet_range *a = ((const struct layout *)left)->ranges,
                              *b = ((const struct layout *)right)->ranges;
    int order = compare_packets(a, b);
    return order ? order : COMPARE(a->file->origin.index, b->file->origin.index);
}

/* The files that have been found so far to belong to one stream. */
struct chain {
    struct packet_range_list packets; /* A packet range for each. */
    struct layout *first;
    size_t file_count;
};

struct stream_joiner {
    struct read_context *reading;
    struct packet_facts facts; /* Those of any one packet, for the widths of its counters. */
    struct window windows[2];
    runnel_error *err;
};

/* Whether a packet can come next after one of another file. Counters that start again belong to another run
 * of the tracer, or to another conversion. */
static bool can_follow(const struct stream_joiner *joiner, const struct packet_range *before,
                       const struct packet_range *range)
{
    const uint64_t mask = joiner->facts.sequence_mask,
                   step = (range->first_sequence - before->last_sequence) & mask;
    if (!mask)
        return range->begin >= before->finish &&
               !counter_falls(before->last_discarded, range->first_discarded, joiner->facts.discarded_mask);
    return step && step <= mask / 2 && range->begin >= (step == 1 ? before->last_begin : before->finish);
}

static bool find_last_packet(struct stream_joiner *joiner, const struct data_file *file,
                             struct packet_range *last)
{
    const struct packet_range_request request = { .range_bytes = UINT64_MAX,
                                                  .most_packets = SIZE_MAX,
                                                  .start = file->last_packet };
    struct packet_range_list list = { 0 };
    bool is_found = packet_ranges_find(joiner->reading, file, &request, &list, joiner->err) && list.count;
    if (is_found)
        *last = range_of_packet(file, &list.last);
    packet_range_list_free(&list);
    return is_found;
}

/* Files that follow each other, as rotation leaves them, are read whole and need no list of their packets. */
static bool join_whole_files(struct stream_joiner *joiner, struct layout *members, size_t count)
{
    struct packet_range_list all = { 0 };
    for (size_t i = 1; i < count; i++) {
        struct packet_range last;
        if (!find_last_packet(joiner, members[i - 1].ranges->file, &last) ||
            compare_packets(&last, members[i - 1].ranges) < 0 ||
            !can_follow(joiner, &last, members[i].ranges))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        packet_range_list_add(&all, members[i].ranges, joiner->err);
        free(members[i].ranges);
        members[i].ranges = NULL;
    }
    members->ranges = all.items;
    members->range_count = all.count;
    return true;
}

static struct packet_copy open_copy(struct stream_joiner *joiner, size_t side,
                                    const struct packet_range *range)
{
    struct window *window = &joiner->windows[side];
    if (window->file != range->file) {
        window_close(window);
        window_open(window, joiner->reading, range->file, COMPARING_STEP);
    }
    return (struct packet_copy){ window, range->first_packet, 0 };
}

static uint64_t bytes_present(const struct packet_range *range)
{
    return MIN(range->end, range->file->size) - range->start;
}

/* The more complete of two copies of a packet. NULL if they differ, or if damage would go unreported. */
static const struct packet_range *better_copy(struct stream_joiner *joiner, const struct packet_range *a,
                                              const struct packet_range *b)
{
    struct packet_copy of_a = open_copy(joiner, 0, a), of_b = open_copy(joiner, 1, b);
    if (!packets_agree(&of_a, &of_b, joiner->err))
        return NULL;
    int order = COMPARE(of_a.bits, of_b.bits);
    order = order ? order : a->has_damage - b->has_damage;
    order = order ? order : COMPARE(bytes_present(a), bytes_present(b));
    const struct packet_range *kept = order >= 0 ? a : b;
    return kept->has_damage || !(a->has_damage || b->has_damage) ? kept : NULL;
}

/* A snapshot may end in an empty packet, which stands for a packet that the tracer had not yet begun. */
static bool is_placeholder(const struct stream_joiner *joiner, const struct packet_range *range,
                           const struct packet_range *next)
{
    return joiner->facts.sequence_mask && range->first_sequence == next->first_sequence &&
           !range->has_events && !range->has_damage && range->end == UINT64_MAX;
}

/* Merges two lists of packets, taking once those that both have. False if they are not of one stream. */
static bool merge_packets(struct stream_joiner *joiner, const struct packet_range *a,
                          const struct packet_range *a_end, const struct packet_range_list *other,
                          struct packet_range_list *out)
{
    const struct packet_range *b = other->items, *b_end = b + other->count;
    for (int order, last_order = 0; a < a_end || b < b_end; last_order = order) {
        order = a == a_end ? 1 : b == b_end ? -1 : compare_packets(a, b);
        const struct packet_range *next = order < 0 ? a : order > 0 ? b : better_copy(joiner, a, b);
        if (!next)
            return false;
        const struct packet_range *last = out->count ? &out->items[out->count - 1] : NULL;
        bool changes_list = order * last_order < 0;
        if (last && is_placeholder(joiner, last, next))
            out->count--;
        else if (last && changes_list && !can_follow(joiner, last, next))
            return false;
        if (!packet_range_list_add(out, next, joiner->err))
            return false;
        a += order <= 0;
        b += order >= 0;
    }
    return true;
}

/* False leaves the chain as it was. */
static bool extend_chain(struct stream_joiner *joiner, struct chain *chain,
                         const struct packet_range_list *packets)
{
    struct packet_range_list *own = &chain->packets, merged = { 0 };
    size_t kept = own->count - 1;
    while (kept && compare_packets(&own->items[kept], packets->items) >= 0)
        kept--;
    bool fits = stream_classes_agree(own->items[kept].cls, packets->items->cls) &&
                merge_packets(joiner, own->items + kept, own->items + own->count, packets, &merged);
    if (fits) {
        own->count = kept;
        chain->file_count++;
        for (size_t i = 0; i < merged.count && packet_range_list_add(own, &merged.items[i], joiner->err); i++)
            continue;
    }
    packet_range_list_free(&merged);
    return fits;
}

static bool list_packets(struct stream_joiner *joiner, const struct packet_range *whole,
                         struct packet_range_list *list)
{
    const struct packet_range_request request = { .range_bytes = 0, .most_packets = SIZE_MAX };
    bool is_regular = packet_ranges_find(joiner->reading, whole->file, &request, list, joiner->err) &&
                      list->count && packet_ranges_are_ordered(list->items, list->count);
    for (size_t i = 0; is_regular && i < list->count; i++)
        is_regular = packet_ranges_share_stream(&list->items[i], whole);
    return is_regular;
}

static void close_chain(struct chain *chain)
{
    if (chain->file_count < 2) {
        packet_range_list_free(&chain->packets);
        return;
    }
    free(chain->first->ranges);
    chain->first->ranges = chain->packets.items;
    chain->first->range_count = chain->packets.count;
    layout_set_scanned(chain->first);
}

/* Each file goes to the first chain that it agrees with, or begins another. */
static void join_packets(struct stream_joiner *joiner, struct layout *members, size_t count)
{
    struct chain chains[MOST_CHAINS] = { 0 };
    size_t begun = 0;
    for (struct layout *member = members; member < members + count && !failed(joiner->err); member++) {
        struct packet_range_list packets = { 0 };
        if (!list_packets(joiner, member->ranges, &packets)) {
            packet_range_list_free(&packets);
            continue;
        }
        bool is_joined = false;
        for (size_t i = 0; i < MIN(begun, MOST_CHAINS) && !is_joined && !failed(joiner->err); i++)
            is_joined = extend_chain(joiner, &chains[i], &packets);
        if (is_joined) {
            packet_range_list_free(&packets);
            free(member->ranges);
            member->ranges = NULL;
        } else {
            struct chain *chain = &chains[begun++ % MOST_CHAINS];
            close_chain(chain);
            *chain = (struct chain){ packets, member, 1 };
        }
    }
    for (size_t i = 0; i < MOST_CHAINS; i++)
        close_chain(&chains[i]);
}

/* The first file of a stream takes all its packet ranges, and the others are left with none. */
static void join(struct layout *members, size_t count, struct read_context *reading, runnel_error *err)
{
    struct stream_joiner joiner = { .reading = reading, .err = err };
    struct frame frame;
    const bool is_sealed = layout_folder(members)->model->seal != NULL;
    qsort(members, count, sizeof *members, compare_starts);
    if (!packet_probe(reading, members->ranges->file, members->ranges->first_packet, &frame, err))
        return;
    joiner.facts = frame.facts;
    /* No packet of a sealed trace is dropped as a repeat, which would leave it unverified. */
    if (!join_whole_files(&joiner, members, count) && !is_sealed)
        join_packets(&joiner, members, count);
    window_close(&joiner.windows[0]);
    window_close(&joiner.windows[1]);
}

bool layouts_join(struct layouts *layouts, struct read_context *reading, runnel_error *err)
{
    struct layout *items = layouts->items;
    if (layouts->count < 2)
        return true;
    qsort(items, layouts->count, sizeof *items, compare_identities);
    for (size_t first = 0, end = 0; first < layouts->count && can_join(&items[first]); first = end) {
        while (end < layouts->count && !compare_identities(&items[first], &items[end]))
            end++;
        if (end - first > 1 && !failed(err))
            join(items + first, end - first, reading, err);
    }
    size_t kept = 0;
    for (size_t i = 0; i < layouts->count; i++)
        if (items[i].ranges)
            items[kept++] = items[i];
    layouts->count = kept;
    return !failed(err);
}
