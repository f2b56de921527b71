"""Proposal 1.6, section by section."""

import struct

from draft_packets import close_1_6, open_1_6, type_1
from handmade import MAGIC, UUID, UUID_TEXT, Bits, TraceCase, label

PROLOGUE = f"""
    trace {{ major = 1; minor = 6; uuid = "{UUID_TEXT}"; word_size = 32; }};
    struct context {{
        uint64_t timestamp_begin; uint64_t timestamp_end;
        uint32_t checksum; uint32_t stream_packet_count; uint32_t events_discarded; uint32_t cpu_id;
        uint32_t content_size; uint32_t packet_size;
        uint8_t stream_packet_count_bits; uint8_t compression_scheme; uint8_t encryption_scheme; uint8_t checksum;
    }};
"""
TYPE_1 = "header_type = event_header_1; header_type_ext = event_header_1_ext;"
THREE = "event { name = three; id = 2; fields = struct { uint8_t a; string b; uint8_t c; }; };"


def stream(event=TYPE_1, stream_id=0):
    return (
        f"stream {{ id = {stream_id}; event {{ {event} }}; packet {{ context_type = struct context; }}; }};"
    )


def metadata(text, order="le"):
    return close_1_6(open_1_6(order).text(PROLOGUE).text(text))


def three(bits):
    return bits.put(1, 8).text("b").put(3, 8)


class Types(TraceCase):
    def payload(self, types, fields, write, order="le"):
        text = f"{types} {stream()} event {{ name = e; fields = struct {{ {fields} }}; }};"
        data = close_1_6(write(type_1(open_1_6(order), 0, 0)))
        return self.events(self.trace(metadata(text, order), data=data), "fields")[0]

    def test_4_1_1_and_7_type_names_may_hold_spaces(self):
        types = "typedef integer { size = 16; signed = true; } my small number; typedef my small number another one;"
        self.assertEqual(self.payload(types, "another one x;", lambda bits: bits.put(-5, 16)), {"x": -5})

    def test_4_1_2_types_are_packed_unless_they_ask(self):
        fields = "uint3_t a; uint3_t b; uint32_t c; integer { size = 8; align = 64; } d;"
        got = self.payload("", fields, lambda bits: bits.align(64).each(3, 1, 2).put(3, 32).put(4, 8, 64))
        self.assertEqual(got, {"a": 1, "b": 2, "c": 3, "d": 4})

    def test_4_1_3_and_4_1_5_byte_orders(self):
        fields = "uint4_t a; uint12_t b; integer { size = 16; byte_order = network; } c;"
        for order, a, b in (("le", 2, 0x341), ("be", 1, 0x234)):
            got = self.payload("", fields, lambda bits: bits.raw(b"\x12\x34\x56\x78"), order)
            self.assertEqual(got, {"a": a, "b": b, "c": 0x5678})

    def test_4_1_4_a_long_is_a_word(self):
        got = self.payload(
            "", "long a; unsigned long b; char c;", lambda bits: bits.each(32, -1, -1).put(-1, 8)
        )
        self.assertEqual(got, {"a": -1, "b": 0xFFFFFFFF, "c": -1})

    def test_4_1_7_floating_point(self):
        types = "typedef floating_point { exp_dig = 5; mant_dig = 11; byte_order = be; } half;"
        data = struct.pack(">e", 1.5) + struct.pack("<fd", 0.1, float("-inf"))
        got = self.payload(types, "half a; float b; double c;", lambda bits: bits.raw(data))
        self.assertEqual(got, {"a": 1.5, "b": 0.1, "c": "-Infinity"})

    def test_4_1_8_enumerations(self):
        types = 'enum <uint8_t> size { small = 1 ... 9, next, "rather big" = 5 ... 200, };'
        fields = "enum size a; enum size b; enum { ZERO, TEN = 10, ELEVEN } c;"
        got = self.payload(types, fields, lambda bits: bits.each(8, 2, 10).put(11, 32))
        self.assertEqual(
            got, {"a": label(2, "small"), "b": label(10, "next", "rather big"), "c": label(11, "ELEVEN")}
        )

    def test_4_2_1_and_6_3_structures_align_but_do_not_pad(self):
        types = "struct inner { integer { size = 32; align = 32; } a; uint8_t b; };"
        got = self.payload(
            types,
            "uint8_t x; struct inner y; struct { uint8_t c; } z;",
            lambda b: b.put(1, 8).put(2, 32, 32).each(8, 3, 4),
        )
        self.assertEqual(got, {"x": 1, "y": {"a": 2, "b": 3}, "z": {"c": 4}})

    def test_4_2_2_arrays_in_every_spelling(self):
        types = "typedef array { length = 2; elem_type = uint8_t; } p; typedef p q[2];"
        fields = "q a; array { length = 1; elem_type = char; } b; uint4_t c[2];"
        got = self.payload(types, fields, lambda bits: bits.each(8, 1, 2, 3, 4, 65).each(4, 5, 6))
        self.assertEqual(got, {"a": [[1, 2], [3, 4]], "b": [65], "c": [5, 6]})

    def test_4_2_3_and_4_2_4_sequences_and_strings(self):
        types = "typedef string { encoding = ASCII; } word; typedef word words[uint8_t];"
        fields = "words a; sequence { length_type = short; elem_type = long; } b; long c[int];"
        got = self.payload(
            types, fields, lambda b: b.put(2, 8).text("x").text("y").put(1, 16).each(32, -7, 0)
        )
        self.assertEqual(got, {"a": ["x", "y"], "b": [-7], "c": []})

    def test_4_2_3_a_negative_length_is_damage(self):
        text = stream() + "event { fields = struct { char a[char]; }; };"
        data = close_1_6(type_1(open_1_6(), 0, 0).put(-128, 8).raw(bytes(128)))
        events, said = self.read(self.trace(metadata(text), data=data), status=1)
        self.assertEqual(events, [])
        self.assertIn("negative", said)


