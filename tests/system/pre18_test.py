"""The specification before 1.8, section by section."""

import struct

from handmade import MAGIC, UUID, UUID_TEXT, Bits, TraceCase, label, runnel

TYPES = "".join(
    f"typealias integer {{ size = {n}; signed = false }} := uint{n}_t;" for n in (1, 2, 5, 8, 16, 27, 32, 64)
)
HEADER = "packet.header := struct { uint32_t magic; uint8_t uuid[16]; uint32_t stream_id; };"
CONTEXT = """packet.context := struct {
    uint64_t timestamp_begin; uint64_t timestamp_end; uint32_t checksum; uint32_t stream_packet_count;
    uint32_t events_discarded; uint32_t cpu_id; uint16_t content_size; uint16_t packet_size;
    uint8_t stream_packet_count_bits; uint8_t compression_scheme; uint8_t encryption_scheme; uint8_t checksum_scheme;
};"""
BYTE = "fields := struct { uint8_t n; };"


def metadata(text, order="le", header=""):
    return f'{TYPES} trace {{ major = 0; minor = 1; uuid = "{UUID_TEXT}"; byte_order = {order}; {header} }}; {text}'


def event_header(id_type, extended, timestamp_type, align):
    return f"""struct header {{
        enum : {id_type} {{ compact = 0 ... {extended - 1}, extended = {extended} }} id;
        variant <id> {{
            struct {{ {timestamp_type} timestamp; }} compact;
            struct {{ uint32_t id; uint64_t timestamp; }} extended;
        }} v;
    }} align({align});
    stream {{ event.header := header; }};"""


def packet(body, *, stream=0, uuid=UUID, count=0, begin=0, discarded=0, padding=0):
    size = 8 * (64 + len(body))
    bits = (
        Bits()
        .put(MAGIC, 32)
        .raw(uuid)
        .put(stream, 32)
        .each(64, begin, begin)
        .each(32, 0, count, discarded, 3)
    )
    return bytes(bits.each(16, size, size + 8 * padding).each(8, 8, 0, 0, 0).raw(body + b"\xee" * padding))


