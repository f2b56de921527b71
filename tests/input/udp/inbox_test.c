/* What the UDP receiver makes of datagrams, with no socket and a clock of our own. */
#include "support/allocation.h"
#include "support/plain_model.h"
#include "support/test.h"

#include "input/udp/inbox.h"
#include "rt/words.h"

#include <inttypes.h>
#include <stdlib.h>

/* A script is words, each a letter and a number:
 *     sN  the sender from now on      pN  packet N, of ten events      mN  piece N of the metadata's two
 *     tN  a tally of N packets        eN  a last tally                 wN  N milliseconds pass
 *     xN  N bytes of noise            f0  the receiver stops
 *     nN  piece N of the metadata once it has grown                    qN  packet N, which needs that
 * What comes out is written the same way, with M for metadata, E for an end, L for lost packets and their
 * events, U for what cannot be read, R for a refusal or a silence, B for a step back, and _N for an empty
 * packet that has the number N. */
struct run {
    struct inbox inbox;
    uint64_t now;
    unsigned sender;
    char seen[1024];
    runnel_error err;
};

static void note(struct run *run, const char *format, uint64_t a, uint64_t b)
{
    size_t size = strlen(run->seen);
    if (size)
        run->seen[size++] = ' ';
    snprintf(run->seen + size, sizeof run->seen - size, format, a, b);
}

static void note_notice(void *run, const runnel_notice *notice)
{
    static const char *const formats[] = {
        [RUNNEL_NOTICE_LOST_PACKETS] = "L%" PRIu64 "/%" PRIu64,
        [RUNNEL_NOTICE_UNREADABLE] = "U%" PRIu64,
        [RUNNEL_NOTICE_IRREGULAR] = "R",
        [RUNNEL_NOTICE_TIME] = "B",
    };
    note(run, formats[notice->kind], notice->packets, notice->events);
}

static void take_all(struct run *run)
{
    struct udp_item item;
    while (!failed(&run->err) && inbox_take(&run->inbox, run->now, &item, &run->err) && item.kind) {
        struct packet_head empty;
        if (item.kind == UDP_PACKET && item.size == sizeof empty && memcpy(&empty, item.data, sizeof empty))
            note(run, "_%" PRIu64, le64_get(&empty.sequence), 0);
        else if (item.kind == UDP_PACKET)
            note(run, "p%" PRIu64, item.data[run->inbox.settings.model ? 2 : item.size - 1], 0);
        else
            note(run, item.kind == UDP_METADATA ? "M%" PRIu64 : "E%" PRIu64, item.sender->number, 0);
        if (item.kind == UDP_METADATA && item.size)
            CHECK("the pieces are in place", item.size > DATAGRAM_PIECE_BYTES && item.data[0] == 'a' &&
                                                 item.data[DATAGRAM_PIECE_BYTES] == 'b');
        if (item.kind == UDP_PACKET && run->inbox.settings.model && item.size != 3)
            CHECK("the padding is restored", item.size == 16 && !item.data[15]);
    }
}

static size_t make_body(char letter, unsigned number, uint8_t *body)
{
    if (letter == 'q') {
        le32 needed;
        le32_set(&needed, DATAGRAM_PIECE_BYTES + 2);
        memcpy(body, &needed, sizeof needed);
        return sizeof needed + make_body('p', number, body + sizeof needed);
    }
    if (letter == 'p') {
        struct packet_head head = { 0 };
        le32_set(&head.magic, PACKET_HEAD_MAGIC);
        le32_set(&head.total_bits, 8 * (sizeof head + 1));
        le32_set(&head.content_bits, 8 * (sizeof head + 1));
        le32_set(&head.event_count, 10);
        le64_set(&head.events_before, 10 * (uint64_t)number);
        le64_set(&head.sequence, number);
        memcpy(body, &head, sizeof head);
        body[sizeof head] = (uint8_t)number;
        return sizeof head + 1;
    }
    if (letter == 'm' || letter == 'n') {
        const uint32_t rest = letter == 'm' ? 1 : 2;
        struct metadata_piece piece;
        le32_set(&piece.total_bytes, DATAGRAM_PIECE_BYTES + rest);
        le32_set(&piece.offset, number * DATAGRAM_PIECE_BYTES);
        memcpy(body, &piece, sizeof piece);
        body[sizeof piece] = (uint8_t)('a' + number);
        return sizeof piece + (number ? rest : DATAGRAM_PIECE_BYTES);
    }
    struct tally tally = { 0 };
    le64_set(&tally.packets, number);
    le64_set(&tally.events, 10 * (uint64_t)number);
    memcpy(body, &tally, sizeof tally);
    return sizeof tally;
}

