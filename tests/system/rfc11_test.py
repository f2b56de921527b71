"""RFC 1.1, section by section."""

import struct

from draft_packets import close_1_1, open_1_1, type_1
from handmade import TraceCase, label

SECTION = "section { name = s; event { header_type = %s; } }"
TWO_EVENTS = """
    event { name = tick; id = 1; section = s; fields = type { parent = struct; fields = { { uint8_t, n } }; }; }
    event { name = "far away"; id = 70000; section = s; }
"""
PLAIN = SECTION % "type1" + TWO_EVENTS
ALIGNED = "".join(f"type uint{n}_t {{ parent = integer; size = {n}; align = {n}; }}" for n in (16, 32, 64))


def metadata(text, order="le"):
    return close_1_1(open_1_1(order).text(text))


def ticks(*times, padding=0, **header):
    bits = open_1_1(**header)
    for time in times:
        type_1(bits, 1, time).put(time & 0xFF, 8)
    return close_1_1(bits, padding)


class Types(TraceCase):
    def payload(self, types, fields, write, order="le"):
        text = f"{types} {SECTION % 'type1'} event {{ fields = type {{ parent = struct; fields = {{ {fields} }}; }}; }}"
        data = close_1_1(write(type_1(open_1_1(order), 0, 0)))
        return self.events(self.trace(metadata(text, order), s=data), "fields")[0]

    def test_4_1_1_a_child_overrides_its_parents(self):
        types = """abstract_type wide { parent = integer; size = 64; signed = true; }
                   abstract_type narrow { parent = wide; size = 8; }
                   type a { parent = narrow; } type b { parent = a; signed = false; }"""
        got = self.payload(types, "{ a, x }, { b, y }", lambda bits: bits.each(8, 0xFE, 0xFE))
        self.assertEqual(got, {"x": -2, "y": 254})

    def test_4_1_2_and_6_3_the_payload_aligns_like_its_widest_member(self):
        types = "type natural { parent = integer; size = 64; align = 64; }"
        got = self.payload(types, "{ uint8_t, x }, { natural, y }", lambda b: b.put(1, 8, 64).put(2, 64, 64))
        self.assertEqual(got, {"x": 1, "y": 2})

    def test_4_1_3_native_is_the_order_of_the_magic(self):
        types = "".join(
            f"type {o}16 {{ parent = uint16_t; byte_order = {o}; }}" for o in ("native", "network", "le")
        )
        for order, native in (("le", 0x0201), ("be", 0x0102)):
            fields = "{ native16, a }, { network16, b }, { le16, c }"
            got = self.payload(types, fields, lambda bits: bits.raw(b"\1\2" * 3), order)
            self.assertEqual(got, {"a": native, "b": 0x0102, "c": 0x0201})

    def test_4_1_4_and_4_1_5_integers_cross_bytes(self):
        types = "type int5_t { parent = integer; size = 5; signed = true; align = 1; }"
        for order, want in (("le", {"a": -15, "b": 0x165}), ("be", {"a": -10, "b": 0x12C})):
            got = self.payload(
                types, "{ int5_t, a }, { uint11_t, b }", lambda bits: bits.raw(b"\xb1\x2c"), order
            )
            self.assertEqual(got, want)

    def test_4_1_7_floating_point(self):
        types = "type real { parent = floating_point; exp_dig = 11; mant_dig = 53; }"
        self.assertEqual(
            self.payload(types, "{ real, x }", lambda b: b.raw(struct.pack("<d", -0.3))), {"x": -0.3}
        )

    def test_4_1_8_enumerations(self):
        types = 'type e { .parent = enum; size = 4; .map = { { 1, on }, { 2, "half on" }, }; }'
        got = self.payload(types, "{ e, a }, { e, b }", lambda bits: bits.each(4, 2, 9))
        self.assertEqual(got, {"a": label(2, "half on"), "b": label(9)})

    def test_4_2_1_and_4_2_2_structures_have_no_tail_padding(self):
        types = """type pair { parent = struct; fields = { { type { parent = uint16_t; align = 16; }, a }, { uint8_t, b } }; }
                   type pairs { parent = array; length = 2; elem_type = pair; }"""
        got = self.payload(
            types, "{ pairs, p }, { uint8_t, z }", lambda bits: bits.raw(b"\1\0\2\xff\3\0\4\5")
        )
        self.assertEqual(got, {"p": [{"a": 1, "b": 2}, {"a": 3, "b": 4}], "z": 5})

    def test_4_2_3_a_sequence_starts_with_its_length_and_pads_even_when_empty(self):
        types = "type q { parent = sequence; length_type = uint8_t; elem_type = type { parent = uint; align = 32; }; }"
        got = self.payload(
            types,
            "{ q, a }, { q, b }, { uint8_t, z }",
            lambda b: b.put(1, 8).put(9, 32, 32).put(0, 8).put(7, 8, 32),
        )
        self.assertEqual(got, {"a": [9], "b": [], "z": 7})

    def test_4_2_4_strings(self):
        types = "type ascii { parent = string; encoding = ASCII; }"
        got = self.payload(types, "{ string, a }, { ascii, b }", lambda bits: bits.text("né").text(""))
        self.assertEqual(got, {"a": "né", "b": ""})


