/* A writer and a drain on one lane: every event comes out once, whole and in order, or is counted. */
#include "support/test.h"

#include "rt/drain.h"
#include "rt/writer.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { RING_BYTES = 4096, PACKET_BYTES = 512, LONGEST_EVENT = 500 };

/* An event is its number, and then filler. Its size and its time follow from the number. */
struct bench {
    struct view view;
    struct drain drain;
    struct writer writer;
    uint64_t tried, next_wanted, events, packets, discarded, time;
    unsigned refusals; /* How many packets the output is still to refuse. */
    bool is_wrong, is_done;
};

static uint32_t size_of(uint64_t number)
{
    uint64_t seed = number + 1;
    return 8 + (uint32_t)random_below(&seed, number % 50 ? 40 : LONGEST_EVENT);
}

static bool check_packet(void *context, const struct packet_head *head, const void *events, size_t size)
{
    struct bench *b = context;
    if (b->refusals && b->refusals--)
        return false;
    size_t bytes;
    uint64_t first = b->events, number = 0;
    for (const uint8_t *at = events, *end = at + size; at < end && !b->is_wrong; at += size_of(number)) {
        memcpy(&number, at, sizeof number);
        b->is_wrong |= number < b->next_wanted || size_of(number) > (size_t)(end - at) ||
                       number < le64_get(&head->begin_time) || number > le64_get(&head->end_time);
        for (uint32_t i = 8; i < size_of(number) && !b->is_wrong; i++)
            b->is_wrong = at[i] != (uint8_t)number;
        b->next_wanted = number + 1;
        b->events++;
    }
    b->is_wrong |=
        !packet_head_is_sound(head, &bytes) || bytes != sizeof *head + size || bytes > PACKET_BYTES ||
        le64_get(&head->sequence) != b->packets || le64_get(&head->events_before) != first ||
        le32_get(&head->event_count) != b->events - first || le64_get(&head->begin_time) < b->time ||
        le64_get(&head->discarded) < b->discarded || (!b->packets && le64_get(&head->discarded));
    b->packets++;
    b->time = le64_get(&head->end_time);
    b->discarded = le64_get(&head->discarded);
    return true;
}

/* The lane starts at `position`, so that positions may wrap during the test. */
static struct bench *new_bench(bool overwrites, uint32_t position)
{
    const struct geometry geometry = { RING_BYTES, PACKET_BYTES, 1 };
    size_t size = (size_t)lane_offset(&geometry, 1);
    struct bench *b = calloc(1, sizeof *b);
    uint8_t *file = calloc(1, size);
    if (!b || !file)
        TEST_FAIL("out of memory");
    b->view = (struct view){ .path = "lane", .geometry = geometry, .file = file, .file_bytes = size };
    le32_set(&((struct ring_header *)file)->lane_count, 1);
    b->drain = (struct drain){ .view = &b->view, .handler = check_packet, .context = b };
    b->writer =
        (struct writer){ .lane = view_lane(&b->view, 0), .geometry = geometry, .overwrites = overwrites };
    runnel_error err = { 0 };
    drain_collect(&b->drain, REACH_ALL, &err);
    CHECK_OK("an empty lane", &err);
    le32_set(&b->writer.lane->head, position);
    le32_set(&b->writer.lane->oldest, position);
    le32_set(&b->writer.lane->collected, position);
    b->drain.lanes[0].position = position;
    return b;
}

static enum room_result try_event(struct bench *b, bool may_discard)
{
    runnel_rt_room *room = &b->writer.room;
    uint64_t number = b->tried;
    uint32_t size = size_of(number);
    writer_set_time(&b->writer, number);
    enum room_result result =
        room->at + 8 * size <= room->limit ? ROOM_MADE : writer_advance(&b->writer, 8 * size);
    if (result == ROOM_LATER && !may_discard)
        return result;
    b->tried++;
    if (result != ROOM_MADE) {
        writer_discard(&b->writer);
        return result;
    }
    memset(room->buffer + room->at / 8, (uint8_t)number, size);
    memcpy(room->buffer + room->at / 8, &number, sizeof number);
    writer_commit(&b->writer, room->at + 8 * size - (uint32_t)(number % 8));
    return result;
}