class Types(TraceCase):
    def payloads(self, fields, data, types="", order="le"):
        text = f"{types} event {{ name = e; fields := struct {{ {fields} }}; }};"
        return self.events(self.trace(metadata(text, order), data=data), "fields")

    def test_4_1_1_to_4_1_5_integers(self):
        types = "typealias integer { size = 5; signed = true; base = x } := int5_t;"
        fields = "int5_t a; uint2_t b; integer { size = 16; byte_order = network; } c; integer { size = 72; align = 32; } d;"
        for order in ("le", "be"):
            data = Bits(order).put(-9, 5).put(2, 2).put(0x0102, 16, order="be").put(1 << 71, 72, 32)
            self.assertEqual(
                self.payloads(fields, data, types, order), [{"a": -9, "b": 2, "c": 0x0102, "d": 1 << 71}]
            )

    def test_4_1_5_characters_make_text(self):
        types = "typealias integer { size = 8; encoding = UTF8; } := utf_char;"
        self.assertEqual(self.payloads("utf_char a[4];", "é\0x".encode(), types), [{"a": "é"}])

    def test_4_1_7_a_float_may_be_bit_packed(self):
        fields = "uint5_t a; floating_point { exp_dig = 8; mant_dig = 24; align = 1; } f; uint27_t b;"
        data = Bits().put(1, 5).put(int.from_bytes(struct.pack(">f", -2.5)), 32, 1).put(2, 27)
        self.assertEqual(self.payloads(fields, data), [{"a": 1, "f": -2.5, "b": 2}])

    def test_4_1_8_an_enumeration_is_an_int_by_default(self):
        types = (
            'typealias integer { size = 16; signed = true } := int; enum e { a = -3 ... -1, "b c", d = 0 };'
        )
        got = self.payloads("enum e x;", Bits().each(16, -2, 0, 1), types)
        self.assertEqual(got, [{"x": label(-2, "a")}, {"x": label(0, "b c", "d")}, {"x": label(1)}])

    def test_4_2_1_and_6_3_a_structure_may_ask_for_alignment(self):
        got = self.payloads("uint8_t a; struct { uint8_t b; } align(32) s;", b"\1...\2...\3...\4")
        self.assertEqual(got, [{"a": 1, "s": {"b": 2}}, {"a": 3, "s": {"b": 4}}])

    def test_4_2_2_a_variant_aligns_only_its_choice(self):
        types = "variant example { uint8_t a; integer { size = 8; align = 32; } b; };"
        fields = "enum : uint8_t { a, b } choice; uint8_t n; variant example <choice> v[n];"
        got = self.payloads(fields, b"\0\1\7" + b"\1\2...\5...\6", types)
        self.assertEqual([event["v"] for event in got], [[7], [5, 6]])

    def test_4_2_2_a_typedef_takes_the_tag_where_it_stands(self):
        fields = """enum : uint8_t { a, b } x; typedef variant <x> { uint8_t a; string b; } example;
                    struct { enum : uint8_t { b, a } x; example v; } s[1];"""
        self.assertEqual(self.payloads(fields, b"\1\1hi\0")[0]["s"], [{"x": label(1, "a"), "v": "hi"}])

    def test_4_2_2_a_label_with_no_option_is_damage_only_when_chosen(self):
        text = "event { fields := struct { enum : uint8_t { a, b } t; variant <t> { uint8_t a; } v; }; };"
        events, _ = self.read(self.trace(metadata(text), data=b"\0\5\1\5"), status=1)
        self.assertEqual([event["fields"]["v"] for event in events], [5])

    def test_4_2_3_to_4_2_5_arrays_sequences_and_strings(self):
        fields = (
            "uint2_t a[2][2]; uint8_t n; typedef string words[n]; words b; string { encoding = ASCII; } c;"
        )
        got = self.payloads(fields, Bits().each(2, 0, 1, 2, 3).put(2, 8).text("p").text("").text("q"))
        self.assertEqual(got, [{"a": [[0, 1], [2, 3]], "n": 2, "b": ["p", ""], "c": "q"}])

    def test_7_2_and_7_3_1_an_inner_alias_hides_an_outer_one(self):
        got = self.payloads("struct { typedef uint16_t t; t a; } s; t b;", b"\1\1\1", "typedef uint8_t t;")
        self.assertEqual(got, [{"s": {"a": 257}, "b": 1}])

    def test_7_4_pointers_and_length_types(self):
        types = "typealias integer { size = 16; } := struct page *;"
        got = self.payloads("struct page *p; uint8_t a[uint16_t];", b"\1\0\2\0\3\4", types)
        self.assertEqual(got, [{"p": 1, "a": [3, 4]}])

    def test_appendix_c_constants(self):
        fields = "enum : uint8_t { a = 'A', b = 010u, c = 0x1fULL, \"\\x41\\101\\u00e9\" = (+3) } e; // one\n"
        got = self.payloads(fields, b"A\x08\x1f\3")
        self.assertEqual([event["e"]["labels"] for event in got], [["a"], ["b"], ["c"], ["AAé"]])