class Sections(TraceCase):
    def test_2_a_file_belongs_to_the_section_of_its_name(self):
        text = (
            PLAIN
            + "section { name = s_1; event { header_type = type1; } } event { name = other; id = 1; section = s_1; }"
        )
        other = close_1_1(type_1(open_1_1(), 1, 20))
        trace = self.trace(metadata(text), s_0=ticks(10), s_1=other, s_12=ticks(30))
        self.assertEqual(
            self.events(trace, "stream", "name"), [("s_0", "tick"), ("s_1", "other"), ("s_12", "tick")]
        )
        (trace / "lost").write_bytes(ticks(40))
        events, said = self.read(trace, status=1)
        self.assertEqual(len(events), 3)
        self.assertIn("lost", said)

    def test_3_packets_vary_in_size(self):
        data = ticks(1, 2, padding=5) + ticks(count=1) + ticks(3, count=2, padding=300)
        self.assertEqual(self.events(self.trace(metadata(PLAIN), any_name=data), "time"), [1, 2, 3])

    def test_5_a_packet_of_another_session_is_skipped(self):
        data = ticks(1) + ticks(2, session=8) + ticks(3, count=1)
        events, said = self.read(self.trace(metadata(PLAIN), s=data), status=1)
        self.assertEqual([event["time"] for event in events], [1, 3])
        self.assertIn("53", said)

    def test_5_the_counter_wraps_at_its_significant_bits(self):
        whole = b"".join(ticks(count=count, count_bits=4) for count in (14, 15, 0))
        self.assertEqual(self.events(self.trace(metadata(PLAIN), s=whole), "time"), [])
        _, said = self.read(
            self.trace(metadata(PLAIN), s=ticks(count=14, count_bits=4) + ticks(count=2, count_bits=4))
        )
        self.assertRegex(said, r"\b3 packets")

    def test_5_discarded_events(self):
        _, said = self.read(self.trace(metadata(PLAIN), s=ticks(1) + ticks(2, count=1, discarded=41)))
        self.assertRegex(said, r"discarded.*\b41\b|\b41\b.*discarded")

    def test_5_the_begin_time_gives_the_high_bits(self):
        begin = (5 << 27) + 100
        trace = self.trace(metadata(PLAIN), s=ticks(200, 50, times=(begin, 1 << 40)))
        self.assertEqual(
            self.events(trace, "time", "packet"), [((5 << 27) + 200, None), ((6 << 27) + 50, None)]
        )

    def test_6_1_1_and_6_1_2_type_1(self):
        for types, word, long in (("", 8, 8), (ALIGNED, 32, 64)):
            bits = open_1_1()
            for time in (1 << 33, 1 << 34):
                type_1(bits.align(word), 31, 999).put(70000, 32).put(time, 64, long)
                type_1(bits.align(word), 1, 4).put(0, 8)
            got = self.events(self.trace(metadata(types + PLAIN), s=close_1_1(bits)), "id", "time")
            self.assertEqual(
                got, [(70000, 1 << 33), (1, (1 << 33) + 4), (70000, 1 << 34), (1, (1 << 34) + 4)]
            )

    def test_6_1_3_and_6_1_4_type_2(self):
        for types, word, long in (("", 8, 8), (ALIGNED, 32, 64)):
            bits = open_1_1("be").put(5, 32).put(1, 16).put(0, 8)
            bits.put(0, 32, word).put(65535, 16).put(1 << 35, 64, long).put(70000, 32)
            trace = self.trace(metadata(types + SECTION % "type2" + TWO_EVENTS, "be"), s=close_1_1(bits))
            self.assertEqual(self.events(trace, "name", "time"), [("tick", 5), ("far away", 1 << 35)])

    def test_6_2_the_context_ends_with_the_payload_size(self):
        text = """section { name = s; event { header_type = type1; context { event_size = true;
                  type ctx { parent = struct; fields = { { uint, pid } }; } } } }"""
        data = close_1_1(type_1(open_1_1(), 1, 0).put(321, 32).put(1, 16).put(9, 8))
        got = self.events(self.trace(metadata(text + TWO_EVENTS), s=data), "context", "fields")
        self.assertEqual(got, [({"pid": 321, "payload_size": 1}, {"n": 9})])

    def test_7_metadata_is_strings_in_packets(self):
        first = close_1_1(open_1_1().text("trace { major = 1; minor = 1; }").text("section { name = s;"), 9)
        second = close_1_1(
            open_1_1(count=1).text("event { header_type = type1; } } /* done */").text(TWO_EVENTS)
        )
        self.assertEqual(self.events(self.trace(first + second, s=ticks(3)), "fields"), [{"n": 3}])