class Streams(TraceCase):
    def test_2_and_5_1_the_header_selects_the_stream(self):
        text = stream(stream_id=4) + stream("", 9) + "event { name = four; stream = 4; };"
        text += "event { name = nine; stream = 9; fields = struct { char c; }; };"
        four = close_1_6(type_1(open_1_6(stream=4, cpu=1), 0, 8))
        nine = close_1_6(open_1_6(stream=9, cpu=2, times=(5, 6)).put(0, 8))
        got = self.events(self.trace(metadata(text), a=four, b=nine), "name", "time", "packet")
        self.assertEqual(got, [("nine", 5, {"cpu_id": 2}), ("four", 8, {"cpu_id": 1})])

    def test_3_content_ends_on_a_byte_before_the_padding(self):
        text = stream() + "event { fields = struct { uint3_t a; }; };"
        data = b"".join(close_1_6(type_1(open_1_6(count=n), 0, n).put(n, 3), 7 * n) for n in (1, 2, 3))
        self.assertEqual(
            self.events(self.trace(metadata(text), data=data), "fields"), [{"a": n} for n in (1, 2, 3)]
        )

    def test_5_a_packet_of_another_trace_is_skipped(self):
        packets = [close_1_6(three(type_1(open_1_6(uuid=u), 2, t))) for u, t in ((bytes(16), 1), (UUID, 2))]
        events, said = self.read(self.trace(metadata(stream() + THREE), data=b"".join(packets)), status=1)
        self.assertEqual([event["time"] for event in events], [2])
        self.assertIn("data", said)

    def test_5_losses_are_warnings(self):
        data = close_1_6(open_1_6(count=2**32 - 1)) + close_1_6(open_1_6(count=6, discarded=13))
        _, said = self.read(self.trace(metadata(stream()), data=data))
        self.assertRegex(said, r"\b6 packets")
        self.assertRegex(said, r"discarded.*\b13\b|\b13\b.*discarded")

    def test_5_2_only_the_sizes_are_needed(self):
        text = (
            "stream { packet { context_type = struct { uint16_t content_size; uint16_t packet_size; }; }; };"
        )
        packet = three(Bits().put(MAGIC, 32).raw(UUID).put(0, 32).each(16, 32, 33)).put(0xEE, 8)
        trace = self.trace(metadata(text + THREE.replace("id = 2;", "")), data=bytes(packet) * 2)
        self.assertEqual(self.events(trace, "time", "id"), [(None, 0)] * 2)

    def test_6_1_1_and_6_1_2_a_missing_field_keeps_its_space(self):
        bits = three(type_1(open_1_6(), 31, 0).put(2, 32).put(1 << 30, 64).each(1, 0, 1, 0))
        data = close_1_6(three(type_1(bits, 2, 6)))
        got = self.events(self.trace(metadata(stream() + THREE), data=data), "time", "fields")
        self.assertEqual(
            got, [(1 << 30, {"a": 1, "b": None, "c": 3}), ((1 << 30) + 6, {"a": 1, "b": "b", "c": 3})]
        )

    def test_6_1_3_and_6_1_4_type_2_aligned(self):
        types = "".join(f"typedef integer {{ size = {n}; align = {n}; }} uint{n}_t;" for n in (16, 32, 64))
        bits = three(open_1_6("be").put(9, 32).put(2, 16))
        three(bits.put(0, 32, 32).put(65535, 16).put(1 << 36, 64, 64).put(2, 32).each(1, 1, 0, 1))
        text = types + stream("header_type = struct event_header_2;") + THREE
        got = self.events(self.trace(metadata(text, "be"), data=close_1_6(bits)), "time", "fields")
        self.assertEqual(got, [(9, {"a": 1, "b": "b", "c": 3}), (1 << 36, {"a": None, "b": "b", "c": None})])

    def test_6_2_event_context(self):
        text = stream(TYPE_1 + "context_type = struct { uint pid; uint16_t payload_size; };") + THREE
        data = close_1_6(three(type_1(open_1_6(), 2, 0).put(77, 32).put(4, 16)))
        self.assertEqual(
            self.events(self.trace(metadata(text), data=data), "context"), [{"pid": 77, "payload_size": 4}]
        )

    def test_7_metadata_grows_by_packets(self):
        grown = close_1_6(open_1_6().text(PROLOGUE).text(stream()), 11) + close_1_6(
            open_1_6(count=1).text(THREE)
        )
        data = close_1_6(three(type_1(open_1_6(), 2, 0)))
        self.assertEqual(self.events(self.trace(grown, data=data), "name"), ["three"])
