#include "input/reorder.h"

#include <stdlib.h>

struct ranked {
    uint64_t rank;
    size_t place; /* Among the packet ranges as they were given. */
    struct packet_range range;
};

struct sorter {
    const struct packet_range *ranges;
    struct ranked *ranked;
    size_t count;
    uint64_t sequence_mask, time_mask;
    uint64_t packet_count;
    uint64_t longest_step; /* In time, between packets that are known to follow each other. */
};

bool packet_ranges_are_ordered(const struct packet_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ranges[i].has_times || (i && ranges[i].begin < ranges[i - 1].last_begin))
            return false;
    return true;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(a->rank, b->rank);
}

static size_t earliest(const struct packet_range *ranges, size_t count)
{
    size_t first = 0;
    for (size_t i = 1; i < count; i++)
        if (ranges[i].begin < ranges[first].begin)
            first = i;
    return first;
}

static uint64_t missing_between(const struct sorter *sorter, const struct packet_range *before,
                                const struct packet_range *range)
{
    return (range->first_sequence - before->last_sequence - 1) & sorter->sequence_mask;
}

static uint64_t time_between(const struct sorter *sorter, const struct packet_range *before,
                             const struct packet_range *range)
{
    return (range->begin - before->last_begin) & sorter->time_mask;
}

static void rotate(struct sorter *sorter, size_t first)
{
    for (size_t i = 0; i < sorter->count; i++) {
        size_t place = (first + i) % sorter->count;
        sorter->ranked[i] = (struct ranked){ i, place, sorter->ranges[place] };
    }
}

/* False if a number comes twice. It then belongs to another run of the tracer, or the numbers went all the
 * way round. */
static bool sort_by_sequence(struct sorter *sorter, uint64_t first_sequence)
{
    struct ranked *ranked = sorter->ranked;
    const uint64_t mask = sorter->sequence_mask;
    for (size_t i = 0; i < sorter->count; i++)
        ranked[i] = (struct ranked){ (sorter->ranges[i].first_sequence - first_sequence) & mask, i,
                                     sorter->ranges[i] };
    qsort(ranked, sorter->count, sizeof *ranked, compare_ranks);
    for (size_t i = 1; i < sorter->count; i++)
        if (ranked[i].rank - ranked[i - 1].rank < ranked[i - 1].range.packet_count)
            return false;
    return true;
}

static bool times_rise(const struct sorter *sorter, bool may_overlap)
{
    for (size_t i = 1; i < sorter->count; i++) {
        const struct packet_range *before = &sorter->ranked[i - 1].range, *range = &sorter->ranked[i].range;
        if (range->begin < (may_overlap ? before->last_begin : before->finish))
            return false;
    }
    return true;
}

static bool numbers_rise(const struct sorter *sorter)
{
    for (size_t i = 1; i < sorter->count; i++)
        if (missing_between(sorter, &sorter->ranked[i - 1].range, &sorter->ranked[i].range) >
            sorter->sequence_mask / 2)
            return false;
    return true;
}

/* Whether the file's first packet is the one after its last, as in a ring. */
static bool closes_ring(const struct sorter *sorter)
{
    return !missing_between(sorter, &sorter->ranges[sorter->count - 1], sorter->ranges);
}

/* With full times, an order is right if it removes every backward step. */
static bool order_by_times(struct sorter *sorter)
{
    size_t first = earliest(sorter->ranges, sorter->count);
    if (sorter->sequence_mask && sort_by_sequence(sorter, sorter->ranges[first].first_sequence) &&
        numbers_rise(sorter) && times_rise(sorter, true))
        return true;
    rotate(sorter, first);
    return closes_ring(sorter) && times_rise(sorter, sorter->sequence_mask != 0);
}

/* Whether the time that seems to have passed is no more than this many packets usually take. */
static bool is_usual_step(const struct sorter *sorter, const struct packet_range *before,
                          const struct packet_range *range)
{
    uint64_t packets = missing_between(sorter, before, range) + 1;
    return time_between(sorter, before, range) / 2 <= multiply_saturating(sorter->longest_step, packets);
}

