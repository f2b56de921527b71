"""The ready platforms under runtime/platforms."""

import os
import unittest

from tracer_firmware import build_firmware, check_firmware_trace
from tracer_kit import PLATFORMS, RUNNEL, SANITIZE, Workshop, configuration, needs, structure

NUMBERED = {"$features": {"packet": {"sequence-number-field-type": True}}}

RING = """
#include "runnel_ring.c"
static uint8_t memory[4 * 150 + 30];

static void dump(int count)
{
    char name[32];
    sprintf(name, "../dump%d", count);
    FILE *file = fopen(name, "wb");
    fwrite(memory, 1, sizeof memory, file);
    fclose(file);
}
"""

# A UART that takes seven bytes at a time, and none at every third try.
SINK = """
#include "runnel_sink.c"
static struct runnel_sink sink;
static uint8_t queue[RUNNEL_SINK_SIZE(150, 3)];

static uint32_t uart(void *file, const uint8_t *bytes, uint32_t size)
{
    static int tries;
    return ++tries % 3 ? fwrite(bytes, 1, size < 7 ? size : 7, file) : 0;
}

static void send(unsigned slots)
{
    FILE *file = fopen("stream", "wb");
    start_on(runnel_sink_init(&sink, queue, 150, slots, uart, file));
    for (now = 0; now < 200; now++) {
        barectf_trace_e(ctx, now);
        runnel_sink_drain(&sink);
    }
    while (!runnel_sink_drain(&sink)) {}
    barectf_flush(ctx);
    while (!runnel_sink_drain(&sink)) {}
    fclose(file);
    printf("%u", barectf_discarded_event_records_count(ctx));
}
"""


@needs("cc", "g++", "nm")
class Platforms(unittest.TestCase):
    def workshop(self, stream=None):
        return Workshop(self).generate(configuration({"e": structure(n="byte-packed-uint16")}, stream))

    def test_padding_shows_nothing_that_the_memory_held_before(self):
        file = """memset(queue, 'S', sizeof queue);
            start_on(runnel_posix_open(&file, "stream", queue, 150));
            barectf_trace_e(ctx, 1);
            barectf_flush(ctx);"""
        for body in (file, "memset(queue, 'S', sizeof queue); send(3);"):
            shop = self.workshop()
            shop.record(body, "-w", before=SINK)
            self.assertTrue(shop.events())
            self.assertNotIn(b"SS", (shop.trace / "stream").read_bytes())

    def test_a_dump_of_the_ring_reads_in_order_at_any_moment(self):
        body = """
            struct runnel_ring ring;
            start_on(runnel_ring_init(&ring, memory, sizeof memory, 150));
            for (int i = 0; i < 50; dump(++i))
                now += 10, barectf_trace_e(ctx, i);
        """
        # Five events fill a packet exactly if it has a number, and otherwise leave padding.
        for stream in NUMBERED, None:
            shop = self.workshop(stream)
            shop.record(body, *SANITIZE, before=RING)
            for count in 1, 5, 6, 19, 20, 21, 25, 26, 33, 40, 50:
                with self.subTest(numbered=bool(stream), count=count):
                    events = shop.events("--metadata", "trace/metadata", f"dump{count}")
                    oldest = max(0, (count - 1) // 5 - 3) * 5
                    self.assertEqual([event["fields"]["n"] for event in events], list(range(oldest, count)))

    def test_a_sink_with_one_packet_waits_and_loses_nothing(self):
        shop = self.workshop()
        self.assertEqual(shop.record("send(1);", *SANITIZE, before=SINK), [0])
        self.assertEqual(shop.payloads(), [{"n": i} for i in range(200)])

    def test_a_sink_with_a_queue_counts_what_finds_it_full(self):
        shop = self.workshop()
        [discarded] = shop.record("send(3);", *SANITIZE, before=SINK)
        numbers = [payload["n"] for payload in shop.payloads()]
        self.assertGreater(discarded, 0)
        self.assertEqual(numbers, sorted(set(numbers)))
        self.assertEqual(len(numbers) + discarded, 200)
        self.assertIn("discarded", shop.attempt(RUNNEL, "trace").stderr)

    @unittest.skipUnless(os.path.exists("/dev/full"), "needs /dev/full")
    def test_a_full_disk_discards_and_is_reported_at_the_end(self):
        body = """
            static uint8_t packet[150];
            start_on(runnel_posix_open(&file, "/dev/full", packet, sizeof packet));
            errno = 0;
            for (int i = 0; i < 20; i++)
                barectf_trace_e(ctx, i);
            printf("%d %u ", errno, barectf_discarded_event_records_count(ctx));
            printf("%d ", runnel_posix_close(&file));
            printf("%d", errno == ENOSPC);
        """
        self.assertEqual(self.workshop().record(body), [0, 15, -1, 1])

    def test_freestanding_code_needs_three_functions_of_libc(self):
        shop = Workshop(self).generate(configuration({"e": structure(text="string", real="double")}))
        for source in shop.path / "barectf.c", PLATFORMS / "runnel_ring.c", PLATFORMS / "runnel_sink.c":
            shop.check_warnings(source)
            shop.call(
                "cc", "-ffreestanding", "-fno-stack-protector", "-fno-pic", "-c", source, "-o", "part.o"
            )
            self.assertLessEqual(
                set(shop.call("nm", "-uj", "part.o").split()), {"memcpy", "memset", "strlen"}
            )

    @needs("cmake", "babeltrace2")
    def test_the_example_builds_with_cmake_and_traces_from_a_signal_handler(self):
        shop = build_firmware(self)
        shop.call("../firmware", cwd=shop.trace)
        check_firmware_trace(self, shop, "posix")
