"""Traces whose packets have times, sequence numbers and CPUs of any width, or none."""

import struct
from dataclasses import dataclass

from handmade import MAGIC, UUID_TEXT
from small_traces import TYPES

CODES = {8: "B", 16: "H", 32: "I", 64: "Q"}


@dataclass
class Format:
    """A width of 0 leaves the field out. The events `a` and `b` each hold a serial number."""

    time: int = 64
    sequence: int = 64
    has_stream_id: bool = True
    has_packet_times: bool = True

    def metadata(self):
        times = "time timestamp_begin; time timestamp_end;" * self.has_packet_times
        sequence = f"u{self.sequence} packet_seq_num;" if self.sequence else ""
        return f"""{TYPES}trace {{ major = 1; minor = 8; byte_order = le; uuid = "{UUID_TEXT}";
    packet.header := struct {{ u32 magic; {"u32 stream_instance_id;" * self.has_stream_id} }}; }};
clock {{ name = main; }};
typealias integer {{ size = {self.time}; map = clock.main.value; }} := time;
stream {{
    packet.context := struct {{ u32 packet_size; u32 content_size; {times} {sequence} u32 events_discarded; u8 cpu_id; }};
    event.header := struct {{ u8 id; time timestamp; }};
}};
event {{ name = a; id = 1; fields := struct {{ u32 serial; }}; }};
event {{ name = b; id = 2; fields := struct {{ u32 serial; }}; }};
"""

    def packet(self, number, events, size=0, stream=0, cpu=0, discarded=0, times=None):
        """An event is a time and a serial number. Those with even serials are `a`."""
        body = b"".join(
            bytes([1 + serial % 2]) + put(time, self.time) + put(serial, 32) for time, serial in events
        )
        begin, end = times or (events[0][0], events[-1][0])
        header = put(MAGIC, 32) + put(stream, 32 * self.has_stream_id)
        rest = (put(begin, self.time) + put(end, self.time)) * self.has_packet_times
        rest += put(number, self.sequence) + put(discarded, 32) + put(cpu, 8)
        content = len(header) + 8 + len(rest) + len(body)
        sizes = put(8 * max(size, content), 32) + put(8 * content, 32)
        return (header + sizes + rest + body).ljust(size, b"\0")

    def run(self, count, first=0, start=0, step=1000, size=0, **more):
        """Packets of two events each, whose serials count from 0."""
        return [
            self.packet(first + k, [(start + step * n, n) for n in (2 * k, 2 * k + 1)], size, **more)
            for k in range(count)
        ]


def put(value, bits):
    return struct.pack("<" + CODES[bits], value % (1 << bits)) if bits else b""


def index_of(packets):
    """LTTng's index of packets in the default format."""
    index, offset = struct.pack(">4I", 0xC1F1DCC1, 1, 1, 72), 0
    for packet in packets:
        stream, size, content, begin, end, number, discarded = struct.unpack_from("<IIIQQQI", packet, 4)
        index += struct.pack(">9Q", offset, size, content, begin, end, discarded, 0, stream, number)
        offset += len(packet)
    return index