/* Sequence numbers wrap, so the oldest is taken to be the one after the widest gap. */
static uint64_t oldest_sequence(const struct sorter *sorter)
{
    const struct packet_range *oldest = &sorter->ranked[0].range;
    uint64_t widest = missing_between(sorter, &sorter->ranked[sorter->count - 1].range, oldest);
    for (size_t i = 1; i < sorter->count; i++) {
        uint64_t gap = missing_between(sorter, &sorter->ranked[i - 1].range, &sorter->ranked[i].range);
        oldest = gap > widest ? &sorter->ranked[i].range : oldest;
        widest = MAX(widest, gap);
    }
    return oldest->first_sequence;
}

/* Sorts by sequence number, if the packets that then become neighbours also fit in time. Low numbers may
 * instead mean that the tracer restarted. */
static bool order_by_numbers(struct sorter *sorter)
{
    if (sorter->packet_count > sorter->sequence_mask / 2 || !sort_by_sequence(sorter, 0) ||
        !sort_by_sequence(sorter, oldest_sequence(sorter)))
        return false;
    bool has_moved = false;
    for (size_t i = 1; i < sorter->count; i++) {
        const struct packet_range *before = &sorter->ranked[i - 1].range, *range = &sorter->ranked[i].range;
        if (sorter->ranked[i].place == sorter->ranked[i - 1].place + 1)
            continue;
        uint64_t missing = missing_between(sorter, before, range);
        if (missing &&
            (!sorter->time_mask || missing > sorter->packet_count || !is_usual_step(sorter, before, range)))
            return false;
        has_moved = true;
    }
    return has_moved;
}

/* For a ring with more packets than its sequence numbers can tell apart. It wrapped where the numbers jump
 * furthest or, if they never jump, at the one place where time seems to step back. */
static bool order_by_seam(struct sorter *sorter)
{
    const struct packet_range *ranges = sorter->ranges;
    size_t jump = 0, step_back = 0, steps_back = 0;
    uint64_t furthest = 0;
    for (size_t i = 1; i < sorter->count; i++) {
        uint64_t missing = missing_between(sorter, &ranges[i - 1], &ranges[i]);
        jump = missing > furthest ? i : jump;
        furthest = MAX(furthest, missing);
        if (counter_falls(ranges[i - 1].last_begin, ranges[i].begin, sorter->time_mask)) {
            step_back = i;
            steps_back++;
        }
    }
    size_t seam = jump ? jump : steps_back == 1 ? step_back : 0;
    /* With numbers of 8 bits, one file in 256 looks like a wrapped ring by chance. */
    bool numbers_suffice = jump && sorter->sequence_mask > UINT8_MAX;
    rotate(sorter, seam);
    return seam && closes_ring(sorter) &&
           (numbers_suffice || is_usual_step(sorter, &ranges[sorter->count - 1], ranges));
}

static void measure(struct sorter *sorter)
{
    for (const struct packet_range *range = sorter->ranges; range < sorter->ranges + sorter->count; range++) {
        sorter->packet_count += range->packet_count;
        sorter->longest_step = MAX(sorter->longest_step, range->longest_step);
        if (range > sorter->ranges && !missing_between(sorter, range - 1, range) &&
            !counter_falls(range[-1].last_begin, range->begin, sorter->time_mask))
            sorter->longest_step = MAX(sorter->longest_step, time_between(sorter, range - 1, range));
    }
}

bool packet_ranges_reorder(struct packet_range *ranges, size_t count, const struct packet_facts *facts,
                           runnel_error *err)
{
    const bool has_times = ranges->has_times;
    for (size_t i = 0; i < count; i++)
        if (ranges[i].has_times != has_times || ranges[i].steps_back)
            return false;
    if (count < 2 || (has_times ? packet_ranges_are_ordered(ranges, count) : !facts->sequence_mask))
        return false;
    struct sorter sorter = { .ranges = ranges,
                             .ranked = calloc(count, sizeof *sorter.ranked),
                             .count = count,
                             .sequence_mask = facts->sequence_mask,
                             .time_mask = facts->begin_mask };
    if (!sorter.ranked)
        return fail_memory(err);
    measure(&sorter);
    bool is_better =
        has_times ? order_by_times(&sorter) : order_by_numbers(&sorter) || order_by_seam(&sorter);
    for (size_t i = 0; is_better && i < count; i++)
        ranges[i] = sorter.ranked[i].range;
    free(sorter.ranked);
    return is_better;
}
