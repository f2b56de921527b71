/* A walk with room for many events finds them in segments. It must give what a walk with room for one gives.
 */
#include "support/sample.h"

#include "ctf/decode/stream_plan.h"
#include "ctf/decode/walk.h"

#include <stdio.h>

enum { PACKET_BYTES = 40000, CLASSES = 6, EXTENDED = 31 };

/* The header is LTTng's compact one, or 8 and 32 bits. Its alignment and that of `wide` are filled in. */
static const char metadata[] =
    "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; freq = 168000000; };\n"
    "typealias integer { size = 8; } := u8; typealias integer { size = 32; align = %u; } := wide;\n"
    "stream { event.header := struct { %s } align(8); };\n"
    "event { id = 0; name = a; fields := struct { u8 x; }; };\n"
    "event { id = 1; name = b; fields := struct { wide x; integer { size = 5; } y; }; };\n"
    "event { id = 2; name = c; fields := struct { string s; integer { size = 3; } y; }; };\n"
    "event { id = 3; name = d; fields := struct { u8 n; u8 bytes[n]; }; };\n"
    "event { id = 4; name = e; fields := struct { string s; string t; }; };\n"
    "event { id = 5; name = f; fields := struct { u8 n; integer { size = 4; } halves[n]; }; };\n";

static const char *const headers[] = {
    "u8 id; integer { size = 32; map = clock.c.value; } timestamp;",
    "enum : integer { size = 5; } { compact = 0 ... 30, extended = 31 } id; variant <id> {"
    " struct { integer { size = 27; map = clock.c.value; } timestamp; } compact;"
    " struct { u8 id; integer { size = 64; map = clock.c.value; } timestamp; } extended; } v;",
};

struct maker {
    uint64_t seed, clock;
    bool is_compact;
    unsigned alignment, classes, varying; /* One event in `varying` may be of any class. */
    struct buffer bytes;
};

static void add_number(struct maker *maker, uint64_t number, size_t size)
{
    uint8_t bytes[8];
    store_le64(bytes, number);
    buffer_add(&maker->bytes, bytes, size);
}

static void add_header(struct maker *maker, uint64_t id)
{
    maker->clock += random_below(&maker->seed, 3000);
    if (!maker->is_compact) {
        add_number(maker, id | maker->clock << 8, 5);
    } else if (random_below(&maker->seed, 50)) {
        add_number(maker, id | maker->clock << 5, 4);
    } else {
        add_number(maker, EXTENDED | id << 8, 2);
        add_number(maker, maker->clock, 8);
    }
}

static void add_text(struct maker *maker)
{
    buffer_add(&maker->bytes, "a text that can be longer than two vectors",
               (size_t)random_below(&maker->seed, 40));
    add_number(maker, 0, 1);
}

/* The bytes of a sequence look like events, to mislead the guesses. */
static void add_false_events(struct maker *maker)
{
    const size_t start = maker->bytes.size;
    add_number(maker, 0, 1);
    for (uint64_t count = random_below(&maker->seed, 7); count; count--) {
        add_header(maker, 0);
        add_number(maker, 0, 1);
    }
    maker->bytes.data[start] = (char)(maker->bytes.size - start - 1);
}

static void add_event(struct maker *maker)
{
    const uint64_t id =
        random_below(&maker->seed, random_below(&maker->seed, maker->varying) ? 2 : maker->classes);
    const uint64_t noise = random_next(&maker->seed);
    add_header(maker, id);
    if (id == 1) {
        add_number(maker, 0, (size_t)(-maker->bytes.size % (maker->alignment / 8)));
        add_number(maker, noise, 4);
    }
    if (id == 2 || id == 4)
        add_text(maker);
    if (id <= 2)
        add_number(maker, noise, 1);
    else if (id == 3)
        add_false_events(maker);
    else if (id == 4)
        add_text(maker);
    else
        add_number(maker, noise % 8, 1 + (size_t)(noise % 8 + 1) / 2);
}

static void write_trace(uint64_t round)
{
    struct maker maker = { round, UINT32_MAX - 2000000, round % 2, round / 2 % 2 ? 32 : 8,
                           .varying = round / 4 % 2 ? 1 : 20 };
    char text[sizeof metadata + 400];
    maker.classes = 3 + (unsigned)random_below(&maker.seed, CLASSES - 2);
    maker.clock = maker.is_compact ? 0 : maker.clock;
    while (maker.bytes.size < PACKET_BYTES)
        add_event(&maker);
    for (uint64_t spoilt = random_below(&maker.seed, 3); spoilt; spoilt--)
        maker.bytes.data[1000 + random_below(&maker.seed, PACKET_BYTES - 1000)] =
            (char)random_next(&maker.seed);
    snprintf(text, sizeof text, metadata, maker.alignment, headers[maker.is_compact]);
    scratch_write("t/metadata", text);
    sample_write_file("t/s", maker.bytes.data, maker.bytes.size);
    buffer_free(&maker.bytes);
}

struct walked {
    runnel_event events[PACKET_BYTES];
    size_t count, steps_back;
    uint64_t position, clock;
    bool used_segments;
};

static void walk_packet(struct walker *walker, const struct packet *packet, size_t room, bool records,
                        struct walked *walked)
{
    runnel_error err = { 0 };
    struct walk walk = { .end = packet->limit };
    CHECK("memory", walk_begin(walker, &walk, packet, &err));
    walk.stream_plan->habits = (struct stream_habits){ 0 };
    walked->count = walked->steps_back = 0;
    for (enum walk_result result = WALK_FULL; result == WALK_FULL || result == WALK_STEPPED_BACK;) {
        const size_t before = walked->count;
        result = walk_events(walker, &walk, records ? walked->events + before : NULL, room, &walked->count);
        CHECK("no more than there is room for", walked->count - before <= room);
        walked->steps_back += result == WALK_STEPPED_BACK;
    }
    walked->position = walk.position;
    walked->clock = walk.clock;
    walked->used_segments = walk.stream_plan->habits.event_bytes != 0;
}

static void compare(const struct walked *got, const struct walked *want, bool records)
{
    CHECK_U64("events", got->count, want->count);
    CHECK_U64("steps back", got->steps_back, want->steps_back);
    CHECK_U64("the end", got->position, want->position);
    CHECK_U64("the clock", got->clock, want->clock);
    CHECK("the same events",
          !records || memcmp(got->events, want->events, want->count * sizeof *want->events) == 0);
}

static void test_segments_change_nothing(void **state)
{
    static struct walked got, want;
    unsigned in_segments = 0;
    (void)state;
    for (uint64_t round = 1; round <= 120; round++) {
        runnel_error err = { 0 };
        struct walker walker = { 0 };
        write_trace(round);
        runnel_reader *reader = runnel_reader_open("t", NULL, &err);
        const runnel_event *first = runnel_reader_next(reader, &err);
        CHECK_OK("the first event", &err);
        walk_packet(&walker, first->packet, 1, true, &want);
        CHECK("one at a time", !want.used_segments);
        for (size_t i = 0; i < 4; i++) {
            walk_packet(&walker, first->packet, i < 2 ? 300 : PACKET_BYTES, i % 2, &got);
            compare(&got, &want, i % 2);
            in_segments += got.used_segments;
        }
        walker_free(&walker);
        runnel_reader_close(reader);
    }
    CHECK("about half of the walks used segments", in_segments > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(test_segments_change_nothing) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
