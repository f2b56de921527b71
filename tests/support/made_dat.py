"""Writes trace.dat files, for machines and tracers that cannot be recorded where the tests run."""

import struct
import subprocess
import zlib
from dataclasses import dataclass, field

PAGE = 512
DATE, CPU_STATS, BUFFER, TRACE_CLOCK, UNAME, OFFSET, TIME_SHIFT, TSC_TO_NANOSECONDS = 1, 2, 3, 4, 5, 7, 12, 14
KERNEL = 0xC0000000  # Where the symbols and the strings are.
SWITCH, PRINT, BPRINT, BPUTS, STACK, CALL, RETURN, MIXED = range(1, 9)

STATES = (
    '"%s%s", REC->prev_state & ((1 << 8) - 1) ? __print_flags(REC->prev_state & ((1 << 8) - 1), "|", '
    '{ 0x01, "S" }, { 0x02, "D" }, { 0x80, "I" }) : "R", REC->prev_state & (0x80 << 1) ? "+" : ""'
)
KINDS = (
    '"%*d %s %s %ps", 3, REC->small, __print_symbolic((REC->kind), { -1, "BAD" }, { UNRESOLVED, "LOST" }, '
    '{ (unsigned int)(1U << 2) | 1, "FIVE" }, { 2 + 2 * 2, "SIX" }, { 7, "SIX" }), REC->why, (void *)REC->work'
)
# Each field is its declaration and a code of the struct module, in which L is the kernel's long.
FORMATS = {
    SWITCH: (
        "sched:sched_switch",
        "char prev_comm[16]/16s; pid_t prev_pid/i; int prev_prio/i; long prev_state/l; "
        "char next_comm[16]/16s; pid_t next_pid/i; int next_prio/i",
        STATES,
    ),
    PRINT: ("ftrace:print", "unsigned long ip/L; char buf/0s", '"%ps: %s", (void *)REC->ip, REC->buf'),
    BPRINT: (
        "ftrace:bprint",
        "unsigned long ip/L; const char * fmt/L; u32 buf[]/0s",
        '"%ps: %s", (void *)REC->ip, REC->fmt',
    ),
    BPUTS: ("ftrace:bputs", "unsigned long ip/L; const char * str/L", '"%ps: %s", (void *)REC->ip, REC->str'),
    STACK: (
        "ftrace:kernel_stack",
        "long size/l; unsigned long caller[2]/2L",
        '"%ps", (void *)REC->caller[0]',
    ),
    CALL: ("ftrace:funcgraph_entry", "unsigned long func/L; int depth/i", '"--> %ps", (void *)REC->func'),
    RETURN: ("ftrace:funcgraph_exit", "unsigned long func/L; int depth/i", '"<-- %ps", (void *)REC->func'),
    MIXED: (
        "made:mixed",
        "const char * why/L; void * work/L; __data_loc char[] name/I; __rel_loc u16[] ports/I; int kind/i; "
        "__u8 address[4]/4s; short small/h; short small/h; int __nr/i",
        KINDS,
    ),
}
COMMON = "unsigned short common_type/H; unsigned char common_flags/B; unsigned char common_preempt_count/B; "
COMMON += "int common_pid/i; "


