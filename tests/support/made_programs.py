"""Real ELF files, and made-up traces of them, for the tests of symbols and flame graphs."""

import subprocess

from made_kernel import Layout
from made_perf import CALLCHAIN, USER, USUAL, Attribute, Recording

ENTRY, EXIT = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"
BUILD_ID = bytes(range(1, 21))


class Program:
    """`at` has the address of each symbol."""

    def __init__(self, path, source, *flags, compiler="cc", language="c"):
        self.path = path
        command = [compiler, "-x", language, "-", "-o", path, f"-Wl,--build-id=0x{BUILD_ID.hex()}", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        lines = subprocess.check_output(["readelf", "-sW", path], text=True).splitlines()
        self.at = {row[-1]: int(row[1], 16) for row in map(str.split, lines) if "FUNC" in row}

    @classmethod
    def of_functions(cls, path, *names):
        return cls(path, "".join(f"void {name}(void) {{}}\n" for name in names), "-shared", "-fPIC")


class UserTrace:
    """Events in the shape of LTTng-UST's, at the times 10, 20 and so on."""

    def __init__(self):
        self.context = {"vpid": 1, "vtid": 1, "pid_ns": 1, "procname": "app"}
        self.layout, self.events = Layout("ust", context=self.context), []

    def add(self, name, fields, **context):
        time = 10 * (len(self.events) + 1)
        self.events.append(self.layout.event_with(time, name, self.context | context, fields))

    def load(self, program, base, **context):
        fields = {"baddr": base, "memsz": 1 << 20, "path": str(program.path), "is_pic": 1}
        self.add("lttng_ust_statedump:bin_info", fields, **context)

    def call(self, *addresses, **context):
        """Each address is called from the one before."""
        for address in addresses:
            self.add(ENTRY, {"addr": address}, **context)
        for address in reversed(addresses):
            self.add(EXIT, {"addr": address}, **context)

    def write(self, case):
        return case.trace(self.layout.metadata(), stream=self.layout.packet(self.events))


class Samples(Recording):
    """A perf.data with call chains, whose records come at the times 10, 20 and so on."""

    def __init__(self, *names, order="<"):
        counters = enumerate(names or ["cpu-clock"])
        super().__init__(
            *(Attribute(name, (11 + i,), USUAL | CALLCHAIN) for i, name in counters), order=order
        )

    def now(self):
        return 10 * (len(self.records) + 1)

    def name(self, pid, name, is_exec=False):
        self.sideband(3, self.pack("II", pid, pid) + name.encode() + b"\0", self.now(), misc=is_exec << 13)

    def fork(self, pid, parent):
        self.sideband(7, self.pack("IIIIQ", pid, parent, pid, parent, self.now()), self.now())

    def map(self, pid, path, base, offset=0, build_id=BUILD_ID, size=1 << 16):
        body = self.pack("IIQQQB3x20sII", pid, pid, base, size, offset, len(build_id), build_id, 5, 2)
        self.sideband(10, body + str(path).encode() + b"\0", self.now(), misc=1 << 14)

    def chain(self, pid, *addresses, of=0):
        """The innermost first. They are the user's unless a mark says otherwise."""
        head = self.words(11 + of, 0x1000) + self.pack("IIQIIQ", pid, pid, self.now(), 0, 0, 250)
        self.add(9, head + self.words(len(addresses) + 1, USER, *addresses))

    def write(self, case):
        path = case.folder() / "perf.data"
        path.write_bytes(self.file())
        return path


def folded(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines()]
    assert len(dict(pairs)) == len(pairs), text
    return {stack: int(weight) for stack, weight in pairs}
