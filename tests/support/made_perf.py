"""perf.data files that a test lays out record by record, in either byte order."""

import struct
from dataclasses import dataclass

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (1 << bit for bit in range(11))
BRANCHES, REGISTERS, STACK, WEIGHT, DATA_SOURCE, IDENTIFIER = (1 << bit for bit in range(11, 17))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
KERNEL, USER, DEFERRED = (2**64 - n for n in (128, 512, 640))

FORMAT = """name: sched_waking
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:__data_loc char[] comm;\toffset:8;\tsize:4;\tsigned:0;
\tfield:pid_t pid;\toffset:12;\tsize:4;\tsigned:1;

print fmt: "comm=%s pid=%d", __get_str(comm), REC->pid
"""


@dataclass
class Attribute:
    name: str = "cpu-clock"
    ids: tuple = (11,)
    sampled: int = USUAL
    type: int = 1
    config: int = 0
    read_format: int = 0
    clock: int | None = None
    has_switches: bool = False
    size: int = 128


def padded(data):
    return data + bytes(-len(data) % 8)


class Recording:
    """Each call that adds a record returns the object, so that calls chain."""

    def __init__(self, *attributes, order="<", long_size=8):
        self.attributes = attributes or (Attribute(),)
        self.order, self.long_size = order, long_size
        self.records = []
        self.features = {3: self.string("here"), 4: self.string("6.1.0"), 6: self.string("s390x")}
        names = (
            self.attribute(a) + self.pack("I", len(a.ids)) + self.string(a.name) + self.words(*a.ids)
            for a in self.attributes
        )
        self.features[12] = self.pack("II", len(self.attributes), self.attributes[0].size) + b"".join(names)
        if any(a.type == 2 for a in self.attributes):
            self.features[1] = self.tracing_data()

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        data = padded(text.encode() + b"\0")
        return self.pack("I", len(data)) + data

    def attribute(self, a):
        flags = bytearray(8)
        for bit, is_set in {18: True, 25: a.clock is not None, 26: a.has_switches}.items():
            flags[bit // 8] |= is_set << (bit % 8 if self.order == "<" else 7 - bit % 8)
        start = self.pack("IIQQQQ", a.type, a.size, a.config, 1, a.sampled, a.read_format) + flags
        return (start + bytes(32) + self.pack("QIi", 0b101, 0, a.clock or 0)).ljust(a.size, b"\0")[: a.size]

    def tracing_data(self):
        start = b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", self.long_size, 4096)
        headers = b"header_page\0" + self.words(0) + b"header_event\0" + self.words(0)
        system = b"sched\0" + self.pack("IQ", 1, len(FORMAT)) + FORMAT.encode()
        return start + headers + self.pack("II", 0, 1) + system + self.pack("IIQ", 0, 0, 0)

    def framed(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body, misc=0):
        self.records.append(self.framed(kind, body, misc))
        return self

    def sample(self, time, cpu=0, tid=5, of=0, rest=b""):
        a = self.attributes[of]
        fields = {
            IDENTIFIER: self.words(a.ids[0]),
            IP: self.words(0x1000),
            TID: self.pack("II", 4, tid),
            TIME: self.words(time),
            ADDR: self.words(0xBAD),
            ID: self.words(a.ids[0]),
            STREAM_ID: self.words(99),
            CPU: self.pack("II", cpu, 0),
            PERIOD: self.words(250),
        }
        return self.add(9, b"".join(data for bit, data in fields.items() if a.sampled & bit) + rest)

    def waking(self, comm, pid):
        """The payload of a sample of FORMAT."""
        payload = self.pack("HBBiIi", 7, 1, 0, 5, (len(comm) + 1) << 16 | 16, pid) + comm.encode() + b"\0"
        payload += bytes(-(len(payload) + 4) % 8)
        return self.pack("I", len(payload)) + payload

    def sideband(self, kind, body, time, cpu=0, tid=5, misc=0, counter=None):
        a = self.attributes[0]
        own_id = self.words(counter or a.ids[0])
        fields = {TID: self.pack("II", 4, tid), TIME: self.words(time), ID: own_id, STREAM_ID: self.words(99)}
        fields |= {CPU: self.pack("II", cpu, 0), IDENTIFIER: own_id}
        trailer = b"".join(data for bit, data in fields.items() if a.sampled & bit)
        return self.add(kind, padded(body) + trailer, misc)

    def start(self, size):
        return (b"PERFILE2" if self.order == "<" else b"2ELIFREP") + self.words(size)

    def file(self):
        ids, attributes = b"", b""
        for a in self.attributes:
            attributes += self.attribute(a) + self.words(104 + len(ids), 8 * len(a.ids))
            ids += self.words(*a.ids)
        records, at = b"".join(self.records), 104 + len(ids) + len(attributes)
        bits, width = sum(1 << feature for feature in self.features), 8 * self.long_size
        longs = [bits >> shift & (1 << width) - 1 for shift in range(0, 256, width)]
        header = self.words(
            self.attributes[0].size + 16, 104 + len(ids), len(attributes), at, len(records), 0, 0
        )
        header += self.pack(f"{len(longs)}{'Q' if width == 64 else 'I'}", *longs)
        table, features = b"", b""
        for _, data in sorted(self.features.items()):
            table += self.words(at + len(records) + 16 * len(self.features) + len(features), len(data))
            features += data
        return self.start(104) + header + ids + attributes + records + table + features

    def pipe(self):
        data = self.start(16)
        for a in self.attributes:
            data += self.framed(64, self.attribute(a) + self.words(*a.ids))
        for feature, body in self.features.items():
            if feature == 1:
                data += self.framed(66, self.pack("I", len(padded(body)))) + padded(body)
            else:
                data += self.framed(80, self.words(feature) + body)
        return data + b"".join(self.records)
