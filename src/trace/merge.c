#include "trace/merge.h"

#include "trace/key_list_private.h"

#include <stdlib.h>

#define KEY_ENDED UINT64_MAX

enum { UNROLLED_LEVELS = 5 };

bool merge_init(struct merge *merge, size_t lane_count, runnel_error *err)
{
    *merge = (struct merge){ .lane_count = lane_count, .drained = MERGE_NONE, .leaf_count = 1 };
    for (; merge->leaf_count < lane_count; merge->leaf_count *= 2)
        merge->lane_bits++;
    merge->heads = calloc(merge->leaf_count, sizeof *merge->heads);
    merge->has_list = lane_count > 2 && lane_count <= KEY_LIST_ROOM && key_list_is_supported();
    merge->tree = calloc(merge->has_list ? 1 + KEY_LIST_ROOM : merge->leaf_count, sizeof *merge->tree);
    merge->second_keys = calloc(merge->leaf_count, sizeof *merge->second_keys);
    return (merge->heads && merge->tree && merge->second_keys) || fail_memory(err);
}

void merge_free(struct merge *merge)
{
    free(merge->heads);
    free(merge->tree);
    free(merge->second_keys);
    *merge = (struct merge){ 0 };
}

static bool has_ended(const struct merge_head *head)
{
    return head->next == head->end;
}

static bool fits(const struct merge *merge, const struct merge_head *head)
{
    if (has_ended(head))
        return true;
    int64_t first = head->next->time, last = head->end[-1].time;
    return first >= merge->base && first != TIME_WIDE && last != TIME_WIDE &&
           (uint64_t)last - (uint64_t)merge->base < UINT64_MAX >> merge->lane_bits;
}

static uint64_t key_of(struct merge *merge, size_t lane)
{
    const struct merge_head *head = &merge->heads[lane];
    if (has_ended(head))
        return KEY_ENDED;
    const runnel_event *second = head->next + (head->next + 1 != head->end);
    merge->second_keys[lane] = ((uint64_t)second->time - (uint64_t)merge->base) << merge->lane_bits | lane;
    return merge->is_wide ? lane
                          : ((uint64_t)head->next->time - (uint64_t)merge->base) << merge->lane_bits | lane;
}

static bool beats(const struct merge *merge, uint64_t a, uint64_t b)
{
    if (!merge->is_wide || a == KEY_ENDED || b == KEY_ENDED)
        return a < b;
    struct wide of_a = event_wide_time(merge->heads[a].next), of_b = event_wide_time(merge->heads[b].next);
    return wide_less(of_a, of_b) || (!wide_less(of_b, of_a) && a < b);
}

static uint64_t play(struct merge *merge, size_t node)
{
    if (node >= merge->leaf_count)
        return key_of(merge, node - merge->leaf_count);
    uint64_t left = play(merge, 2 * node), right = play(merge, 2 * node + 1);
    bool left_wins = beats(merge, left, right);
    merge->tree[node] = left_wins ? right : left;
    return left_wins ? left : right;
}

static bool uses_list(const struct merge *merge)
{
    return merge->has_list && !merge->is_wide;
}

static void sort_keys(struct merge *merge)
{
    uint64_t *keys = merge->tree;
    for (size_t i = 0; i <= KEY_LIST_ROOM; i++) {
        const uint64_t key = i < merge->lane_count ? key_of(merge, i) : KEY_ENDED;
        size_t place = i;
        for (; place && keys[place - 1] > key; place--)
            keys[place] = keys[place - 1];
        keys[place] = key;
    }
}

void merge_rebuild(struct merge *merge)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < merge->lane_count; i++)
        if (!has_ended(&merge->heads[i]))
            least = MIN(least, merge->heads[i].next->time);
    /* Room below, so that a clock that often steps back does not cost a rebuild each time. */
    uint64_t margin = MIN(UINT64_MAX >> merge->lane_bits >> 2, (uint64_t)least - (uint64_t)INT64_MIN);
    merge->base = (int64_t)((uint64_t)least - margin);
    merge->is_wide = false;
    for (size_t i = 0; i < merge->lane_count; i++)
        merge->is_wide |= !fits(merge, &merge->heads[i]);
    if (uses_list(merge))
        sort_keys(merge);
    else
        merge->tree[0] = play(merge, 1);
    merge->drained = MERGE_NONE;
}

static void replay(struct merge *merge, size_t lane)
{
    uint64_t key = key_of(merge, lane);
    if (uses_list(merge)) {
        merge->tree[0] = key_list_exchange_stored(merge->tree + 1, key);
        return;
    }
    for (size_t node = (merge->leaf_count + lane) / 2; node; node /= 2) {
        uint64_t other = merge->tree[node];
        if (beats(merge, other, key)) {
            merge->tree[node] = key;
            key = other;
        }
    }
    merge->tree[0] = key;
}