class Streams(TraceCase):
    def test_2_3_and_5_packets_of_two_streams(self):
        text = "".join(
            f"stream {{ id = {n}; {CONTEXT} }}; event {{ name = e{n}; stream_id = {n}; {BYTE} }};"
            for n in (0, 5)
        )
        first = packet(b"\1", begin=10, count=255, padding=9) + packet(b"\3", begin=30)
        trace = self.trace(metadata(text, header=HEADER), a=first, b=packet(b"\2", stream=5, begin=20))
        want = [(name, time, {"cpu_id": 3}) for name, time in (("e0", 10), ("e5", 20), ("e0", 30))]
        self.assertEqual(self.events(trace, "name", "time", "packet"), want)

    def test_5_losses_and_another_uuid_are_warnings(self):
        data = packet(b"\1", count=254) + packet(b"\2", count=1, discarded=12, uuid=bytes(16))
        events, said = self.read(
            self.trace(metadata(f"stream {{ {CONTEXT} }}; event {{ {BYTE} }};", header=HEADER), a=data)
        )
        self.assertEqual(len(events), 2)
        for pattern in (r"\b2 packets", r"discarded.*\b12\b|\b12\b.*discarded", "UUID"):
            self.assertRegex(said, pattern)

    def test_5_2_with_no_content_size_a_packet_is_full(self):
        text = f"stream {{ packet.context := struct {{ uint8_t packet_size; }}; }}; event {{ {BYTE} }};"
        got = self.events(self.trace(metadata(text), data=b"\x18\1\2\x10\3"), "fields")
        self.assertEqual(got, [{"n": 1}, {"n": 2}, {"n": 3}])

    def test_6_1_both_headers(self):
        events = f"event {{ id = 1; {BYTE} }}; event {{ id = 99999; {BYTE} }};"
        for id_bits, time_bits, align in ((5, 27, 32), (16, 32, 16)):
            extended = 2**id_bits - 1
            data = Bits().put(extended, id_bits).put(99999, 32).put((1 << 40) + 9, 64).put(0, 8)
            data.put(1, id_bits, align).put(2, time_bits).put(0, 8)
            text = event_header(f"uint{id_bits}_t", extended, f"uint{time_bits}_t", align) + events
            got = self.events(self.trace(metadata(text), data=data), "id", "time")
            self.assertEqual(got, [(99999, (1 << 40) + 9), (1, (1 << 40) + (1 << time_bits) + 2)])

    def test_6_2_a_bitmap_in_the_context_marks_missing_fields(self):
        text = event_header("uint8_t", 255, "uint8_t", 8)
        text += """event {
            context = struct { variant <id> { struct { } compact; struct { uint1_t missing_fields[2]; } extended; } v; };
            fields := struct { uint8_t a; uint8_t b; }; };"""
        data = Bits().put(255, 8).put(0, 32).put(0, 64).each(1, 1, 0).each(8, 1, 2).each(8, 0, 0, 3, 4)
        got = self.events(self.trace(metadata(text), data=data), "event_context", "fields")
        self.assertEqual(
            got, [({"v": {"missing_fields": [1, 0]}}, {"a": None, "b": 2}), ({"v": {}}, {"a": 3, "b": 4})]
        )

    def test_7_1_a_token_may_straddle_metadata_packets(self):
        text = metadata(f"event {{ name = whole; {BYTE} }};", "be").encode()
        cut = text.index(b"whole") + 2
        packets = Bits("be")
        for part in (text[:cut], text[cut:]):
            size = 8 * (35 + len(part))
            packets.put(0x75D11D57, 32).raw(UUID).each(32, 0, size, size + 32).raw(bytes(3) + part + bytes(4))
        trace = self.trace(packets, data=b"\1")
        self.assertEqual(self.events(trace, "name"), ["whole"])
        self.assertEqual(runnel("metadata", trace).stdout.rstrip(), text)

    def test_7_3_2_relative_paths_win_over_absolute_ones(self):
        text = """stream { event.context := struct { uint8_t n; uint8_t m; }; };
            event { fields := struct {
                uint8_t absolute[stream.event.context.n], earlier[m];
                struct { struct { struct { uint8_t n; } context; } event; } stream;
                struct { uint8_t dotted[.stream.event.context.n], plain[stream.event.context.n]; } s;
            }; };"""
        (got,) = self.events(self.trace(metadata(text), data=bytes([1, 0, 5, 2, 6, 7, 8, 9])), "fields")
        self.assertEqual(
            (got["absolute"], got["earlier"], got["s"]), ([5], [], {"dotted": [6, 7], "plain": [8, 9]})
        )

    def test_no_relaxation_holds_under_the_signature_of_1_8(self):
        text = metadata("event { fields := struct { uint8_t n; uint8_t a[.n]; }; };").replace(
            "false }", "false; }"
        )
        _, said = self.read(self.trace("/* CTF 1.8 */" + text, data=b"\0"), status=1)
        self.assertIn("cannot start with a dot", said)
