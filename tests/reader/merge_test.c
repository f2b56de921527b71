/* The tree of losers and the sorted list, against picking the least head each time. */
#include "support/test.h"

#include "trace/merge.h"

enum { MOST_LANES = 40, LANE_EVENTS = 60 };

static runnel_event events[MOST_LANES][LANE_EVENTS];

/* A batch ends at random, and wherever time steps back. */
static void give_batch(struct merge *merge, size_t lane, const runnel_event *from, uint64_t *seed)
{
    const runnel_event *end = from, *last = events[lane] + LANE_EVENTS;
    const uint64_t mean_size = random_below(seed, 2) ? 8 : 1000;
    while (end < last && (end == from || (end->time >= end[-1].time && random_below(seed, mean_size))))
        end++;
    merge->heads[lane] = (struct merge_head){ from, end };
}

static const runnel_event *take_least(size_t *taken, size_t lanes)
{
    size_t least = lanes;
    for (size_t i = 0; i < lanes; i++)
        if (taken[i] < LANE_EVENTS &&
            (least == lanes || events[i][taken[i]].time < events[least][taken[least]].time))
            least = i;
    return least < lanes ? &events[least][taken[least]++] : NULL;
}

static void fill(size_t lanes, unsigned spread_bits, uint64_t *seed)
{
    for (size_t i = 0; i < lanes; i++) {
        int64_t time = (int64_t)(random_next(seed) >> (64 - spread_bits)) - 1000;
        bool has_clock = spread_bits < 62 || random_below(seed, 4);
        for (size_t j = 0; j < LANE_EVENTS; j++) {
            int64_t leap = (int64_t)(random_next(seed) >> (70 - MAX(spread_bits, 7)));
            time += random_below(seed, 20)  ? (int64_t)random_below(seed, 3)
                    : random_below(seed, 2) ? leap
                                            : -leap;
            events[i][j].time = has_clock ? time : TIME_NONE;
        }
    }
}

static void test_any_lanes_merge_by_time_then_by_lane(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 1200; round++) {
        uint64_t seed = round;
        size_t lanes = (size_t)(round % MOST_LANES), taken[MOST_LANES] = { 0 };
        runnel_error err = { 0 };
        struct merge merge;
        const runnel_event *run[16];
        fill(lanes, (const unsigned[]){ 4, 30, 56, 59, 62 }[random_below(&seed, 5)], &seed);
        CHECK("memory", merge_init(&merge, lanes, &err));
        merge.has_list &= round > 600;
        for (size_t i = 0; i < lanes; i++)
            give_batch(&merge, i, events[i], &seed);
        merge_rebuild(&merge);
        for (size_t count; (count = merge_take(&merge, run, COUNT_OF(run))) != 0;) {
            for (size_t i = 0; i < count; i++)
                CHECK("the least head", run[i] == take_least(taken, lanes));
            if (merge.drained != MERGE_NONE) {
                give_batch(&merge, merge.drained, merge.heads[merge.drained].end, &seed);
                merge_resume(&merge);
            }
        }
        CHECK("nothing is left", !take_least(taken, lanes));
        merge_free(&merge);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_any_lanes_merge_by_time_then_by_lane) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
