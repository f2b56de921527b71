/* The window of all streams' losses is what a look at each of them gives. */
#include "support/test.h"
#include "system/stream_state.h"

enum { STREAMS = 70, CHANGES = 40 };

static void check_window(struct loss_window got, const struct stream_state *streams, size_t count)
{
    struct loss_window want = NO_LOSSES;
    for (size_t i = 0; i < count; i++) {
        want.lost_until = MAX(want.lost_until, streams[i].losses.lost_until);
        want.doubt_from = MIN(want.doubt_from, streams[i].losses.doubt_from);
    }
    CHECK_U64("the last loss", got.lost_until, want.lost_until);
    CHECK_U64("the first doubt", got.doubt_from, want.doubt_from);
}

static struct stream_state *change_one(struct stream_state *streams, size_t count, uint64_t *seed)
{
    struct stream_state *stream = &streams[random_below(seed, count)];
    const int64_t time = (int64_t)random_below(seed, 1000);
    stream->losses = time % 3 ? (struct loss_window){ time, time + 1 } : NO_LOSSES;
    return stream;
}

static void test_random_changes(void **state)
{
    static struct stream_state streams[STREAMS];
    uint64_t seed = 1;
    (void)state;
    for (size_t count = 1; count <= STREAMS; count++) {
        stream_state_init(&streams[count - 1], count);
        stream_state_join_tree(&streams[count - 1], streams, count);
        for (size_t i = 0; i < CHANGES; i++)
            check_window(stream_state_update_tree(change_one(streams, count, &seed)), streams, count);
        for (size_t i = 0; i < CHANGES; i++)
            change_one(streams, count, &seed);
        check_window(stream_state_update_subtree(streams), streams, count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_random_changes) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