static void finish(struct bench *b, const char *why, const runnel_error *err)
{
    CHECK_OK(why, err);
    CHECK(why, !b->is_wrong);
    CHECK_U64(why, b->events + b->discarded, b->tried);
    CHECK("the packets reach the last event, even if it was lost", b->time + 1 >= b->tried);
    drain_free(&b->drain);
    free(b->view.file);
    free(b);
}

static void test_random_turns_account_for_every_event(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 60; round++) {
        uint64_t seed = round;
        runnel_error err = { 0 };
        struct bench *b = new_bench(false, round % 2 ? 0 : 0U - 3 * RING_BYTES);
        for (int turn = 0; turn < 200; turn++) {
            for (uint64_t i = random_below(&seed, round * 5); i; i--)
                try_event(b, true);
            if (!random_below(&seed, 10))
                b->writer.room = (runnel_rt_room){ 0 }; /* Another thread takes the lane. */
            b->refusals = !random_below(&seed, 20);
            drain_collect(&b->drain, random_below(&seed, 2) ? REACH_ALL : REACH_ENDED_SEGMENTS, &err);
        }
        b->refusals = 0;
        drain_collect(&b->drain, REACH_LAST, &err);
        finish(b, "discarding", &err);
    }
}

static void test_a_snapshot_holds_the_newest_events(void **state)
{
    (void)state;
    for (uint64_t count = 0; count < 1500; count += 7) {
        runnel_error err = { 0 };
        struct bench *b = new_bench(true, count % 2 ? 0 : 0U - RING_BYTES);
        uint64_t newest_end = 0;
        while (b->tried < count)
            newest_end = try_event(b, true) == ROOM_MADE ? b->tried : newest_end;
        drain_snapshot(&b->drain, &err);
        CHECK_U64("the last event is there", b->next_wanted, newest_end);
        CHECK("half of the ring holds events", b->events >= MIN(count * 9 / 10, RING_BYTES / 2 / 48));
        finish(b, "overwriting", &err);
    }
}

static void *write_without_loss(void *context)
{
    struct bench *b = context;
    while (b->tried < 100000)
        if (try_event(b, false) == ROOM_LATER)
            sched_yield();
    __atomic_store_n(&b->is_done, true, __ATOMIC_RELEASE);
    return NULL;
}

/* Both sides use one mapping here, which lets ThreadSanitizer see what they share. */
static void test_a_drain_keeps_up_with_a_running_writer(void **state)
{
    (void)state;
    runnel_error err = { 0 };
    struct bench *b = new_bench(false, 0U - 100 * RING_BYTES);
    pthread_t thread;
    CHECK("a thread starts", pthread_create(&thread, NULL, write_without_loss, b) == 0);
    for (unsigned turn = 0; !__atomic_load_n(&b->is_done, __ATOMIC_ACQUIRE); turn++)
        if (!drain_collect(&b->drain, turn % 2 ? REACH_ALL : REACH_ENDED_SEGMENTS, &err))
            sched_yield();
    pthread_join(thread, NULL);
    drain_collect(&b->drain, REACH_LAST, &err);
    CHECK("only events too large for a packet are lost", b->discarded < b->tried / 100);
    finish(b, "two threads", &err);
}

static void test_a_count_carries_past_32_bits(void **state)
{
    (void)state;
    le64 count;
    le64_set(&count, UINT32_MAX);
    le64_increment(&count);
    CHECK_U64("the carry", le64_get(&count), UINT64_C(1) << 32);
    CHECK("the low word comes first, least byte first", !memcmp(&count, "\0\0\0\0\1\0\0\0", 8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_turns_account_for_every_event),
        cmocka_unit_test(test_a_snapshot_holds_the_newest_events),
        cmocka_unit_test(test_a_drain_keeps_up_with_a_running_writer),
        cmocka_unit_test(test_a_count_carries_past_32_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
