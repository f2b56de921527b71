#include "source/reorder.h"

#include <stdlib.h>

struct ranked {
    uint64_t rank;
    struct span span;
};

bool spans_are_ordered(const struct span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!spans[i].has_times || (i && spans[i].begin < spans[i - 1].last_begin))
            return false;
    return true;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(a->rank, b->rank);
}

static size_t earliest(const struct span *spans, size_t count)
{
    size_t first = 0;
    for (size_t i = 1; i < count; i++)
        if (spans[i].begin < spans[first].begin)
            first = i;
    return first;
}

/* A sequence number that comes twice belongs to another run of the tracer, and then the file's order holds.
 */
static bool is_consistent(const struct ranked *ranked, size_t count, uint64_t sequence_mask)
{
    for (size_t i = 1; i < count; i++) {
        const struct span *before = &ranked[i - 1].span, *span = &ranked[i].span;
        uint64_t length = (before->last_sequence - before->first_sequence) & sequence_mask;
        uint64_t step = ranked[i].rank - ranked[i - 1].rank;
        if (step <= length || (sequence_mask && step - length > sequence_mask / 2 + 1) ||
            span->begin < (sequence_mask ? before->last_begin : before->finish))
            return false;
    }
    return true;
}

bool spans_reorder(struct span *spans, size_t count, uint64_t sequence_mask, runnel_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!spans[i].has_times || spans[i].steps_back)
            return false;
    if (count < 2 || spans_are_ordered(spans, count))
        return false;
    struct ranked *ranked = calloc(count, sizeof *ranked);
    if (!ranked)
        return fail_memory(err);
    size_t first = earliest(spans, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t by_sequence = (spans[i].first_sequence - spans[first].first_sequence) & sequence_mask;
        ranked[i] = (struct ranked){ sequence_mask ? by_sequence : (i + count - first) % count, spans[i] };
    }
    qsort(ranked, count, sizeof *ranked, compare_ranks);
    bool is_better = is_consistent(ranked, count, sequence_mask);
    for (size_t i = 0; is_better && i < count; i++)
        spans[i] = ranked[i].span;
    free(ranked);
    return is_better;
}
