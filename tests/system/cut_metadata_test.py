"""Metadata that is cut at any byte gives only events that were recorded, and an error for the others."""

import itertools
import json
import struct
from collections import defaultdict

from draft_packets import close_1_1, close_1_6, open_1_1, open_1_6, type_1
from handmade import MAGIC, TraceCase, runnel

START = """/* CTF 1.8 */
typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; u8 stream_id; }; };
"""
CLOCK = "clock { name = c; freq = 1000; offset_s = 5; };\n"
MAPPED = "typealias integer { size = 32; map = clock.c.value; } := stamp;\n"
UNMAPPED = "typealias u32 := stamp;\n"
STREAM = """stream {
  id = 0; packet.context := struct { u32 packet_size; }; // not the end: };
  event.header := struct { u8 id; stamp timestamp; };
};
"""
SPEED = 'event { name = "speed};"; id = 0; stream_id = 0; fields := struct { u8 rpm; }; };\n'
FAULT = "event {\n name = fault; id = 1; stream_id = 0; fields := struct { u8 code; };\n};\n"
BODY = b"".join(struct.pack("<BIB", n // 2, 1000 * n, 90 + n) for n in range(4))
DATA = struct.pack("<IBI", MAGIC, 0, 8 * (9 + len(BODY))) + BODY


def in_packets(pieces, version=b"\1\x08", padding=3, order="<"):
    packets = []
    for piece in pieces:
        bits = 8 * (35 + len(version) + len(piece))
        header = struct.pack(order + "I20xII3x", 0x75D11D57, bits, bits + 8 * padding) + version
        packets.append(header + piece.encode() + bytes(padding))
    return packets


class Cuts(TraceCase):
    def cut_everywhere(self, metadata, skipped=(), **files):
        """Returns how many events each size gives. One run reads all the cuts, each as a trace of its own."""
        root = self.folder()
        sizes = [size for size in range(1, len(metadata) + 1) if size not in skipped]
        for size in sizes:
            (root / str(size)).mkdir()
            for name, content in {"metadata": metadata[:size], **files}.items():
                (root / str(size) / name).write_bytes(content)
        done = runnel("print", "--verbose", "--format=jsonl", root)
        got = defaultdict(list)
        for event in map(json.loads, done.stdout.splitlines()):
            size, event["stream"] = event["stream"].split("/")
            got[int(size)].append(event)
        errors = [line for line in done.stderr.decode().splitlines() if ": error: " in line]
        refused = {int(line.removeprefix(f"{root}/").split("/")[0]) for line in errors}
        recorded = got[len(metadata)]
        self.assertTrue(recorded and len(metadata) not in refused, errors[-1:])
        for size in sizes:
            self.assertEqual([event for event in got[size] if event not in recorded], [], metadata[:size])
            self.assertTrue(got[size] == recorded or size in refused, metadata[:size])
        return {size: len(got[size]) for size in sizes}

    def test_every_order_of_the_blocks(self):
        for blocks in itertools.permutations((CLOCK, STREAM, SPEED + FAULT)):
            text = START + MAPPED + "".join(blocks)
            self.cut_everywhere(text.encode(), range(len(START)), data=DATA)

    def test_events_that_name_no_stream(self):
        text = (START + CLOCK + MAPPED + SPEED + FAULT + STREAM).replace(" stream_id = 0;", "")
        self.cut_everywhere(text.encode(), data=DATA)
        events, said = self.read(
            self.trace(START + text[text.index("event {") : text.index("stream {")], data=DATA), status=1
        )
        self.assertEqual(events, [])
        self.assertIn("no stream block with a header", said)

    def test_whole_classes_are_kept_however_the_lines_are_laid_out(self):
        whole = START + CLOCK + MAPPED + STREAM + SPEED
        counts = self.cut_everywhere((whole + FAULT).encode(), range(len(START)), data=DATA)
        self.assertEqual({counts[len(whole) + more] for more in range(len(FAULT) - 1)}, {2})

    def test_a_clock_that_no_type_names(self):
        """A text that ends between two blocks is whole for all that anyone can tell, unless packets say not."""
        blocks = [START + UNMAPPED, STREAM, SPEED, FAULT, CLOCK]
        ends = itertools.accumulate(map(len, blocks[:-1]))
        between = {end - spaces for end in ends for spaces in (0, 1)}
        self.cut_everywhere("".join(blocks).encode(), between, data=DATA)
        packets = in_packets(blocks)
        between = set(itertools.accumulate(map(len, packets[:-1])))
        self.cut_everywhere(b"".join(packets), between, data=DATA)

    def test_packets_and_utf16(self):
        blocks = [START + CLOCK + MAPPED, SPEED, FAULT, STREAM]
        self.cut_everywhere(b"".join(in_packets(blocks)), data=DATA)
        self.cut_everywhere(b"".join(in_packets(blocks, version=b"")), data=DATA)
        self.cut_everywhere("".join(blocks).encode("utf-16"), range(2 * len(blocks[0])), data=DATA)

    def test_json(self):
        trace = self.trace(START + CLOCK + MAPPED + STREAM + SPEED + FAULT)
        for language in ("ctf2", "ctf2-prop"):
            text = runnel("metadata", "--to", language, trace).stdout.translate(None, b" \n")
            self.cut_everywhere(text.replace(b"CTF2", b"CTF 2"), range(len(text) // 2), data=DATA)

    def test_a_lone_class_that_the_data_does_not_name(self):
        def event(number):
            member = {"name": "s", "field-class": {"type": "null-terminated-string"}}
            payload = {"type": "structure", "member-classes": [member]}
            return {"type": "event-record-class", "id": number, "payload-field-class": payload}

        fragments = [{"type": "preamble", "version": 2}, {"type": "data-stream-class"}, event(1), event(0)]
        text = "".join("\x1e" + json.dumps(fragment) for fragment in fragments).encode()
        last = text.rindex(b"\x1e")
        self.cut_everywhere(text, (last, last + 1), data=b"a\0")

    def test_the_oldest_drafts(self):
        event = "event { name = e; id = 1; fields = struct { uint8_t n; }; };"
        context = (
            "uint64_t timestamp_begin, timestamp_end; uint32_t a, b, c, d, content_size, packet_size, e;"
        )
        stream = f"stream {{ event {{ header_type = event_header_1; }}; packet {{ context_type = struct {{ {context} }}; }}; }};"
        metadata = b"".join(close_1_6(open_1_6().text(text), 2) for text in (event, stream))
        self.cut_everywhere(metadata, data=close_1_6(type_1(open_1_6(), 1, 7).put(9, 8)))
        sections = [
            f"section {{ name = {name}; event {{ header_type = type1; }} }} event {{ name = {name}; id = 1; section = {name}; }}"
            for name in "ab"
        ]
        metadata = b"".join(close_1_1(open_1_1().text(text), 2) for text in sections)
        data = close_1_1(type_1(open_1_1(), 1, 7))
        self.cut_everywhere(metadata, a=data, b=data)

    def test_the_message_says_what_is_missing(self):
        for text, message in (
            (START + SPEED + FAULT[:20], "metadata ends here; no stream block is left"),
            (START + SPEED, "names its stream, but there is no stream block; is the metadata cut short?"),
            (START + UNMAPPED + STREAM + SPEED + FAULT[:20], "metadata ends here; no clock is left"),
        ):
            events, said = self.read(self.trace(text, data=DATA), status=1)
            self.assertEqual(events, [])
            self.assertIn(message, said)


class Invalid(TraceCase):
    WHOLE = START + CLOCK + MAPPED + STREAM + SPEED + FAULT

    def assert_read_but_invalid(self, metadata, message):
        trace = self.trace(metadata, data=DATA)
        self.assertEqual(len(self.read(trace)[0]), 4)
        checked = runnel("check", trace)
        self.assertEqual(checked.returncode, 1)
        self.assertIn(message, checked.stderr.decode())

    def test_an_event_names_its_stream_where_there_are_several(self):
        text = self.WHOLE.replace(" stream_id = 0;", "", 1)
        self.assertEqual(len(self.events(self.trace(text, data=DATA), "name")), 4)
        self.assert_read_but_invalid(text + "stream { id = 1; };", "does not say which of the streams")

    def test_metadata_packets_have_the_byte_order_of_the_trace(self):
        self.assertEqual(len(self.events(self.trace(*in_packets([self.WHOLE]), data=DATA), "name")), 4)
        self.assert_read_but_invalid(*in_packets([self.WHOLE], order=">"), "in the other byte order")
