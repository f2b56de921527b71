"""CTF2-PROP-1.0, section by section."""

import json
import struct

from handmade import MAGIC, UUID, UUID_TEXT, Bits, TraceCase, label, runnel

PACKET_HEADER = "trace-packet-header"
PACKET_CONTEXT = "data-stream-packet-context"
EVENT_HEADER = "data-stream-event-record-header"
PAYLOAD = "event-record-payload"


def spelled(**properties):
    return {key.replace("_", "-"): value for key, value in properties.items()}


def kind(name, **properties):
    return spelled(field_type=name, **properties)


def fields(**types):
    return [spelled(name=name, field_type=field_type) for name, field_type in types.items()]


def structure(**types):
    return kind("struct", fields=fields(**types))


def tag(name, scope, *path, **properties):
    return spelled(tag=name, path={"scope": scope, "path": path}, **properties)


def clock_tag(when, name, scope, *path):
    return tag(f"update-data-stream-clock-{when}", scope, *path, data_stream_clock_class_name=name)


def clock(name, freq=10**9, **properties):
    return spelled(fragment="data-stream-clock-class", name=name, freq=freq, **properties)


def stream(**properties):
    return spelled(fragment="data-stream-class", **properties)


def event(payload="u8", **properties):
    return spelled(fragment="event-record-class", payload_field_type=payload, **properties)


def metadata(*fragments, order="le", **trace):
    aliases = [
        spelled(fragment="field-type-alias", name=f"u{n}", field_type=kind("int", size=n, alignment=8))
        for n in (8, 32)
    ]
    return json.dumps(
        ["CTF 2", *aliases, spelled(fragment="trace-class", default_byte_order=order, **trace), *fragments]
    )


