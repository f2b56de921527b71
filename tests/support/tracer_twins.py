"""A random barectf configuration with a program that uses it, built once with each generator."""

import json
import random

from tracer_fields import Integer, String, Structure, barectf_field
from tracer_kit import RUNNEL, TAG, Workshop

PACKET_BYTES = 2048

PLATFORM = """
static struct PREFIX_STREAM_ctx STREAM;
static uint8_t STREAM_buffers[2][PACKET_BYTES];
static FILE *STREAM_file;

static void STREAM_open(void *data)
{
    if (!PREFIX_packet_is_open(data))
        memset(PREFIX_packet_buf(data), filler, PACKET_BYTES);
    PREFIX_STREAM_open_packet(ARGUMENTS);
}

static void STREAM_close(void *data)
{
    uint8_t *packet = PREFIX_packet_buf(data);
    PREFIX_STREAM_close_packet(data);
    fwrite(packet, 1, PREFIX_packet_buf_size(data), STREAM_file);
    PREFIX_packet_set_buf(data, STREAM_buffers[packet == STREAM_buffers[0]], PACKET_BYTES);
}

static void STREAM_start(void)
{
    struct PREFIX_platform_callbacks callbacks = { CLOCKS is_full, STREAM_open, STREAM_close };
    STREAM_file = fopen("STREAM", "wb");
    PREFIX_init(&STREAM, STREAM_buffers[0], PACKET_BYTES, callbacks, &STREAM);
    STREAM_open(&STREAM);
}
"""

# Each reading of a clock moves it, so a tracer that reads it once more than the other gives other packets.
COMMON = """
#include <stdio.h>
#include <string.h>
#include "FILE_NAME.h"

static int filler, full;
static uint64_t now;
static char huge[2 * PACKET_BYTES];
static uint32_t read_early(void *data) { return now += 3; }
static uint64_t read_late(void *data) { return now += 5; }
static int is_full(void *data) { return full; }

static void show(const void *c)
{
    printf("%d %d %d %d %d %u %u %u\\n", PREFIX_packet_is_open(c), PREFIX_packet_is_full(c),
           PREFIX_packet_is_empty(c), PREFIX_is_tracing_enabled(c), PREFIX_is_in_tracing_section(c),
           PREFIX_packet_size(c), PREFIX_discarded_event_records_count(c), PREFIX_packet_sequence_number(c));
}
"""

CLOCK_TYPES = {"early": None, "late": "uint64_t"}
PACKET_FEATURES = {
    "packet_size": "total-size",
    "content_size": "content-size",
    "timestamp_begin": "beginning-timestamp",
    "timestamp_end": "end-timestamp",
    "events_discarded": "discarded-event-records-counter-snapshot",
    "packet_seq_num": "sequence-number",
}
HEADER_FEATURES = {"id": "type-id", "timestamp": "timestamp"}


def _counter(rng, least):
    return Integer(rng.choice([32, 64, rng.randint(least, 64)]), False, rng.choice([None, 1, 8, 32]))


def _scope(rng, chance, most, depth=0):
    members = {f"f{i}": barectf_field(rng, depth) for i in range(rng.randint(0, most))}
    return Structure(members, rng.choice([None, None, 8, 64])) if rng.random() < chance else None


class Stream:
    def __init__(self, rng, name, clock):
        self.name, self.clock = name, clock
        self.packet = {"packet_size": (size := _counter(rng, 15)), "content_size": size}
        if clock and rng.random() < 0.8:
            self.packet |= {"timestamp_begin": _counter(rng, 16), "timestamp_end": _counter(rng, 16)}
        self.packet |= {name: _counter(rng, 10) for name in list(PACKET_FEATURES)[4:] if rng.random() < 0.7}
        self.header = {"id": _counter(rng, 4)} | ({"timestamp": _counter(rng, 16)} if clock else {})
        self.extra = Structure({f"f{i}": barectf_field(rng) for i in range(rng.randint(0, 2))})
        self.context = _scope(rng, 0.4, 2)
        names = rng.sample(["Zed", "alpha", "b2", "b10", "_x", "go", "stop_it", "q", "R"], 8)
        # No dynamic array in an event's own context: babeltrace2 2.0 aborts, whoever wrote the metadata.
        self.events = {name: (_scope(rng, 0.25, 2, depth=1), _scope(rng, 0.9, 6)) for name in names}
        self.events["text"] = (None, Structure({"text": String()}))