static size_t make_datagram(const struct run *run, char letter, unsigned number, uint8_t *bytes)
{
    static const char letters[] = " pmteqn";
    if (letter == 'x')
        return number;
    if (run->inbox.settings.model) {
        /* Its sizes, and then a number that the metadata may call a sequence number or a time. */
        memcpy(bytes, (uint8_t[]){ 128, 80, (uint8_t)number }, 3);
        return 10;
    }
    const ptrdiff_t place = strchr(letters, letter) - letters;
    struct datagram_head head = {
        .version = letter == 'p' ? FIXED_DATAGRAM_VERSION : DATAGRAM_VERSION,
        .kind = (uint8_t)(place > DATAGRAM_LAST_TALLIES ? place - DATAGRAM_LAST_TALLIES : place),
        .sender = { (uint8_t)run->sender }
    };
    memcpy(head.magic, DATAGRAM_MAGIC, sizeof head.magic);
    memcpy(bytes, &head, sizeof head);
    return sizeof head + make_body(letter, number, bytes + sizeof head);
}

static void play(struct run *run, const char *script)
{
    run->now = SECOND;
    run->inbox.settings.sink = (struct notice_sink){ .handler = note_notice, .context = run };
    for (char *word = (char *)script; *word && !failed(&run->err); word += *word == ' ') {
        char letter = *word, from[32];
        unsigned number = (unsigned)strtoul(word + 1, &word, 10);
        uint8_t bytes[2048] = { 0 };
        snprintf(from, sizeof from, "udp://127.0.0.1:%u", run->sender);
        if (letter == 's')
            run->sender = number;
        else if (letter == 'w')
            run->now += number * MILLISECOND;
        else if (letter == 'f')
            inbox_flush(&run->inbox);
        else
            inbox_put(&run->inbox,
                      &(struct datagram){ bytes, make_datagram(run, letter, number, bytes), from, run->now },
                      &run->err);
        take_all(run);
    }
    inbox_free(&run->inbox);
}

