/* Seeded damage of each kind. What was not touched must come out, and what was lost must be said. */
#include "support/sample.h"

#include "base/bits.h"

enum { PACKET = 256, PACKETS = 24, AT_SIZE = 8, AT_CONTENT = 12 };

static void fill(struct sample *sample, size_t packets, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i < packets; i++)
        sample_add_packet(sample, size, seed);
}

static void write_stream(const char *path, const struct buffer *bytes)
{
    sample_write_file(path, bytes->data, bytes->size);
}

static size_t packet_end(const struct sample *sample, size_t start)
{
    return start + load_u32(sample->bytes.data + start + AT_SIZE, false) / 8;
}

static void check_cut(const struct sample *cut_one, const struct sample *other, size_t cut)
{
    const struct harvest *got = harvest("t");
    size_t whole = 0, boundary = 0;
    for (; whole < sample_count(cut_one) && sample_event(cut_one, whole).end <= cut; whole++)
        CHECK("a whole event", harvest_has(got, sample_event(cut_one, whole).serial));
    CHECK_U64("no other events", got->count, whole + sample_count(other));
    while (boundary < cut)
        boundary = packet_end(cut_one, boundary);
    CHECK_U64("only a cut between packets goes unnoticed", got->losses.errors, boundary != cut);
    if (boundary != cut)
        CHECK_HOLDS("the message says so", got->last_notice.report.message, "cut short");
}

static void test_a_cut_at_every_byte_leaves_the_whole_events(void **state)
{
    uint64_t seed = 1;
    struct sample streams[] = { { .id = 0 }, { .id = 1, .embeds_packets = true } };
    const char *paths[] = { "t/a", "t/b" };
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    fill(&streams[0], 4, 0, &seed);
    fill(&streams[1], 4, PACKET, &seed);
    for (size_t i = 0; i < 2; i++) {
        write_stream(paths[!i], &streams[!i].bytes);
        for (size_t cut = 0; cut <= streams[i].bytes.size; cut++) {
            sample_write_file(paths[i], streams[i].bytes.data, cut);
            check_cut(&streams[i], &streams[!i], cut);
        }
    }
    sample_free(&streams[0]);
    sample_free(&streams[1]);
}

enum harm { NOISE, BAD_MAGIC, BAD_SIZE, BAD_SIZES, ERASED, SHORTENED, HEADLESS, TEXT_BEFORE, HARM_COUNT };

static void scramble(char *bytes, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(bytes[i] ^ (char)(1 + random_below(seed, 255)));
}

/* Sizes that are whole bytes are the likeliest to be believed. */
static void set_size(char *field, size_t bytes)
{
    uint8_t stored[8];
    store_le64(stored, bytes * 8);
    memcpy(field, stored, 4);
}

static void add_harmed(struct buffer *out, const char *packet, size_t size, enum harm harm, uint64_t *seed)
{
    size_t place = 1 + (size_t)random_below(seed, size - 1);
    size_t wrong_size = random_below(seed, 2) ? (1 + place % 4) * PACKET : (size_t)random_below(seed, 2000);
    /* Nothing could tell a payload that then starts where a packet should. */
    place -= harm == HEADLESS && packet[place] == '\xC1';
    if (harm == TEXT_BEFORE)
        buffer_add_text(out, "[boot] console text\r\n");
    buffer_add(out, packet + (harm == HEADLESS ? place : 0),
               harm == SHORTENED  ? place
               : harm == HEADLESS ? size - place
                                  : size);
    char *start = out->data + out->size - MIN(size, out->size);
    if (harm == NOISE)
        scramble(start + place, MIN(size - place, 20), seed);
    if (harm == BAD_MAGIC)
        scramble(start, 4 + place % SAMPLE_HEAD_BYTES, seed);
    if (harm == BAD_SIZE || harm == BAD_SIZES)
        set_size(start + AT_SIZE, wrong_size);
    if (harm == BAD_SIZES)
        set_size(start + AT_CONTENT, wrong_size);
    if (harm == ERASED)
        memset(start, place % 2 ? 0 : 0xFF, size);
}

static void check_harmed(const struct sample *sample, uint64_t harmed, bool is_evident, const char *why)
{
    const struct harvest *got = harvest("t");
    for (size_t i = 0, packet = 0, number = 0; i < sample_count(sample); i++) {
        const struct sample_event event = sample_event(sample, i);
        number += event.packet != packet;
        packet = event.packet;
        if (!(harmed >> number & 1) && !harvest_has(got, event.serial))

            TEST_FAIL("%s: packet %zu is intact, yet lost an event", why, number);
    }
    CHECK(why, !is_evident || got->losses.errors || got->losses.lost_packets);
}

