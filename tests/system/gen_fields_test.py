"""What a tracer can say beyond barectf's: further field types, the compact header, metadata as its source."""

import re
import struct
import unittest

from tracer_kit import RUNNEL, SANITIZE, Workshop, configuration, needs, seeds, structure
from tracer_round_trip import RoundTrip

COMPACT = {"$features": {"event-record": {"compact-header": True}}}

HAND_WRITTEN = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 16; } := u16;
typealias integer { size = 32; } := u32;
typealias integer { size = 8; encoding = UTF8; } := char;
trace { major = 1; minor = 8; byte_order = be; %s };
clock { name = cpu; freq = 1000000000; };
typealias integer { size = 32; map = clock.cpu.value; } := stamp;
stream { %s event.header := struct { u8 id; stamp timestamp; }; };
event {
    name = "net:rx packet"; id = 7;
    fields := struct {
        u8 count;
        struct { u16 class; char name[4]; } peers[count];
        enum : u8 { number, text } kind;
        variant <kind> { u32 number; string text; } detail;
    };
};
event { name = idle; id = 200; };
"""
FRAMINGS = {
    "both sizes": (
        "packet.header := struct { u32 magic; };",
        "packet.context := struct { u16 content_size; u16 packet_size; };",
    ),
    "one size": ("", "packet.context := struct { u32 packet_size; };"),
    "a header and no size": ("packet.header := struct { u32 magic; };", ""),
    "no packets": ("", ""),
}
HAND_WRITTEN_CALLS = """
    const struct barectf_default_net_rx_packet_peers peers[] = { { 258, "ab" }, { 3, "longer" } };
    start(64);
    for (now = 0; now < 20; now++) {
        barectf_trace_net_rx_packet(ctx, 2, peers, 1, &(union barectf_default_net_rx_packet_detail){ .text = "hi" });
        barectf_trace_idle(ctx);
    }
    finish();