void merge_resume(struct merge *merge)
{
    if (merge->is_wide || fits(merge, &merge->heads[merge->drained]))
        replay(merge, merge->drained);
    else
        merge_rebuild(merge);
    merge->drained = MERGE_NONE;
}

static size_t take_wide(struct merge *merge, const runnel_event **run, size_t room)
{
    size_t count = 0;
    while (count < room) {
        size_t lane = (size_t)merge->tree[0];
        run[count++] = merge->heads[lane].next++;
        if (has_ended(&merge->heads[lane])) {
            merge->drained = lane;
            break;
        }
        replay(merge, lane);
    }
    return count;
}

/* Which lane wins is unpredictable, so matches are played with no branch. Returns the winner. */
static ALWAYS_INLINE uint64_t play_match(uint64_t *loser, uint64_t key)
{
    const uint64_t other = *loser, winner = MIN(other, key);
    *loser = other ^ key ^ winner;
    return winner;
}

/* A copy of what a run needs, which the loops can keep in registers. */
struct taking {
    struct merge_head *restrict heads;
    uint64_t *restrict second_keys;
    uint64_t base;
    unsigned lane_bits;
};

/* Takes the head of a lane. Unless that was the last of its batch, sets `*key` to that of the next. */
static ALWAYS_INLINE bool take_head(const struct taking *taking, size_t lane, const runnel_event **taken,
                                    uint64_t *key)
{
    const runnel_event *event = taking->heads[lane].next, *const end = taking->heads[lane].end;
    *taken = event++;
    taking->heads[lane].next = event;
    if (UNLIKELY(event == end))
        return false;
    *key = taking->second_keys[lane];
    event += event + 1 != end;
    taking->second_keys[lane] = ((uint64_t)event->time - taking->base) << taking->lane_bits | lane;
    return true;
}

/* `lane_bits` is the merge's. Where it is a constant, the matches need no loop. */
static ALWAYS_INLINE size_t take_by_keys(struct merge *merge, const runnel_event **restrict run, size_t room,
                                         unsigned lane_bits)
{
    const struct taking taking = { merge->heads, merge->second_keys, (uint64_t)merge->base, lane_bits };
    const size_t leaf_count = (size_t)1 << lane_bits;
    uint64_t *restrict tree = merge->tree, key = tree[0];
    size_t count = 0;
    while (count < room) {
        size_t lane = (size_t)key & (leaf_count - 1);
        if (!take_head(&taking, lane, &run[count++], &key)) {
            merge->drained = lane;
            break;
        }
#pragma GCC unroll 8
        for (unsigned level = 1; level <= UNROLLED_LEVELS; level++)
            key = level <= lane_bits ? play_match(tree + (leaf_count >> level) + (lane >> level), key) : key;
        for (size_t node = (leaf_count + lane) >> UNROLLED_LEVELS >> 1; lane_bits > UNROLLED_LEVELS && node;
             node /= 2)
            key = play_match(tree + node, key);
    }
    tree[0] = key;
    return count;
}

/* `vectors` is a constant, and they hold the keys of all lanes but one. */
static FOR_KEY_LIST ALWAYS_INLINE size_t take_by_vectors(struct merge *merge,
                                                         const runnel_event **restrict run, size_t room,
                                                         unsigned vectors)
{
    const struct taking taking = { merge->heads, merge->second_keys, (uint64_t)merge->base,
                                   merge->lane_bits };
    const size_t lane_mask = merge->leaf_count - 1;
    struct key_list list;
    uint64_t key = merge->tree[0];
    size_t count = 0;
    key_list_load(&list, merge->tree + 1, vectors);
    while (count < room) {
        size_t lane = (size_t)key & lane_mask;
        if (!take_head(&taking, lane, &run[count++], &key)) {
            merge->drained = lane;
            break;
        }
        key = key_list_exchange(&list, key, vectors);
    }
    merge->tree[0] = key;
    key_list_store(&list, merge->tree + 1, vectors);
    return count;
}

static FOR_KEY_LIST size_t take_listed(struct merge *merge, const runnel_event **run, size_t room)
{
    if (merge->lane_count <= 1 + KEYS_IN_VECTOR)
        return take_by_vectors(merge, run, room, 1);
    return merge->lane_count <= 1 + 2 * KEYS_IN_VECTOR ? take_by_vectors(merge, run, room, 2)
                                                       : take_by_vectors(merge, run, room, KEY_LIST_VECTORS);
}

