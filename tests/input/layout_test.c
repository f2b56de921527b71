/* Streams that are spread over files, share one, or are out of order; and seeking in them. */
#include "support/sample.h"

#include "base/bits.h"

enum { PACKET = 256 };

static struct harvest got;

static struct sample make_stream(uint32_t id, size_t packets, uint64_t seed)
{
    struct sample sample = { .id = id };
    for (size_t i = 0; i < packets; i++)
        sample_add_packet(&sample, PACKET, &seed);
    return sample;
}

static void add_packets(struct buffer *out, const struct sample *sample, size_t first, size_t end)
{
    buffer_add(out, sample->bytes.data + first * PACKET, (end - first) * PACKET);
}

static void write_packets(const char *path, const struct sample *sample, size_t first, size_t end)
{
    sample_write_file(path, sample->bytes.data + first * PACKET, (end - first) * PACKET);
}

static void write_and_free(const char *path, struct buffer *bytes)
{
    sample_write_file(path, bytes->data, bytes->size);
    buffer_free(bytes);
}

static const struct harvest *check_all_in_order(const char *why, const struct sample *sample)
{
    const struct harvest *all = harvest("t");
    CHECK_U64(why, all->count, sample_count(sample));
    for (size_t i = 0; i < all->count; i++) {
        CHECK_U64(why, all->serials[i], sample_event(sample, i).serial);
        CHECK_U64(why, all->times[i], sample_event(sample, i).time);
    }
    CHECK_U64(why, all->losses.errors + all->losses.lost_packets, 0);
    return all;
}

static void test_a_ring_is_read_in_order_wherever_it_wrapped(void **state)
{
    struct sample sample = make_stream(0, 40, 1);
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    for (size_t newest = 1; newest < 40; newest++) {
        struct buffer ring = { 0 };
        add_packets(&ring, &sample, 40 - newest, 40);
        add_packets(&ring, &sample, 0, 40 - newest);
        for (size_t i = 0; i < newest % 3 * 3 * PACKET / 2; i++)
            buffer_add_char(&ring, 0);
        write_and_free("t/ring", &ring);
        CHECK_U64("it says so", check_all_in_order("a ring", &sample)->notices[RUNNEL_NOTICE_TIME], 1);
    }
    sample_free(&sample);
}

static void test_a_packet_out_of_place_and_a_large_ring(void **state)
{
    struct sample sample = make_stream(0, 4400, 1), small = make_stream(0, 40, 1);
    struct buffer bytes = { 0 };
    const size_t runs[][2] = { { 0, 25 }, { 30, 31 }, { 25, 30 }, { 31, 40 } };
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        add_packets(&bytes, &small, runs[i][0], runs[i][1]);
    write_and_free("t/a", &bytes);
    check_all_in_order("one packet came early", &small);
    add_packets(&bytes, &sample, 3000, 4400);
    add_packets(&bytes, &sample, 0, 3000);
    buffer_printf(&bytes, "%*s", 3 * PACKET, "");
    memset(bytes.data + sample.bytes.size, 0, (size_t)3 * PACKET);
    write_and_free("t/a", &bytes);
    check_all_in_order("a ring too large to survey for nothing", &sample);
    sample_free(&sample);
    sample_free(&small);
}

static void test_a_restart_keeps_the_order_of_the_file(void **state)
{
    struct sample first = make_stream(0, 5, 1), second = make_stream(0, 8, 2);
    struct buffer both = { 0 };
    (void)state;
    add_packets(&both, &first, 0, 5);
    add_packets(&both, &second, 0, 8);
    scratch_write("t/metadata", sample_metadata);
    write_and_free("t/a", &both);
    buffer_add(&first.events, second.events.data, second.events.size);
    CHECK_U64("it says so", check_all_in_order("two runs", &first)->notices[RUNNEL_NOTICE_TIME], 1);
    sample_free(&first);
    sample_free(&second);
}