class Twins:
    def __init__(self, seed, version, order="le"):
        self.rng = rng = random.Random(seed)
        self.version, self.order, self.aliases = version, order, {}
        self.prefix = rng.choice(["barectf", "fw"])
        clocks = rng.sample([None, *CLOCK_TYPES], rng.randint(1, 2))
        self.streams = [Stream(rng, name, clock) for name, clock in zip(["two", "one"], clocks, strict=False)]
        self.stream_id = _counter(rng, 1) if len(clocks) > 1 or rng.random() < 0.5 else None
        self.uuid = rng.choice([None, "79e49040-21b5-42d4-a83b-646f78666b62"])
        self.has_magic = rng.random() < 0.8

    def disguise(self, node):
        """Moves some field types to aliases, and makes some inherit."""
        if isinstance(node, list):
            return [self.disguise(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = {key: self.disguise(value) for key, value in node.items() if value is not None}
        if "class" not in node or self.rng.random() < 0.7:
            return node
        name = f"alias-{len(self.aliases)}"
        self.aliases[name] = node
        if not isinstance(node.get("size"), int) or self.rng.random() < 0.5:
            return name
        self.aliases[name] = node | {"size": 64}
        return {"$inherit": name, "size": node["size"]}

    def spell(self, field):
        return field and field.yaml(self.version)

    def stream_2(self, stream):
        def fields(specials):
            mapping = {"property-mappings": [{"type": "clock", "name": stream.clock, "property": "value"}]}
            return {name: f.yaml(2) | (mapping if "time" in name else {}) for name, f in specials.items()}

        events = {
            name: {
                "log-level": "WARNING",
                "context-type": self.spell(own),
                "payload-type": self.spell(payload),
            }
            for name, (own, payload) in stream.events.items()
        }
        context = fields(stream.packet) | stream.extra.yaml(2)["fields"]
        return {
            "$default": stream is self.streams[0],
            "packet-context-type": {"class": "struct", "fields": context},
            "event-header-type": {"class": "struct", "fields": fields(stream.header)},
            "event-context-type": self.spell(stream.context),
            "events": events,
        }

    def stream_3(self, stream):
        def features(names, specials):
            return {f"{key}-field-type": self.spell(specials.get(name, False)) for name, key in names.items()}

        events = {
            name: {
                "log-level": "WARNING",
                "specific-context-field-type": self.spell(own),
                "payload-field-type": self.spell(payload),
            }
            for name, (own, payload) in stream.events.items()
        }
        return {
            "$is-default": stream is self.streams[0],
            "$default-clock-type-name": stream.clock,
            "$features": {
                "packet": features(PACKET_FEATURES, stream.packet),
                "event-record": features(HEADER_FEATURES, stream.header),
            },
            "packet-context-field-type-extra-members": stream.extra.yaml(3)["members"],
            "event-record-common-context-field-type": self.spell(stream.context),
            "event-record-types": events,
        }

    def text_2(self):
        header = {"magic": "ctf-magic" if self.has_magic else None, "uuid": self.uuid and "uuid"}
        header_type = {"class": "struct", "fields": header | {"stream_id": self.spell(self.stream_id)}}
        metadata = {
            "$include": ["stdmisc.yaml", "lttng-ust-log-levels.yaml"],
            "env": {"board": 'a "b"', "serial": -7},
            "clocks": {name: {"freq": 1000000, "$return-ctype": c} for name, c in CLOCK_TYPES.items()},
            "trace": {"byte-order": self.order, "uuid": self.uuid, "packet-header-type": header_type},
            "streams": {stream.name: self.stream_2(stream) for stream in self.streams},
        }
        metadata = self.disguise(metadata) | {"type-aliases": self.aliases}
        return json.dumps({"version": "2.2", "prefix": f"{self.prefix}_", "metadata": metadata}, indent=1)

    def text_3(self):
        stream_id = self.spell(self.stream_id) or False
        trace_type = {
            "$include": ["stdmisc.yaml", "lttng-ust-log-levels.yaml"],
            "native-byte-order": self.order,
            "uuid": self.uuid,
            "$features": {"magic-field-type": self.has_magic, "data-stream-type-id-field-type": stream_id},
            "clock-types": {name: {"frequency": 1000000, "$c-type": c} for name, c in CLOCK_TYPES.items()},
            "data-stream-types": {stream.name: self.stream_3(stream) for stream in self.streams},
        }
        trace_type = self.disguise(trace_type) | {"$field-type-aliases": self.aliases}
        trace = {"environment": {"board": 'a "b"', "serial": -7}, "type": trace_type}
        return TAG + json.dumps(
            {"options": {"code-generation": {"prefix": self.prefix}}, "trace": trace}, indent=1
        )

    def arguments(self, stream, *scopes):
        texts = [text for scope in scopes if scope for text in scope.arguments("", self.rng)[0]]
        return ", ".join([f"&{stream.name}", *texts])

    def step(self):
        rng = self.rng
        stream = rng.choice(self.streams)
        name, roll = stream.name, rng.random()
        event = rng.choice(list(stream.events))
        function = f"PREFIX_trace_{event}" if stream is self.streams[0] else f"PREFIX_{name}_trace_{event}"
        call = f"{function}({self.arguments(stream, stream.context, *stream.events[event])});"
        if roll < 0.04:
            call = f"PREFIX_enable_tracing(&{name}, 0); {call} PREFIX_enable_tracing(&{name}, 1);"
        elif roll < 0.08:
            call = f"PREFIX_{name}_trace_text({self.arguments(stream, stream.context)}, huge);"
        elif roll < 0.09:
            call = f"if (PREFIX_packet_is_open(&{name})) {name}_close(&{name});"
        elif roll < 0.3:
            call = f"full = round % 4 == 1; {call}"
        return f"{call} show(&{name});"

    def program(self):
        used = sorted({stream.clock for stream in self.streams if stream.clock})
        clocks = "".join(f"read_{clock}, " for clock in used)
        parts = [COMMON.replace("FILE_NAME", self.prefix)]
        for stream in self.streams:
            platform = PLATFORM.replace("STREAM", stream.name).replace("CLOCKS", clocks)
            parts.append(platform.replace("ARGUMENTS", self.arguments(stream, stream.extra)))
        parts.append("int main(int argc, char **argv) { filler = argc > 1 ? 0xff : 0;")
        parts.append("memset(huge, 'h', sizeof huge - 1);")
        parts += [f"{stream.name}_start();" for stream in self.streams]
        parts += ["for (int round = 0; round < 12; round++) {", *(self.step() for _ in range(60)), "}"]
        parts += [f"if (PREFIX_packet_is_open(&{s.name})) {s.name}_close(&{s.name});" for s in self.streams]
        return (
            "\n".join([*parts, "}"]).replace("PREFIX", self.prefix).replace("PACKET_BYTES", str(PACKET_BYTES))
        )

    def record(self, shop, emulator):
        """What the program prints, and its packets over a buffer of zeros and over one of ones."""
        packets = []
        for arguments in [], ["ones"]:
            states = shop.run(*arguments, emulator=emulator)
            packets.append(b"".join((shop.trace / stream.name).read_bytes() for stream in self.streams))
        return states, packets

    def compare(self, test, *flags, compiler="cc", emulator=()):
        """Returns runnel's workshop."""
        text, main = self.text_2() if self.version == 2 else self.text_3(), self.program()
        theirs, ours = (Workshop(test).generate(text, tool=tool) for tool in ("barectf", RUNNEL))
        for shop in theirs, ours:
            shop.build(main, "-Werror=incompatible-pointer-types", *flags, compiler=compiler)
        their_states, (zeros, ones) = self.record(theirs, emulator)
        our_states, our_packets = self.record(ours, emulator)
        test.assertTrue(our_states == their_states, "the contexts' states differ")
        test.assertGreater(len(zeros), 2 * PACKET_BYTES)
        for packets in our_packets:
            test.assertEqual(len(packets), len(zeros))
            # A bit that follows the filler is padding.
            wrong = [at for at, byte in enumerate(packets) if (byte ^ zeros[at]) & ~(zeros[at] ^ ones[at])]
            test.assertEqual(wrong[:8], [], "these bytes differ")
        shown = ours.babeltrace()
        test.assertGreater(shown.count("\n"), 300)
        if self.stream_id:  # With none, babeltrace2 refuses the metadata that barectf writes.
            test.assertTrue(shown == theirs.babeltrace(), "the events differ")
        return ours