static size_t take_packed(struct merge *merge, const runnel_event **run, size_t room)
{
    switch (merge->lane_bits) {
    case 2:
        return take_by_keys(merge, run, room, 2);
    case 3:
        return take_by_keys(merge, run, room, 3);
    case 4:
        return take_by_keys(merge, run, room, 4);
    case 5:
        return take_by_keys(merge, run, room, 5);
    default:
        return take_by_keys(merge, run, room, merge->lane_bits);
    }
}

/* Takes `count` events from two lanes that each have more than that. The times after the heads are loaded
 * before it is known which is needed, so no comparison waits for a load. */
static void take_plenty(struct merge_head heads[2], const runnel_event **run, size_t count)
{
    const runnel_event *first = heads[0].next, *second = heads[1].next;
    int64_t of_first = first->time, of_second = second->time;
    for (size_t i = 0; i < count; i++) {
        const int64_t takes_second = -(int64_t)(of_second < of_first);
        const size_t step = sizeof *first & (size_t)takes_second;
        run[i] = takes_second ? second : first;
        of_first = (first[1].time & ~takes_second) | (of_first & takes_second);
        of_second = (second[1].time & takes_second) | (of_second & ~takes_second);
        second = (const void *)((const char *)second + step);
        first = (const void *)((const char *)(first + 1) - step);
    }
    heads[0].next = first;
    heads[1].next = second;
}

/* How many events can be taken from two lanes without ending either. */
static size_t plenty_in(const struct merge_head heads[2])
{
    return (size_t)MIN(heads[0].end - heads[0].next, heads[1].end - heads[1].next) - 1;
}

static size_t take_until_drained(struct merge_head heads[2], const runnel_event **run, size_t room)
{
    enum { LEAST_PLENTY = 8 };
    size_t count = 0;
    for (size_t plenty; (plenty = MIN(room - count, plenty_in(heads))) >= LEAST_PLENTY; count += plenty)
        take_plenty(heads, run + count, plenty);
    const runnel_event *first = heads[0].next, *second = heads[1].next;
    const runnel_event *const first_end = heads[0].end, *const second_end = heads[1].end;
    while (count < room && first != first_end && second != second_end) {
        const size_t step = sizeof *first & (0 - (size_t)(second->time < first->time));
        run[count++] = second->time < first->time ? second : first;
        second = (const void *)((const char *)second + step);
        first = (const void *)((const char *)(first + 1) - step);
    }
    heads[0].next = first;
    heads[1].next = second;
    return count;
}

static size_t lane_of(const struct merge *merge, uint64_t key)
{
    return (size_t)key & (merge->leaf_count - 1);
}

/* The two lanes that have not ended need no keys meanwhile. Theirs are the first two of the tree. */
static size_t take_from_two(struct merge *merge, const runnel_event **run, size_t room)
{
    const size_t a = lane_of(merge, merge->tree[0]), b = lane_of(merge, merge->tree[1]);
    const size_t lower = MIN(a, b), higher = MAX(a, b);
    struct merge_head heads[2] = { merge->heads[lower], merge->heads[higher] };
    const size_t count = take_until_drained(heads, run, room);
    merge->heads[lower] = heads[0];
    merge->heads[higher] = heads[1];
    merge->drained = has_ended(&heads[0]) ? lower : has_ended(&heads[1]) ? higher : MERGE_NONE;
    const uint64_t keys[2] = { key_of(merge, lower), key_of(merge, higher) };
    merge->tree[0] = MIN(keys[0], keys[1]);
    merge->tree[1] = merge->drained == MERGE_NONE ? MAX(keys[0], keys[1]) : merge->tree[0];
    return count;
}

/* For the only lane that has not ended. */
static size_t take_alone(struct merge *merge, const runnel_event **run, size_t room)
{
    const size_t lane = lane_of(merge, merge->tree[0]);
    struct merge_head *head = &merge->heads[lane];
    const runnel_event *events = head->next;
    size_t count = MIN(room, (size_t)(head->end - events));
    for (size_t i = 0; i < count; i++)
        run[i] = events + i;
    head->next += count;
    if (has_ended(head))
        merge->drained = lane;
    else
        merge->tree[0] = key_of(merge, lane);
    return count;
}

size_t merge_take(struct merge *merge, const runnel_event **run, size_t room)
{
    if (merge->tree[0] == KEY_ENDED)
        return 0;
    if (merge->leaf_count == 1)
        return take_alone(merge, run, room);
    if (merge->is_wide)
        return take_wide(merge, run, room);
    /* A tree of two leaves is a sorted list too. Traces often have streams that are empty. */
    if (!merge->has_list && merge->leaf_count > 2)
        return take_packed(merge, run, room);
    if (merge->tree[1] == KEY_ENDED)
        return take_alone(merge, run, room);
    const bool has_two = !merge->has_list || merge->tree[2] == KEY_ENDED;
    return has_two ? take_from_two(merge, run, room) : take_listed(merge, run, room);
}
