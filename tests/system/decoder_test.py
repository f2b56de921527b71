"""Plans, templates and the general decoder, against the plain decoder, on seeded random classes and data."""

import json
import random

from handmade import Bits, TraceCase, runnel
from plain_decoder import BadData, Classes, Decoder, structure

PACKET_BYTES = 160
CLASS_COUNT = 4
FREQUENCY = 168_000_001


def make_header(classes):
    """Plain, or compact with an extended form."""
    stamp = classes.unsigned(classes.random.choice([5, 16, 27]), roles=["default-clock-timestamp"])
    number = classes.unsigned(2, roles=["event-record-class-id"])
    if classes.random.random() < 0.5:
        return structure({"id": number, "time": stamp})
    extended = structure({"long_id": number, "time": classes.unsigned(32, roles=["default-clock-timestamp"])})
    options = [
        {"selector-field-ranges": [[0, 2]], "field-class": structure({"time": stamp})},
        {"selector-field-ranges": [[3, 3]], "field-class": extended},
    ]
    return structure(
        {
            "id": number,
            "v": {"type": "variant", "selector-field-location": {"path": ["id"]}, "options": options},
        }
    )


class RandomTrace:
    def __init__(self, seed):
        self.random = random.Random(seed)
        classes = Classes(self.random)
        size = {
            "type": "fixed-length-unsigned-integer",
            "length": 16,
            "alignment": 8,
            "byte-order": classes.order,
        }
        self.order = "be" if classes.order == "big-endian" else "le"
        self.context = structure(
            {name: {**size, "roles": [f"packet-{name}-length"]} for name in ("total", "content")}
        )
        self.header = make_header(classes)
        self.common = classes.structure(0) if seed % 3 == 0 else structure({})
        self.payloads = [classes.structure(3) for _ in range(CLASS_COUNT)]
        self.clock = 0
        self.events = []
        self.data = b"".join(self.packet() for _ in range(6))

    def metadata(self):
        fragments = [
            {"type": "preamble", "version": 2},
            {"type": "clock-class", "id": "c", "frequency": FREQUENCY},
            {
                "type": "data-stream-class",
                "default-clock-class-id": "c",
                "packet-context-field-class": self.context,
                "event-record-header-field-class": self.header,
                "event-record-common-context-field-class": self.common,
            },
        ]
        fragments += [
            {"type": "event-record-class", "id": number, "payload-field-class": payload}
            for number, payload in enumerate(self.payloads)
        ]
        return "".join("\x1e" + json.dumps(fragment) + "\n" for fragment in fragments)

    def event(self, decoder):
        decoder.roles = []
        decoder.field(self.header)
        clock, number = self.clock, None
        for role, value, width in decoder.roles:
            if role == "event-record-class-id":
                number = value
            else:
                clock += (value - clock) % (1 << width)
        context, fields = decoder.field(self.common), decoder.field(self.payloads[number])
        self.clock = clock
        return {
            "time": clock * 10**9 // FREQUENCY,
            "id": number,
            "context": context or None,
            "fields": fields,
        }

    def packet(self):
        """Random bytes, whose content ends after the last event that decodes, or inside the next."""
        odd = [0, 0, 0, 0, 1, 34, 92, 0x7F, 0xC3, 0xA9, 0xD8, 0xFF]
        data = bytes(
            self.random.choice([self.random.choice(odd), self.random.randrange(256), 97])
            for _ in range(PACKET_BYTES)
        )
        decoder = Decoder(data, 8 * PACKET_BYTES)
        end = decoder.position = 32
        try:
            while True:
                self.events.append(self.event(decoder))
                end = decoder.position
        except BadData:
            end = 8 * PACKET_BYTES if self.random.random() < 0.2 else end
        return bytes(Bits(self.order).each(16, 8 * PACKET_BYTES, end)) + data[4:]


class Decoders(TraceCase):
    def test_random_classes_and_data(self):
        total = 0
        for seed in range(150):
            made = RandomTrace(seed)
            trace = self.trace(made.metadata(), stream=made.data)
            done = runnel("--format=jsonl", trace)
            events = [json.loads(line) for line in done.stdout.splitlines()]
            events = [
                {key: event.get(key) for key in ("time", "id", "context", "fields")} for event in events
            ]
            self.assertIn(done.returncode, (0, 1))
            self.assertEqual(events, made.events, f"seed {seed}: {done.stderr.decode()}")
            self.assertEqual(int(runnel("count", trace).stdout), len(events), f"seed {seed}")
            total += len(events)
        self.assertGreater(total, 4000)