static void test_chunks_join_and_snapshots_do_not_repeat(void **state)
{
    struct sample sample = make_stream(0, 12, 1);
    (void)state;
    scratch_write("t/one/metadata", sample_metadata);
    scratch_write("t/two/metadata", sample_metadata);
    write_packets("t/one/a_1", &sample, 0, 3);
    write_packets("t/one/a_0", &sample, 3, 8);
    write_packets("t/two/a", &sample, 5, 12);
    check_all_in_order("overlapping files", &sample);
    write_packets("t/two/a", &sample, 10, 12);
    CHECK_U64("a gap between files", harvest("t")->losses.lost_packets, 2);
    sample_free(&sample);
}

static void test_streams_that_share_a_file_are_merged_in_time(void **state)
{
    struct sample streams[] = { make_stream(0, 30, 1), make_stream(1, 30, 2) };
    struct buffer wire = { 0 };
    (void)state;
    for (size_t i = 0; i < 30; i += 3)
        for (size_t j = 0; j < 2; j++)
            add_packets(&wire, &streams[j], i, i + 3);
    scratch_write("t/metadata", sample_metadata);
    write_and_free("t/wire", &wire);
    const struct harvest *all = harvest("t");
    CHECK_U64("all events", all->count, sample_count(&streams[0]) + sample_count(&streams[1]));
    CHECK_U64("no gap, no step back",
              all->notices[RUNNEL_NOTICE_LOST_PACKETS] + all->notices[RUNNEL_NOTICE_TIME], 0);
    for (size_t i = 1; i < all->count; i++)
        CHECK("in order", all->times[i - 1] <= all->times[i]);
    sample_free(&streams[0]);
    sample_free(&streams[1]);
}

static void write_index(const struct sample *sample, uint64_t skew)
{
    struct buffer index = { 0 };
    size_t count = sample->bytes.size / PACKET;
    buffer_add(&index, "\xC1\xF1\xDC\xC1\0\0\0\1\0\0\0\1\0\0\0\x48", 16);
    for (size_t i = 0; i < count; i++) {
        const char *head = sample->bytes.data + i * PACKET;
        uint64_t lie = i % (count / 8 + 1) && i + 1 < count ? skew : 0;
        const uint64_t entry[] = {
            i * PACKET,
            UINT64_C(8) * PACKET,
            0,
            load_le64(head + 16) - lie,
            load_le64(head + 24) - lie,
            0,
            0,
            0,
            i,
        };
        for (size_t j = 0; j < COUNT_OF(entry); j++)
            for (int shift = 56; shift >= 0; shift -= 8)
                buffer_add_char(&index, (char)(entry[j] >> shift));
    }
    scratch_write("t/index/a.idx", "");
    write_and_free("t/index/a.idx", &index);
}

static void check_range(const char *why, const struct sample *sample, int64_t begin, int64_t end, bool seeks)
{
    runnel_error err = { 0 };
    runnel_reader *reader = harvest_open(&got, "t", NULL);
    runnel_reader_select_time(reader, seeks ? INT64_MIN : begin, end, &err);
    if (seeks && runnel_reader_next(reader, &err))
        runnel_reader_seek(reader, begin, &err);
    CHECK_OK(why, &err);
    harvest_rest(&got, reader);
    size_t matched = 0;
    for (size_t i = 0; i < sample_count(sample); i++) {
        const struct sample_event event = sample_event(sample, i);
        if (event.time >= begin && event.time <= end)
            CHECK_U64(why, got.serials[matched++], event.serial);
    }
    CHECK_U64(why, got.count, matched);
    CHECK_U64(why, got.losses.discarded_events + got.losses.lost_packets, 0);
}

static void check_ranges(const char *why, const struct sample *sample, uint64_t seed, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        int64_t begin = sample_event(sample, (size_t)random_below(&seed, sample_count(sample))).time;
        check_range(why, sample, begin, begin + (int64_t)random_below(&seed, UINT64_C(1) << round),
                    round % 2 == 0);
    }
}

static void test_a_time_range_gives_what_a_filter_would(void **state)
{
    uint64_t seed = 5;
    struct sample sample = make_stream(0, 1200, 1);
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    write_packets("t/a", &sample, 0, 1200);
    check_ranges("by headers", &sample, 1, 25);
    write_index(&sample, 0);
    check_ranges("by an index", &sample, 2, 25);
    write_index(&sample, 3000);
    check_ranges("with an index that lies", &sample, 3, 25);
    write_index(&sample, 0);
    sample.time /= 2;
    for (int i = 0; i < 700; i++)
        sample_add_packet(&sample, PACKET, &seed);
    write_packets("t/a", &sample, 0, 1900);
    check_ranges("with a stale index, and a clock that steps back", &sample, 4, 25);
    sample_free(&sample);
}