class FieldTypes(TraceCase):
    def payloads(self, data, order="le", **types):
        return self.events(
            self.trace(metadata(stream(), event(structure(**types)), order=order), data=data), "fields"
        )

    def test_null_only_aligns(self):
        got = self.payloads(b"\1.\2", a="u8", n=kind("null", alignment=16), b="u8")
        self.assertEqual(got, [{"a": 1, "n": None, "b": 2}])

    def test_bit_arrays_booleans_and_integers_are_bit_packed(self):
        types = {
            "a": kind("bitarray", size=3),
            "b": kind("bool", size=8),
            "c": kind("bool", size=1),
            "d": kind("int", size=68, signed=True),
        }
        for order in ("le", "be"):
            data = Bits(order).put(5, 3).put(0x40, 8, 1).put(0, 1).put(-(1 << 67), 68)
            self.assertEqual(
                self.payloads(data, order, **types), [{"a": 5, "b": True, "c": False, "d": -(1 << 67)}]
            )

    def test_a_float_is_known_by_its_size(self):
        data = struct.pack("<e", 0.5) + struct.pack(">d", 1e300) + (0xC000_8000 << 96).to_bytes(16, "little")
        got = self.payloads(
            data,
            a=kind("float", size=16),
            b=kind("float", size=64, byte_order="be"),
            c=kind("float", size=128),
        )
        self.assertEqual(got, [{"a": 0.5, "b": 1e300, "c": -3.0}])

    def test_enumerations_with_constant_integer_objects(self):
        members = {
            "low": [{"lower": {"base": 2, "value": "-110"}, "upper": 0}],
            "odd": [-1, {"base": 16, "value": "2b"}],
        }
        got = self.payloads(
            Bits().each(8, -6, -1, 43, 2),
            e=kind("enum", size={"base": 8, "value": "10"}, signed=True, members=members),
        )
        self.assertEqual(
            [each["e"] for each in got],
            [label(-6, "low"), label(-1, "low", "odd"), label(43, "odd"), label(2)],
        )

    def test_variable_length_fields(self):
        got = self.payloads(
            b"\xac\x7e" + b"\x80\x80\x00" + b"\xac\x7e" + b"." + b"\x80" * 10 + b"\x01" + b"\x7f",
            a=kind("varbitarray"),
            b=kind("varbool"),
            c=kind("varint", signed=True),
            d=kind("varint", alignment=32),
            e=kind("varenum", signed=True, members={"none": [-1]}),
        )
        self.assertEqual(got, [{"a": 16172, "b": False, "c": -212, "d": 1 << 70, "e": label(-1, "none")}])

    def test_strings_text_arrays_and_text_sequences(self):
        got = self.payloads(
            b"\3.hi\0" + b"a\0?" + "é!".encode(),
            n="u8",
            a=kind("string", alignment=16),
            b=kind("textarray", length=3),
            c=kind("textsequence", length=["n"]),
        )
        self.assertEqual(got, [{"n": 3, "a": "hi", "b": "a", "c": "é!"}])

    def test_structures_arrays_and_sequences_align(self):
        got = self.payloads(
            b"\0.\1.\2\3..\4",
            n="u8",
            s=kind("struct", alignment=16, fields=fields(x="u8")),
            a=kind("array", alignment=32, length=2, element_field_type="u8"),
            q=kind("sequence", alignment=64, length=["n"], element_field_type="u8"),
            z="u8",
        )
        self.assertEqual(got, [{"n": 0, "s": {"x": 1}, "a": [2, 3], "q": [], "z": 4}])

    def test_a_path_crosses_a_variant_and_may_then_fail(self):
        payload = structure(
            t=kind("enum", size=8, members={"one": [0], "two": [1], "text": [2]}),
            v=kind("variant", tag=["t"], choices=fields(one="u8", two="u32", text=kind("string"))),
            s=structure(q=kind("sequence", length=["v"], element_field_type="u8")),
        )
        data = b"\0\1\7" + b"\1\2\0\0\0\5\6" + b"\2x\0\1\1"
        events, _ = self.read(self.trace(metadata(stream(), event(payload)), data=data), status=1)
        self.assertEqual([each["fields"]["s"]["q"] for each in events], [[7], [5, 6]])

    def test_the_views_of_a_union_must_end_together(self):
        union = kind("union", fields=fields(text=kind("string"), future=kind("decimal"), number="u32"))
        events, _ = self.read(
            self.trace(metadata(stream(), event(union)), data=b"abc\0" + b"a\0\0\0"), status=1
        )
        self.assertEqual(
            [each["fields"] for each in events], [{"value": {"text": "abc", "number": 0x636261}}]
        )


class Streams(TraceCase):
    def test_tags_give_any_field_its_meaning(self):
        header = structure(m="u32", u=kind("array", element_field_type="u8"), ids=structure(c="u8", s="u8"))
        header_tags = [
            tag("magic", PACKET_HEADER, "m"),
            tag("uuid", PACKET_HEADER, "u"),
            tag("data-stream-class-id", PACKET_HEADER, "ids", "c"),
            tag("data-stream-id", PACKET_HEADER, "ids", "s"),
        ]
        context = structure(sizes=structure(total="u32", content=kind("varint")), packet_size="u8")
        tags = [
            tag("packet-total-size", PACKET_CONTEXT, "sizes", "total"),
            tag("packet-content-size", PACKET_CONTEXT, "sizes", "content"),
            tag("event-record-class-id", EVENT_HEADER),
        ]
        text = metadata(
            stream(),
            stream(id=3, packet_context_field_type=context, event_record_header_field_type="u8", tags=tags),
            event(id=45, parent_data_stream_class_id=3),
            uuid=UUID_TEXT,
            packet_header_field_type=header,
            tags=header_tags,
        )
        packet = (
            Bits()
            .put(MAGIC, 32)
            .raw(UUID)
            .each(8, 3, 0)
            .put(8 * 32, 32)
            .raw(b"\xf8\1")
            .each(8, 99, 45, 6, 0xEE)
        )
        got = self.events(self.trace(text, data=bytes(packet) * 2), "id", "name", "packet", "fields")
        self.assertEqual(got, [(45, None, {"packet_size": 99}, {"value": 6})] * 2)

    def test_counters_report_losses(self):
        names = {
            "size": "packet-total-size",
            "n": "packet-sequence-number",
            "lost": "discarded-event-record-count",
        }
        tags = [tag(meaning, PACKET_CONTEXT, name) for name, meaning in names.items()]
        text = metadata(stream(packet_context_field_type=structure(size="u8", n="u8", lost="u8"), tags=tags))
        _, said = self.read(self.trace(text, data=bytes([24, 0, 0, 24, 5, 17])))
        self.assertRegex(said, r"\b4 packets")
        self.assertRegex(said, r"discarded.*\b17\b|\b17\b.*discarded")

    def test_an_event_has_four_scopes(self):
        length = {"scope": "data-stream-event-record-context", "path": []}
        text = metadata(
            stream(event_record_header_field_type="u8", event_record_context_field_type="u8"),
            event(kind("textsequence", length=length), context_field_type=structure(a="u8")),
        )
        got = self.events(self.trace(text, data=b"\7\2\3hi"), "context", "event_context", "fields")
        self.assertEqual(got, [({"value": 2}, {"a": 3}, {"value": "hi"})])

    def test_user_attributes_name_a_class_and_are_kept(self):
        attributes = {"diamon.org/ctf/ns/std": {"name": "e"}, "": [-17.22, None]}
        trace = self.trace(metadata(stream(), event(user_attrs=attributes)), data=b"\0")
        self.assertEqual(self.events(trace, "name"), ["e"])
        self.assertEqual(
            json.loads(runnel("metadata", "--to", "ctf2-prop", trace).stdout)[-1]["user-attrs"], attributes
        )