static void test_damaged_packets_leave_all_the_others(void **state)
{
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    for (uint64_t round = 1; round <= 1500; round++) {
        uint64_t seed = round, harmed = 0;
        struct sample sample = { 0 };
        struct buffer bytes = { 0 };
        char why[32];
        bool is_evident = false;
        fill(&sample, PACKETS, round % 2 ? PACKET : 0, &seed);
        for (size_t start = 0, number = 0; number < PACKETS; start = packet_end(&sample, start), number++) {
            enum harm harm =
                number + 1 < PACKETS ? (enum harm)random_below(&seed, UINT64_C(6) * HARM_COUNT) : HARM_COUNT;
            add_harmed(&bytes, sample.bytes.data + start, packet_end(&sample, start) - start, harm, &seed);
            is_evident |= harm == BAD_MAGIC || harm == ERASED;
            harmed |= (uint64_t)(harm < TEXT_BEFORE) << number;
        }
        write_stream("t/a", &bytes);
        snprintf(why, sizeof why, "round %d", (int)round);
        check_harmed(&sample, harmed, is_evident, why);
        buffer_free(&bytes);
        sample_free(&sample);
    }
}

static void test_packets_in_payloads_are_not_taken_for_real(void **state)
{
    static const enum harm harms[] = { BAD_MAGIC, BAD_SIZE, HEADLESS, TEXT_BEFORE, SHORTENED };
    (void)state;
    scratch_write("t/metadata", sample_metadata);
    for (uint64_t round = 1; round <= 1000; round++) {
        uint64_t seed = round;
        struct sample sample = { .embeds_packets = true };
        struct buffer bytes = { 0 };
        char why[32];
        fill(&sample, 6, round % 2 ? PACKET : 0, &seed);
        size_t victim = 1 + (size_t)random_below(&seed, 4);
        for (size_t start = 0, number = 0; number < 6; start = packet_end(&sample, start), number++)
            add_harmed(&bytes, sample.bytes.data + start, packet_end(&sample, start) - start,
                       number == victim ? harms[round % COUNT_OF(harms)] : HARM_COUNT, &seed);
        write_stream("t/a", &bytes);
        snprintf(why, sizeof why, "round %d", (int)round);
        check_harmed(&sample, UINT64_C(1) << victim, false, why);
        CHECK(why, !harvest_has(harvest("t"), UINT32_MAX));
        buffer_free(&bytes);
        sample_free(&sample);
    }
}

static void test_a_notice_gives_the_bytes_packets_and_times(void **state)
{
    uint64_t seed = 3;
    struct sample sample = { 0 };
    (void)state;
    fill(&sample, 2, PACKET, &seed);
    int64_t last_before = (int64_t)sample.time;
    fill(&sample, 2, PACKET, &seed);
    int64_t next_begin = (int64_t)sample.time + 1;
    fill(&sample, 1, PACKET, &seed);
    memset(sample.bytes.data + (size_t)2 * PACKET, 'x', (size_t)2 * PACKET);
    scratch_write("t/metadata", sample_metadata);
    write_stream("t/a", &sample.bytes);
    const struct harvest *got = harvest("t");
    const runnel_notice *notice = &got->last_notice;
    CHECK_U64("one notice", got->notices[RUNNEL_NOTICE_DAMAGE], 1);
    CHECK_U64("the tracer lost nothing", got->notices[RUNNEL_NOTICE_LOST_PACKETS], 0);
    CHECK_TEXT("file", notice->report.file, "t/a");
    CHECK_U64("offset", notice->report.offset, 2 * PACKET);
    CHECK_U64("bytes", got->losses.damaged_bytes, 2 * PACKET);
    CHECK_U64("packets", got->losses.lost_packets, 2);
    CHECK_U64("begin", notice->begin, last_before);
    CHECK_U64("end", notice->end, next_begin);
    sample_free(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_a_cut_at_every_byte_leaves_the_whole_events),
        SCRATCH_TEST(test_damaged_packets_leave_all_the_others),
        SCRATCH_TEST(test_packets_in_payloads_are_not_taken_for_real),
        SCRATCH_TEST(test_a_notice_gives_the_bytes_packets_and_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