struct part_counts {
    uint64_t parts, events;
};

static bool count_part(void *context, const runnel_part *part)
{
    struct part_counts *counts = context;
    runnel_error err = { 0 };
    runnel_reader *reader = runnel_reader_open_part(part, NULL, &err);
    counts->parts++;
    counts->events += runnel_reader_count(reader, &err);
    CHECK_OK("a part", &err);
    CHECK_U64("no loss", runnel_reader_losses(reader)->errors + runnel_reader_losses(reader)->lost_packets,
              0);
    runnel_reader_close(reader);
    return true;
}

static void test_parts_hold_every_event_whatever_the_index_says(void **state)
{
    struct sample sample = make_stream(0, 1200, 1);
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    write_packets("t/a", &sample, 0, 1200);
    for (uint64_t skew = 0; skew <= 3000; skew += 3000) {
        struct part_counts counts = { 0 };
        runnel_error err = { 0 };
        write_index(&sample, skew);
        runnel_reader *reader = runnel_reader_open("t", NULL, &err);
        runnel_reader_plan(reader, 1 << 15, count_part, &counts, &err);
        runnel_reader_close(reader);
        CHECK_OK("planning", &err);
        CHECK_U64("every event", counts.events, sample_count(&sample));
        CHECK("a true index gives parts of the size asked for", skew || counts.parts == 10);
    }
    sample_free(&sample);
}

static void test_a_range_in_a_large_file(void **state)
{
    enum { SIZE = 4096, PACKETS = 2300 };
    struct sample sample = { 0 };
    uint64_t seed = 1;
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    for (int steps_back = 0; steps_back < 2; steps_back++) {
        sample.time -= steps_back ? sample.time / 100 : 0;
        for (int i = 0; i < (steps_back ? 9 : PACKETS); i++)
            sample_add_packet(&sample, i == 1001 ? SIZE / 2 : SIZE, &seed);
        sample_write_file("t/a", sample.bytes.data, sample.bytes.size);
        check_ranges("a large file", &sample, 1, steps_back ? 2 : 25);
        check_range("the last event", &sample, (int64_t)sample.time, (int64_t)sample.time, false);
    }
    sample_free(&sample);
}

static void test_the_tracers_losses_are_counted(void **state)
{
    uint64_t seed = 1;
    struct sample sample = make_stream(0, 2, 1);
    (void)state;
    sample.discarded = UINT32_MAX - 1;
    sample_add_packet(&sample, PACKET, &seed);
    sample.sequence += 4;
    sample_add_packet(&sample, PACKET, &seed);
    int64_t begin = (int64_t)sample.time;
    sample.discarded += 7;
    sample_add_packet(&sample, PACKET, &seed);
    scratch_write("t/metadata", sample_metadata);
    write_packets("t/a", &sample, 0, 5);
    const struct harvest *all = harvest("t");
    CHECK_U64("they are no errors", all->losses.errors, 0);
    CHECK_U64("packets", all->losses.lost_packets, 4);
    CHECK_U64("a narrow counter wraps", all->losses.discarded_events, UINT64_C(6) + UINT32_MAX);
    CHECK_U64("from the end of the packet before", all->last_notice.begin, begin);
    CHECK_U64("to the end of this one", all->last_notice.end, sample.time);
    sample_free(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_a_ring_is_read_in_order_wherever_it_wrapped),
        SCRATCH_TEST(test_a_packet_out_of_place_and_a_large_ring),
        SCRATCH_TEST(test_a_restart_keeps_the_order_of_the_file),
        SCRATCH_TEST(test_chunks_join_and_snapshots_do_not_repeat),
        SCRATCH_TEST(test_streams_that_share_a_file_are_merged_in_time),
        SCRATCH_TEST(test_a_time_range_gives_what_a_filter_would),
        SCRATCH_TEST(test_parts_hold_every_event_whatever_the_index_says),
        SCRATCH_TEST(test_a_range_in_a_large_file),
        SCRATCH_TEST(test_the_tracers_losses_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
