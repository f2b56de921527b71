/* A walk with room for many events finds them in segments, or by their lengths if the processor has the
 * vector instructions. Both must give what a walk with room for one gives, which is their portable twin. */
#include "support/sample.h"

#include "ctf/decode/stream_plan.h"
#include "ctf/decode/walk.h"

#include <stdio.h>

enum { PACKET_BYTES = 40000, CLASSES = 9, EXTENDED = 31 };

/* The header is LTTng's compact one, or an id and a time in either order. Its alignment and that of `wide`
 * are filled in. */
static const char metadata[] =
    "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; freq = 168000000; };\n"
    "typealias integer { size = 8; } := u8; typealias integer { size = 32; align = %u; } := wide;\n"
    "stream { event.header := struct { %s } align(%u); };\n"
    "event { id = 0; name = a; fields := struct { u8 x; }; };\n"
    "event { id = 1; name = b; fields := struct { wide x; integer { size = 5; } y; }; };\n"
    "event { id = 2; name = c; fields := struct { string s; integer { size = 3; } y; }; };\n"
    "event { id = 3; name = d; fields := struct { u8 n; u8 bytes[n]; }; };\n"
    "event { id = 4; name = e; fields := struct { string s; string t; }; };\n"
    "event { id = 5; name = f; fields := struct { u8 n; integer { size = 4; } halves[n]; }; };\n"
    "event { id = 6; name = g; };\n"
    "event { id = 7; name = h; fields := struct { wide x; string s; u8 rest[40]; }; };\n"
    "event { id = 8; name = i; fields := struct { u8 bytes[180]; }; };\n";

static const char *const headers[] = {
    "u8 id; integer { size = 32; map = clock.c.value; } timestamp;",
    "enum : integer { size = 5; } { compact = 0 ... 30, extended = 31 } id; variant <id> {"
    " struct { integer { size = 27; map = clock.c.value; } timestamp; } compact;"
    " struct { u8 id; integer { size = 64; map = clock.c.value; } timestamp; } extended; } v;",
    "integer { size = 32; map = clock.c.value; } timestamp; integer { size = 16; } id;",
};

enum header { ID_FIRST, COMPACT, TIME_FIRST, HEADERS };

struct maker {
    uint64_t seed, clock;
    enum header header;
    unsigned alignment, header_alignment, classes, varying; /* One event in `varying` may be of any class. */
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
    if (maker->header == TIME_FIRST) {
        add_number(maker, (uint32_t)maker->clock | id << 32, 6);
    } else if (maker->header == ID_FIRST) {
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
    const uint64_t longest = random_below(&maker->seed, 8) ? 40 : 140;
    for (uint64_t left = random_below(&maker->seed, longest); left; left--)
        add_number(maker, 'a', 1);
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
    add_number(maker, 0, (size_t)(-maker->bytes.size % (maker->header_alignment / 8)));
    add_header(maker, id);
    if (id == 1 || id == 7) {
        add_number(maker, 0, (size_t)(-maker->bytes.size % (maker->alignment / 8)));
        add_number(maker, noise, 4);
    }
    if (id == 2 || id == 4 || id == 7)
        add_text(maker);
    if (id <= 2)
        add_number(maker, noise, 1);
    else if (id == 3)
        add_false_events(maker);
    else if (id == 4)
        add_text(maker);
    else if (id == 5)
        add_number(maker, noise % 8, 1 + (size_t)(noise % 8 + 1) / 2);
    for (size_t left = id == 7 ? 40 : id == 8 ? 180 : 0; left; left--)
        add_number(maker, random_below(&maker->seed, 9), 1);
}

static void write_trace(uint64_t round)
{
    struct maker maker = { round,
                           UINT32_MAX - 2000000,
                           round % HEADERS,
                           round / 2 % 2 ? 32 : 8,
                           .header_alignment = round % 5 < 3    ? 8
                                               : round % 5 == 3 ? 16
                                                                : 64,
                           .varying = round / 4 % 2 ? 1 : 20 };
    char text[sizeof metadata + 400];
    maker.classes = 3 + (unsigned)random_below(&maker.seed, CLASSES - 2);
    maker.clock = maker.header == COMPACT ? 0 : maker.clock;
    while (maker.bytes.size < PACKET_BYTES)
        add_event(&maker);
    for (uint64_t spoilt = random_below(&maker.seed, 3); spoilt; spoilt--)
        maker.bytes.data[1000 + random_below(&maker.seed, PACKET_BYTES - 1000)] =
            (char)random_next(&maker.seed);
    snprintf(text, sizeof text, metadata, maker.alignment, headers[maker.header], maker.header_alignment);
    scratch_write("t/metadata", text);
    sample_write_file("t/s", maker.bytes.data, maker.bytes.size);
    buffer_free(&maker.bytes);
}

struct walked {
    runnel_event events[PACKET_BYTES];
    size_t count, steps_back;
    uint64_t position, clock;
    bool found_many;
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
    walked->found_many = walk.stream_plan->habits.event_bytes != 0;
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

/* Returns how many walks found many events at once. */
static unsigned compare_walks(struct walker *walker, const struct packet *packet, const struct walked *want)
{
    static struct walked got;
    unsigned count = 0;
    for (size_t i = 0; i < 4; i++) {
        walk_packet(walker, packet, i < 2 ? 300 : PACKET_BYTES, i % 2, &got);
        compare(&got, want, i % 2);
        count += got.found_many;
    }
    return count;
}

static void test_finding_many_events_at_once_changes_nothing(void **state)
{
    static struct walked want;
    unsigned by_lengths = 0, in_segments = 0;
    bool has_lengths = false;
    (void)state;
    for (uint64_t round = 1; round <= 240; round++) {
        runnel_error err = { 0 };
        struct walker walker = { 0 };
        struct walk walk = { 0 };
        write_trace(round);
        runnel_reader *reader = runnel_reader_open("t", NULL, &err);
        const runnel_event *first = runnel_reader_next(reader, &err);
        CHECK_OK("the first event", &err);
        walk_packet(&walker, first->packet, 1, true, &want);
        CHECK("one at a time", !want.found_many);
        CHECK("memory", walk_begin(&walker, &walk, first->packet, &err));
        has_lengths = walk.stream_plan->length_rules != NULL;
        by_lengths += has_lengths ? compare_walks(&walker, first->packet, &want) : 0;
        walk.stream_plan->length_rules = NULL;
        in_segments += compare_walks(&walker, first->packet, &want);
        walker_free(&walker);
        runnel_reader_close(reader);
    }
    CHECK("a third of the walks used segments", in_segments > 300);
    CHECK("more do where there are lengths", !has_lengths || by_lengths > in_segments + 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = { SCRATCH_TEST(test_finding_many_events_at_once_changes_nothing) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