@dataclass
class Dat:
    """`buffers` has the pages of each CPU by the instance's name, which is "" for the top one."""

    version: int = 6
    order: str = "<"
    long_size: int = 8
    compression: str = "none"
    buffers: dict = field(default_factory=dict)
    clocks: dict = field(default_factory=dict)
    options: list = field(default_factory=list)
    symbols: str = f"{KERNEL:x} T alpha\n{KERNEL + 0x100:x} t beta\t[module]\n"
    strings: list = field(default_factory=list)
    tasks: str = ""

    def pack(self, codes, *values):
        codes = codes.replace("L", "Q").replace("l", "q") if self.long_size == 8 else codes
        return struct.pack(self.order + codes, *values)

    def sized(self, code, data):
        return self.pack(code, len(data)) + data

    def fields(self, kind):
        return [item.split("/") for item in (COMMON + FORMATS[kind][1]).split("; ")]

    def field_size(self, code):
        return struct.calcsize(
            "=" + (code.replace("L", "Q").replace("l", "q") if self.long_size == 8 else code)
        )

    def format_text(self, kind):
        lines, offset = [f"name: {FORMATS[kind][0].partition(':')[2]}", f"ID: {kind}", "format:"], 0
        for declaration, code in self.fields(kind):
            size = self.field_size(code)
            lines.append(
                f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(code in 'ilh')};"
            )
            offset += size
        return "\n".join([*lines, "", f"print fmt: {FORMATS[kind][2]}", ""]).encode()

    def entry(self, kind, delta, rest=b""):
        return self.pack("I", kind << 27 | delta if self.order == ">" else delta << 5 | kind) + rest

    def record(self, delta, kind, tid, *values, tail=b""):
        codes = "".join(code for _, code in self.fields(kind) if code != "0s")
        data = self.pack(codes, kind, 0, 0, tid, *values) + tail
        data += bytes(-len(data) % 4)
        if len(data) <= 112:
            return self.entry(len(data) // 4, delta, data)
        return self.entry(0, delta, self.pack("I", len(data) + 4) + data)

    def mark(self, delta, text, tid=1):
        return self.record(delta, PRINT, tid, KERNEL, tail=text.encode() + b"\0")

    def string(self, text):
        """Returns its address."""
        self.strings.append(text)
        return KERNEL + 0x10000 + len(self.strings)

    def page(self, time, *entries, lost=None):
        """`lost` is a count, or True if the page does not say how many."""
        data = b"".join(entries)
        flags = 0 if lost is None else 1 << 31 if lost is True else 3 << 30
        count = self.pack("L", lost) if flags & 1 << 30 else b""
        page = self.pack("QL", time, len(data) | flags) + data + count
        assert len(page) <= PAGE
        return page.ljust(PAGE, b"\0")

    def stats(self, cpu, overrun=0, dropped=0):
        text = (
            f"CPU: {cpu}\noverrun: {overrun}\ncommit overrun: 0\ndropped events: {dropped}\nread events: 1\n"
        )
        self.options.append((CPU_STATS, text.encode() + b"\0"))

    def descriptions(self):
        def system(name):
            texts = [self.format_text(kind) for kind, row in FORMATS.items() if row[0].startswith(name + ":")]
            return self.pack("I", len(texts)) + b"".join(self.sized("Q", text) for text in texts)

        page = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
        page += f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
        page += f"\tfield: char data;\toffset:{8 + self.long_size};\tsize:{PAGE - 8 - self.long_size};\tsigned:0;\n"
        strings = "".join(f'{KERNEL + 0x10001 + i:#x} : "{text}"\n' for i, text in enumerate(self.strings))
        return [
            b"header_page\0" + self.sized("Q", page.encode()) + b"header_event\0" + self.sized("Q", b"#\n"),
            system("ftrace"),
            self.pack("I", 2) + b"sched\0" + system("sched") + b"made\0" + system("made"),
            self.sized("I", self.symbols.encode()),
            self.sized("I", strings.encode()),
            self.sized("Q", self.tasks.encode()),
        ]

    def option_list(self, options):
        return b"".join(self.pack("H", kind) + self.sized("I", data) for kind, data in options)

    def clock_text(self, name):
        return f"other [{self.clocks.get(name, 'local')}] more\n".encode()

    def start(self):
        """The recorder is always a 32-bit program, whatever the kernel."""
        flags = bytes([self.order == ">", 4])
        return b"\x17\x08\x44tracing" + f"{self.version}\0".encode() + flags + self.pack("I", PAGE)

    def flyrecord(self, offset, name, cpu_count):
        clock = self.sized("Q", self.clock_text(name))
        head_size = 10 + 16 * cpu_count + len(clock)
        padding = bytes(-(offset + head_size) % PAGE)
        table, data = b"", b""
        for cpu in range(cpu_count):
            pages = b"".join(self.buffers.get(name, {}).get(cpu, []))
            table += self.pack("QQ", offset + head_size + len(padding) + len(data), len(pages))
            data += pages
        return b"flyrecord\0" + table + clock + padding + data

    def version_6(self):
        cpu_count = 1 + max((cpu for cpus in self.buffers.values() for cpu in cpus), default=0)
        places = dict.fromkeys(filter(None, self.buffers), 0)
        for _ in range(2):  # The first pass finds where the instances go.
            options = [(TRACE_CLOCK, b""), *self.options]
            options += [(BUFFER, self.pack("Q", at) + name.encode() + b"\0") for name, at in places.items()]
            data = self.start() + b"".join(self.descriptions()) + self.pack("I", cpu_count)
            data += b"options  \0" + self.option_list(options) + bytes(2)
            data += self.flyrecord(len(data), "", cpu_count)
            for name in places:
                places[name] = len(data)
                data += self.flyrecord(len(data), name, cpu_count)
        return data

    def chunk(self, data):
        if self.compression == "zlib":
            stored = zlib.compress(data)
        else:
            stored = subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout
        return self.pack("II", len(stored), len(data)) + stored

    def section(self, kind, data, is_compressed=False):
        return self.pack("HHIQ", kind, is_compressed, 0, len(data)) + data

    def buffer_section(self, offset, name):
        """Returns it, and its option."""
        cpus, data, is_compressed = self.buffers[name], b"", self.compression != "none"
        option = self.pack("Q", offset) + f"{name}\0{self.clocks.get(name, 'local')}\0".encode()
        option += self.pack("II", PAGE, len(cpus))
        for cpu, pages in cpus.items():
            data += bytes(-(offset + 16 + len(data)) % PAGE)
            stored = b"".join(map(self.chunk, pages) if is_compressed else pages)
            option += self.pack("IQQ", cpu, offset + 16 + len(data), len(stored))
            data += (self.pack("I", len(pages)) if is_compressed else b"") + stored
        return self.section(BUFFER, data, is_compressed), (BUFFER, option)

    def version_7(self):
        start = self.start() + f"{self.compression}\0001\0".encode()
        data, options, is_compressed = start + bytes(8), [], self.compression != "none"
        for kind, text in enumerate(self.descriptions(), 16):
            options.append((kind, self.pack("Q", len(data))))
            data += self.section(kind, self.chunk(text) if is_compressed else text, is_compressed)
        data = start + self.pack("Q", len(data)) + data[len(start) + 8 :]
        data += self.section(0, self.option_list([*options, *self.options, (0, bytes(8))]))
        link, options = len(data) - 8, []
        for name in self.buffers:
            section, option = self.buffer_section(len(data), name)
            data += section
            options.append(option)
        data = data[:link] + self.pack("Q", len(data)) + data[link + 8 :]
        return data + self.section(0, self.option_list([*options, (0, bytes(8))]))

    def __bytes__(self):
        return self.version_6() if self.version == 6 else self.version_7()


def variants():
    return [
        Dat(),
        Dat(order=">", long_size=4),
        Dat(7, ">"),
        Dat(7, long_size=4, compression="zlib"),
        Dat(7, ">", compression="zstd"),
    ]


def of_every_kind(dat):
    """Fills a file with one event of each class, a nanosecond apart from 1001 on."""
    arguments = dat.pack("i", -5) + b"ab\0" + b"Z" + dat.pack("hxxQL", -2, 1 << 40, KERNEL + 0x104)
    arguments += dat.pack("ii", 4, 7) + b"10.0.0.1\0"
    message = dat.string(r"%d %-4s|%c %hd %#llx %pS %0*d %pI4 100%% \"%d\n")
    start = 8 + 2 * dat.long_size + 24
    places = 4 << 16 | start, 4 << 16 | 20
    mixed = dat.string("idle"), KERNEL + 8, *places, 5, b"\x7f\0\0\1", -3, 4, 9
    dat.buffers[""] = {
        1: [
            dat.page(
                1000,
                dat.record(1, SWITCH, 7, b"old", 7, 120, 256, b"new", 8, -1),
                dat.mark(1, "x" * 130, tid=8),
                dat.record(1, BPRINT, 8, KERNEL, message, tail=arguments),
            ),
            dat.page(
                1003,
                dat.record(1, BPUTS, 8, KERNEL + 0x100, dat.string(r"plain %d\n")),
                dat.record(1, STACK, 8, 3, KERNEL + 1, KERNEL + 0x101, tail=dat.pack("LL", 5, 0)),
                dat.record(1, CALL, 8, KERNEL, 0),
                dat.record(1, RETURN, 8, KERNEL, 0),
                dat.record(1, MIXED, 8, *mixed, tail=b"eth\0" + dat.pack("HH", 80, 443)),
            ),
        ]
    }
    dat.tasks = "7 stale\n8 my name\n9 absent\n"
    dat.options.append((UNAME, b"Linux box 6.1.0 s390x\0"))
    dat.stats(1)
    return dat
