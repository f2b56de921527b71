"""The rules about data that only `check` applies, on events after the first of their class, which plans could skip."""

import json
import random

from handmade import Bits, TraceCase, runnel
from plain_decoder import structure

ORDERS = {"le": "little-endian", "be": "big-endian"}
EVENTS = 60


def number(bits, order, alignment=1, **more):
    kind = "fixed-length-unsigned-integer"
    return {"type": kind, "length": bits, "alignment": alignment, "byte-order": ORDERS[order], **more}


def metadata(header, context, payloads):
    fragments = [
        {"type": "preamble", "version": 2},
        {
            "type": "data-stream-class",
            "packet-context-field-class": structure(context),
            "event-record-header-field-class": structure(header),
        },
    ]
    fragments += [
        {"type": "event-record-class", "id": index, "payload-field-class": structure(payload)}
        for index, payload in enumerate(payloads)
    ]
    return "".join("\x1e" + json.dumps(fragment) + "\n" for fragment in fragments)


SIZES = {name: number(16, "le", 8, roles=[f"packet-{name}-length"]) for name in ("total", "content")}
BYTE_ID = {"id": number(8, "le", 8, roles=["event-record-class-id"])}
WIDE_TEXT = {"type": "static-length-string", "length": 3, "encoding": "utf-16le"}


def packet(content):
    return bytes(Bits().each(16, 32 + 8 * len(content), 32 + 8 * len(content))) + content


class MixedOrders:
    """One packet of events with small numbers of either order. `good` events come before the first bad one."""

    def __init__(self, seed):
        chance = random.Random(seed)
        usual = chance.choice(list(ORDERS))
        orders = [usual, usual, *ORDERS]
        self.id = (4, usual, chance.choice([1, 1, 8]))
        self.payloads = [
            [(chance.choice([4, 8]), chance.choice(orders), chance.choice([1, 8, 8])) for _ in range(2)]
            for _ in range(3)
        ]
        self.bits, self.order, self.good = Bits().each(16, 0, 0), "le", EVENTS
        for event in range(EVENTS):
            index = chance.randrange(1 + 3 * event // EVENTS)
            self.put(event, index, *self.id)
            self.bits.align(max(alignment for _, _, alignment in self.payloads[index]))
            for field in self.payloads[index]:
                self.put(event, 0, *field)
        self.bits.patch(0, 8 * len(bytes(self.bits)), 16).patch(16, self.bits.position, 16)

    def put(self, event, value, size, order, alignment):
        if self.bits.align(alignment).position % 8 and order != self.order:
            self.good = min(self.good, event)
        self.bits.put(value, size, alignment, order)
        self.order = order

    def metadata(self):
        payloads = [{f"f{i}": number(*field) for i, field in enumerate(fields)} for fields in self.payloads]
        return metadata({"id": number(*self.id, roles=["event-record-class-id"])}, SIZES, payloads)


class Strict(TraceCase):
    def verdict(self, trace):
        result = json.loads(runnel("check", "--json", trace).stdout)
        return result["valid"], result["events"], json.dumps(result["notices"])

    def test_a_later_event_ends_inside_a_code_unit(self):
        stream = packet(b"\0\0\0x" * 9 + b"\0a\0x")
        trace = self.trace(metadata(BYTE_ID, SIZES, [{"text": WIDE_TEXT}]), stream=stream)
        valid, events, said = self.verdict(trace)
        self.assertEqual((valid, events), (False, 9))
        self.assertIn("ends inside a code unit", said)

    def test_a_later_packet_context_ends_inside_a_code_unit(self):
        stream = packet(b"\0\0x\0") * 3 + packet(b"a\0x\0")
        trace = self.trace(metadata(BYTE_ID, {**SIZES, "text": WIDE_TEXT}, [{}]), stream=stream)
        valid, events, said = self.verdict(trace)
        self.assertEqual((valid, events), (False, 3))
        self.assertIn("ends inside a code unit", said)

    def test_check_stops_at_the_first_byte_that_two_orders_share(self):
        late = 0
        for seed in range(150):
            made = MixedOrders(seed)
            valid, events, said = self.verdict(self.trace(made.metadata(), stream=made.bits))
            self.assertEqual((valid, events), (made.good == EVENTS, made.good), f"seed {seed}: {said}")
            self.assertEqual("shares a byte" in said, not valid, f"seed {seed}")
            late += 3 < made.good < EVENTS
        self.assertGreater(late, 15)