class Clocks(TraceCase):
    def times(self, data, *fragments, **trace):
        return self.events(self.trace(metadata(*fragments, **trace), data=data), "time")

    def test_offsets_and_wrapping(self):
        timed = stream(
            event_record_header_field_type=kind("varint"), tags=[clock_tag("now", "c", EVENT_HEADER)]
        )
        got = self.times(
            b"\x7f." + b"\2.", clock("c", 1000, offset_seconds=5, offset_cycles=3), timed, event()
        )
        self.assertEqual(got, [5_130_000_000, 5_133_000_000])

    def test_each_clock_has_its_own_value(self):
        tags = [clock_tag("now", "a", EVENT_HEADER, "y"), clock_tag("now", "b", EVENT_HEADER, "x")]
        timed = stream(event_record_header_field_type=structure(x="u8", y="u8"), tags=tags)
        self.assertEqual(
            self.times(bytes([200, 1, 0, 100, 2, 0]), clock("b", 1), clock("a"), timed, event()), [1, 2]
        )

    def test_a_payload_moves_the_clock_for_later_events(self):
        timed = stream(event_record_header_field_type="u8", tags=[clock_tag("now", "c", EVENT_HEADER)])
        data = Bits().put(1, 8).put(0x5000, 32).put(2, 8).put(0x6000, 32)
        self.assertEqual(
            self.times(data, clock("c"), timed, event("u32", tags=[clock_tag("now", "c", PAYLOAD)])),
            [1, 0x5002],
        )

    def test_a_delayed_update_follows_the_last_event_of_its_own_stream(self):
        timed = stream(
            packet_context_field_type=structure(size="u8", end="u32"),
            event_record_header_field_type="u8",
            tags=[
                tag("packet-total-size", PACKET_CONTEXT, "size"),
                clock_tag("after-packet", "c", PACKET_CONTEXT, "end"),
                clock_tag("now", "c", EVENT_HEADER),
            ],
        )
        data = Bits()
        for stream_id, end, time in ((0, 0x7000, 1), (1, 0x300, 2), (1, 0x400, 3), (0, 0x8000, 4)):
            data.each(8, stream_id, 64).put(end, 32).each(8, time, 0)
        header = {"packet_header_field_type": "u8", "tags": [tag("data-stream-id", PACKET_HEADER)]}
        self.assertEqual(self.times(data, clock("c"), timed, event(), **header), [1, 2, 0x303, 0x7004])