static void test_the_runtime_s_datagrams(void **state)
{
    (void)state;
    static const struct {
        const char *why, *script, *want;
        size_t most_bytes;
    } rows[] = {
        { "in order, nothing waits", "m0 m1 p0 p1 e2 w200", "M1 p0 p1 E1", 0 },
        { "the metadata grows", "m0 m1 p0 n1 m0 w500 n0 m1 q1", "M1 p0 M1 p1", 0 },
        { "before its first text is whole", "m0 n1 m1 q0 n0", "M1 p0", 0 },
        { "a packet waits for its metadata", "m0 m1 p0 q1 q2 w900 n0 n1", "M1 p0 M1 p1 p2", 0 },
        { "which may never come", "m0 m1 p0 q1 q2 n0 e3 w200", "M1 p0 L2/20 _3 E1", 0 },
        { "nor may a tally", "m0 m1 p0 q1 f0", "M1 p0 L1/10 _2 E1", 0 },
        { "reordering", "p2 m1 p1 m0 p0", "M1 p0 p1 p2", 0 },
        { "repeats", "m0 m0 m1 p0 p0 p2 p2 p1 m1 p1", "M1 p0 p1 p2", 0 },
        { "a gap is waited for", "m0 m1 p0 p3 w199", "M1 p0", 0 },
        { "and then given up, once", "m0 m1 p0 p3 w200 p1 p4", "M1 p0 L2/20 p3 p4", 0 },
        { "a late start", "p7 p8 w500 m0 m1", "M1 _0 L7/70 p7 p8", 0 },
        { "the last packets are lost", "m0 m1 p0 e3 e3 w200 e3 p2 w200 f0", "M1 p0 L2/20 _3 E1", 0 },
        { "all are lost", "m0 m1 e3 w200", "M1 L3/30 _0 _4 E1", 0 },
        { "a tally overtakes a packet", "m0 m1 t1 p1 p0 w200", "M1 p0 p1", 0 },
        { "stopping waits for nothing", "m0 m1 p1 f0", "M1 _0 L1/10 p1 E1", 0 },
        { "no metadata", "m0 p0 p4 f0", "U5", 0 },
        { "senders are apart", "m0 m1 s1 m0 m1 p0 s0 p1 p0", "M1 M2 p0 p0 p1", 0 },
        { "a third sender is refused", "m0 m1 s1 m0 m1 s2 m0", "M1 M2 U0", 0 },
        { "unless one has gone quiet", "m0 m1 w10000 s1 m0 m1 s2 m0 m1 p0", "M1 M2 R E1 M3 p0", 0 },
        { "or has ended", "m0 m1 e0 w200 s1 m0 m1 s2 m0 m1", "M1 E1 M2 M3", 0 },
        { "each kind of noise is told once", "x0 x3 x100 m2 m2", "R R", 0 },
        { "and the rest is counted at the end", "x0 x3 x100 f0", "R R", 0 },
        { "a lack of memory ends a wait", "m0 m1 p1 p2 p3 p4 p5 p6 p7 p8 p9 p10 p11 p12",
          "M1 _0 L1/10 p1 p2 p3 p4 p5 p6 p7 p8 p9 p10 p11 p12", 1500 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct run run = { .inbox.settings = { .most_senders = 2, .most_bytes = rows[i].most_bytes } };
        play(&run, rows[i].script);
        CHECK_OK(rows[i].why, &run.err);
        CHECK_TEXT(rows[i].why, run.seen, rows[i].want);
        CHECK_U64(rows[i].why, run.inbox.bytes, 0);
    }
}

static void test_packets_with_no_metadata_are_dropped_and_counted(void **state)
{
    (void)state;
    char script[1024] = "";
    for (unsigned i = 0; i < 100; i++)
        snprintf(script + strlen(script), sizeof script - strlen(script), "p%u %s", i,
                 i == 99 ? "m0 m1 f0" : "");
    struct run run = { .inbox.settings.most_bytes = 6000 };
    play(&run, script);
    const struct udp_totals *totals = &run.inbox.totals;
    CHECK("the newest are kept", totals->packets > 10 && totals->packets < 6000 / sizeof(struct packet_head));
    CHECK_U64("the rest are counted", totals->packets + totals->lost_packets, 100);
}

static struct model *model_with(const char *field)
{
    runnel_error err = { 0 };
    struct model *model = plain_model(8, field, &err);
    CHECK_OK(field, &err);
    return model;
}

static void test_plain_packets(void **state)
{
    (void)state;
    static const char numbered[] = "u8 packet_seq_num", timed[] = "u64 timestamp_begin", bare[] = "u8 other";
    static const struct {
        const char *why, *field, *script, *want;
    } rows[] = {
        { "order, repeats and gaps", numbered, "p1 p0 p1 w200 p2 p5 w200 p3 p2", "M1 p0 p1 p2 L2/0 p5" },
        { "numbers wrap, one higher after an empty packet", numbered, "p255 p254 w200 p1 p0",
          "M1 p0 L254/0 p255 p0 p1 p2" },
        { "a restart", numbered, "p0 p1 p2 w3000 p0 p1 w200", "M1 p0 p1 p2 B M2 E1 p0 p1" },
        { "two addresses", numbered, "p0 s1 p0 w200", "M1 M2 p0 p0" },
        { "times give the order", timed, "p9 p3 p9 p5 w200", "M1 p3 p5 p9" },
        { "time steps back", timed, "p9 w200 p3 f0", "M1 p9 B M2 E1 p3 E2" },
        { "with neither, equal packets are kept", bare, "p4 p4 p1", "M1 p4 p4 p1" },
        { "noise", bare, "x0 x1 x50", "R R" },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct model *model = model_with(rows[i].field);
        struct run run = { .inbox.settings.model = model };
        play(&run, rows[i].script);
        model_free(model);
        CHECK_OK(rows[i].why, &run.err);
        CHECK_TEXT(rows[i].why, run.seen, rows[i].want);
    }
}

static void receive_some(const void *model, runnel_error *err)
{
    struct run run = { .inbox.settings.model = model };
    play(&run, model ? "p1 p0 s1 p0 f0" : "p1 m0 m1 p0 e2 s1 p0 f0");
    *err = run.err;
}

static void test_any_allocation_may_fail(void **state)
{
    (void)state;
    struct model *model = model_with("u8 packet_seq_num");
    check_every_allocation("from the runtime", receive_some, NULL);
    check_every_allocation("plain", receive_some, model);
    model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_runtime_s_datagrams),
        cmocka_unit_test(test_packets_with_no_metadata_are_dropped_and_counted),
        cmocka_unit_test(test_plain_packets),
        cmocka_unit_test(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