"""


def draft_packet(text, header_size, sizes_at):
    """The one metadata packet of RFC 1.1 or of proposal 1.6."""
    header = bytearray(header_size)
    struct.pack_into("<I4s", header, 0, 0xC1FC1FC1, b"name")
    struct.pack_into("<II", header, sizes_at, *[header_size + len(text)] * 2)
    return bytes(header) + text.encode()


# The same event in each, with bit fields and an array that holds its own length.
DRAFT_FIELDS = "struct { uint16_t a:12; uint16_t b:5; uint16_t list[uint8_t]; }"
DRAFTS = {
    "pre-1.8": """
        typealias integer { size = 8; } := uint8_t; typealias integer { size = 16; } := uint16_t;
        trace { major = 0; minor = 1; byte_order = le; };
        stream {
            packet.context := struct { uint16_t content_size; uint16_t packet_size; };
            event.header := struct { integer { size = 64; } timestamp; };
        };
        event { name = e; fields := FIELDS; };
    """.replace("FIELDS", DRAFT_FIELDS),
    "proposal 1.6": draft_packet(
        """trace { major = 1; minor = 6; };
        stream {
            id = 1; event { header_type = event_header_2; };
            packet { context_type = struct { uint16_t content_size; uint16_t packet_size; }; };
        };
        event { name = e; id = 4; fields = FIELDS; };""".replace("FIELDS", DRAFT_FIELDS),
        68,
        56,
    ),
    "RFC 1.1": draft_packet(
        """trace { major = 1; minor = 1; }
        type a_t { parent = gcc_bitfield; unit_size = 16; size = 12; }
        type b_t { parent = gcc_bitfield; unit_size = 16; size = 5; }
        type list_t { parent = sequence; length_type = uint8_t; elem_type = uint16_t; }
        type all { parent = struct; fields = { { a_t, a }, { b_t, b }, { list_t, list } }; }
        section { name = default; event { header_type = type1; } }
        event { name = e; id = 3; fields = all; }""",
        48,
        8,
    ),
}


@needs("cc", "g++", "clang", "babeltrace2")
class Fields(unittest.TestCase):
    def test_random_fields_in_ctf_1(self):
        for seed in seeds(2):
            with self.subTest(seed=seed):
                trip = RoundTrip(self, seed, "ctf1")
                trip.check(*SANITIZE)
                trip.shop.check_warnings()
                ours = trip.shop.call(RUNNEL, "--clock-cycles", "--no-delta", "-f", "loglevel", "trace")
                # For an empty string, babeltrace2 2.0 may show the text of an earlier event.
                parts = re.split(r'(?<=[={] )""', ours)
                pattern = r'"(\\.|[^"\\])*"'.join(map(re.escape, parts))
                self.assertTrue(re.fullmatch(pattern, trip.shop.babeltrace()))

    def test_random_fields_in_ctf_2(self):
        for seed in seeds(3):
            with self.subTest(seed=seed):
                trip = RoundTrip(self, seed, "ctf2")
                trip.check(*SANITIZE)
                trip.shop.check_warnings(compilers=[("gcc", "-std=c89", "-O1"), ("clang", "-std=c89")])

    def test_the_compact_header_grows_only_for_a_large_id_or_gap(self):
        shop = Workshop(self).generate(configuration({f"e{i:02}": {} for i in range(33)}, COMPACT))
        steps = [
            (0, 5, 4),
            (30, 2**27 - 1, 4),
            (30, 2**27, 13),
            (1, 0, 4),
            (31, 1, 13),
            (32, 1, 13),
            (2, 9, 4),
        ]
        body = "uint32_t at; start(256); tracer_open(&tracer);"
        for event, gap, _ in steps:
            body += f'at = ctx->parent.at; now += {gap}; barectf_trace_e{event:02}(ctx); printf("%u ", (ctx->parent.at - at) / 8);'
        self.assertEqual(shop.record(body + "finish();"), [size for _, _, size in steps] + [0])
        times = [sum(gap for _, gap, _ in steps[: i + 1]) for i in range(len(steps))]
        self.assertEqual(
            [(e["id"], e["time"]) for e in shop.events()],
            [(s[0], t) for s, t in zip(steps, times, strict=True)],
        )
        self.assertEqual([int(line[1:21]) for line in shop.babeltrace().splitlines()], times)

    def test_the_compact_header_outlasts_a_narrow_clock(self):
        narrow_begin = {
            "packet": {"beginning-timestamp-field-type": "uint16", "end-timestamp-field-type": False}
        }
        for features in {}, narrow_begin:
            stream = {"$features": COMPACT["$features"] | features}
            shop = Workshop(self).generate(configuration({"e": {}}, stream, clock_type="uint32_t"))
            shop.check_warnings()
            shop.record(
                "start(90); for (int i = 0; i < 99; i++) { now += i % 2 ? 3e9 : 7; barectf_trace_e(ctx); } finish();"
            )
            times = [(i + 1) // 2 * 3 * 10**9 + (i // 2 + 1) * 7 for i in range(99)]
            self.assertEqual([event["time"] for event in shop.events()], times)

    def test_the_wraps_of_a_narrow_clock_are_counted_under_any_header(self):
        narrow_events = {"$features": {"event-record": {"timestamp-field-type": "uint32"}}}
        for clock_type, bits, stream in (
            ("uint32_t", 32, {}),
            ("int32_t", 32, {}),
            ("unsigned short", 16, {}),
            ("uint8_t", 8, {}),
            ("unsigned long", 40, {}),
            ("uint32_t", 32, narrow_events),
        ):
            with self.subTest(clock_type=clock_type, stream=stream):
                shop = Workshop(self).generate(configuration({"e": {}}, stream, clock_type=clock_type))
                shop.check_warnings()
                first, step = (1 << bits) - 2, 3 << bits - 2
                shop.record(
                    f"now = {first}; start(120); for (int i = 0; i < 50; i++, now += {step}) barectf_trace_e(ctx); finish();"
                )
                self.assertEqual(
                    [event["time"] for event in shop.events()], [first + i * step for i in range(50)]
                )
                shop.call(RUNNEL, "check", "trace")

    def test_a_clock_that_steps_back_a_little_has_not_wrapped(self):
        times = [2**32 - 9, 2**32 + 5, 2**32 - 3, 2**32 + 20]
        shop = Workshop(self).generate(configuration({"e": {}}, clock_type="uint32_t"))
        calls = "".join(f"now = {time}; barectf_trace_e(ctx);" for time in times)
        shop.record(f"start(256); {calls} finish();")
        self.assertEqual([event["time"] for event in shop.events()], times)
        self.assertIn("time steps back", shop.attempt(RUNNEL, "count", "trace").stderr)

    def test_a_clock_that_is_wide_enough_costs_nothing(self):
        stamps = {"beginning-timestamp-field-type": "uint32", "end-timestamp-field-type": "uint32"}
        narrow = {"$features": {"packet": stamps, "event-record": {"timestamp-field-type": "uint32"}}}
        for clock_type, stream in (("uint64_t", {}), ("uint32_t", narrow)):
            shop = Workshop(self).generate(configuration({"e": {}}, stream, clock_type=clock_type))
            self.assertNotIn("clock_ts", (shop.path / "barectf.h").read_text())

    def test_a_real_keeps_its_fraction_at_any_alignment(self):
        payload = structure(bit={"class": "uint", "size": 1}, a="bit-packed-float", b="byte-packed-double")
        shop = Workshop(self).generate(configuration({"e": payload}))
        shop.record("start(256); barectf_trace_e(ctx, 1, 2.77f, 2.77); finish();")
        self.assertIn("{ bit = 1, a = 2.77, b = 2.77 }", shop.babeltrace())

    def check_hand_written(self, shop):
        self.assertEqual(shop.record(HAND_WRITTEN_CALLS, *SANITIZE), [0])
        peers = [{"class": 258, "name": "ab"}, {"class": 3, "name": "long"}]
        fields = {"count": 2, "peers": peers, "kind": {"value": 1, "labels": ["text"]}, "detail": "hi"}
        expected = [row for time in range(20) for row in ((time, 7, fields), (time, 200, {}))]
        self.assertEqual([(e["time"], e["id"], e["fields"]) for e in shop.events()], expected)

    def test_hand_written_tsdl_gets_a_tracer(self):
        for why, framing in FRAMINGS.items():
            with self.subTest(why):
                shop = Workshop(self).generate(HAND_WRITTEN % framing, name="team.tsdl")
                shop.check_warnings(compilers=[("gcc", "-std=c89"), ("clang", "-xc++")])
                self.check_hand_written(shop)
                self.assertEqual(shop.babeltrace().count("\n"), 40)
                self.assertEqual((shop.trace / "metadata").read_text(), HAND_WRITTEN % framing)

    def test_other_dialects_get_the_same_tracer(self):
        source = Workshop(self)
        source.write("trace/metadata", HAND_WRITTEN % FRAMINGS["both sizes"])
        for language in "ctf2", "ctf2-prop":
            with self.subTest(language):
                text = source.call(RUNNEL, "metadata", "--to", language, "trace")
                self.check_hand_written(Workshop(self).generate(text, name="classes"))

    def test_the_drafts_get_tracers(self):
        body = """
            const struct barectf_default_e_list list = { 2, (const uint16_t[]){ 7, 65535 } };
            start(128);
            for (int i = 0; i < 20; i++)
                now += 1ull << 2 * i, barectf_trace_e(ctx, 4095 - i, i, &list);
            finish();
        """
        expected = [(4 ** (i + 1) // 3, {"a": 4095 - i, "b": i, "list": [7, 65535]}) for i in range(20)]
        for dialect, text in DRAFTS.items():
            with self.subTest(dialect):
                shop = Workshop(self).generate(text, name="classes")
                shop.check_warnings()
                self.assertEqual(shop.record(body, "-Dcpu_clock_get_value=default_clock_get_value"), [0])
                self.assertEqual([(event["time"], event["fields"]) for event in shop.events()], expected)
