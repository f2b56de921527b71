"""Names for addresses, in made-up traces of real ELF files."""

import shutil
import subprocess
import unittest
from uuid import UUID

from bt2_answers import Questions
from handmade import TraceCase, runnel
from made_kernel import Layout
from made_perf import KERNEL, USER
from made_programs import ENTRY, Program, Samples, UserTrace, folded

BASE = 0x550000000000
TEXT = 0xFFFFFFFF81000000


class Symbols(Questions, TraceCase):
    def setUp(self):
        self.top = self.folder()
        self.one = Program.of_functions(self.top / "one.so", "outer", "inner")
        self.two = Program.of_functions(self.top / "two.so", "first", "second")

    def names(self, trace, *options):
        query = "SELECT name FROM spans ORDER BY time"
        return [name for (name,) in self.rows(trace, query, "--debug-info", *options)]

    def flame(self, trace, *options, warning=None):
        done = runnel("flame", trace, *options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr.decode(), warning or r"\A\Z")
        return folded(done.stdout.decode())

    def cut(self, trace, *options):
        path = self.folder() / "cut"
        self.ask("convert", trace, "-w", path, *options)
        return path


class Spans(Symbols):
    @unittest.skipUnless(shutil.which("g++"), "g++ is not installed")
    def test_cxx_names_are_qualified(self):
        source = "namespace io { struct Disk { void run(); void run(int); }; void Disk::run() {} void Disk::run(int) {} }"
        program = Program(self.top / "x.so", source, "-shared", "-fPIC", compiler="g++", language="c++")
        made = UserTrace()
        made.load(program, BASE)
        made.call(BASE + program.at["_ZN2io4Disk3runEv"], BASE + program.at["_ZN2io4Disk3runEi"])
        self.assertEqual(self.names(made.write(self)), ["io::Disk::run()", "io::Disk::run(int)"])

    def test_containers_have_maps_of_their_own(self):
        made = UserTrace()
        made.load(self.one, BASE, pid_ns=1)
        made.load(self.two, BASE, pid_ns=2)
        made.call(BASE + self.one.at["outer"], pid_ns=1)
        made.call(BASE + self.two.at["first"], pid_ns=2)
        made.call(BASE + self.two.at["first"], pid_ns=3)
        self.assertEqual(self.names(made.write(self)), ["outer", "first", hex(BASE + self.two.at["first"])])

    def test_another_file_takes_the_place_of_one_that_was_unloaded(self):
        made, address = UserTrace(), BASE + self.one.at["outer"]
        made.load(self.one, BASE)
        made.call(address)
        made.add("lttng_ust_lib:unload", {"baddr": BASE})
        made.call(address)
        made.load(self.two, BASE)
        made.call(address)
        self.assertEqual(self.names(made.write(self)), ["outer", hex(address), "first"])

    def test_a_cut_keeps_the_maps_that_it_needs(self):
        made = UserTrace()
        made.load(self.one, BASE, vtid=9)
        made.load(self.two, BASE, vpid=2, vtid=2)
        made.call(BASE + self.one.at["outer"], BASE + self.one.at["inner"])
        made.call(BASE + self.two.at["first"], vpid=2, vtid=2)
        trace = made.write(self)
        late = ("--begin", "0.000000035")
        self.assertEqual(self.flame(trace, *late), {"app;outer": 15, "app;outer;inner": 10, "app;first": 10})
        for options in (late, ("--event", "*func_*"), ("--tid", "1")):
            with self.subTest(options):
                cut = self.cut(trace, *options)
                self.assertEqual(self.flame(cut), self.flame(trace, *options))
                self.assertEqual(self.flame(self.cut(cut, *late)), self.flame(trace, *options, *late))
        self.assertNotIn(b"two.so", (cut / ".runnel-cut").read_bytes())

    def test_a_cut_names_the_open_calls_of_each_program_of_a_process(self):
        top, context = self.folder(), {"vpid": 7, "vtid": 7}
        for start, program, name in (100, self.one, "outer"), (200, self.two, "second"):
            layout = Layout("user", context=context, env={"pid_ns": 1})
            layout.preamble = layout.preamble.replace("trace {", f'trace {{ uuid = "{UUID(int=start)}";')
            file = {"baddr": BASE, "memsz": 1 << 20, "path": str(program.path)}
            call = {"addr": BASE + program.at[name]}
            told = (0, "runnel:binary", file), (10, "func_entry", call), (50, "runnel:binary", file)
            events = [layout.event_with(start + time, event, context, fields) for time, event, fields in told]
            layout.event_with(0, "func_exit", context, call)  # Only declared.
            (top / name).mkdir()
            (top / name / "metadata").write_text(layout.metadata())
            (top / name / "stream").write_bytes(layout.packet(events))
        for begin in "+20ns", "+120ns":
            cut = self.cut(top, "--begin", begin)
            self.assertEqual(self.rows(cut, "SELECT name FROM open_spans"), [("outer",), ("second",)])

    def test_a_cut_names_the_open_calls_of_each_container(self):
        made = UserTrace()
        made.load(self.one, BASE, pid_ns=1)
        made.load(self.two, BASE, pid_ns=2)
        made.add(ENTRY, {"addr": BASE + self.two.at["second"]}, pid_ns=2)
        made.call(BASE + self.one.at["outer"], pid_ns=1)
        cut = self.cut(made.write(self), "--begin", "+35ns")
        query = "SELECT name FROM open_spans ORDER BY time"
        self.assertEqual(self.rows(cut, query, "--debug-info"), [("second",), ("outer",)])

    def test_each_failure_has_its_warning(self):
        made = UserTrace()
        made.call(BASE + self.one.at["outer"])
        self.flame(made.write(self), "--debug-info", warning=r"lttng_ust_statedump:\* and the context vpid")
        self.assertIn(b"-t ip", runnel("print", "--debug-info", made.write(self)).stderr)
        made.load(self.one, BASE)
        made.call(BASE + 1)
        trace = made.write(self)
        self.flame(trace, warning="one.so have no names: no symbol")
        self.one.path.unlink()
        self.flame(trace, warning="one.so have no names: the file cannot be read")

    @unittest.skipUnless(shutil.which("arm-none-eabi-gcc"), "arm-none-eabi-gcc is not installed")
    def test_firmware(self):
        flags = ("-mthumb", "-mcpu=cortex-m3", "-nostdlib", "-Wl,-e,poll")
        source = "void poll(void) {} void send(void) {}"
        program = Program(self.top / "zephyr.elf", source, *flags, compiler="arm-none-eabi-gcc")
        self.assertEqual(program.at["poll"] & 1, 1)
        layout, ids = (
            Layout("", has_tids=True),
            [program.at["poll"], program.at["send"] - 1, program.at["poll"] + 2],
        )
        calls = [(name, id) for id in ids for name in ("start_call", "end_call")]
        events = [layout.event(time, name, id=id) for time, (name, id) in enumerate(calls, 1)]
        trace = self.trace(layout.metadata(), stream=layout.packet(events))
        self.assertEqual(self.names(trace, "--elf", program.path), ["poll", "send", f"call:{ids[2]}"])
        self.assertIn("not an ELF file", self.ask("spans", trace, "--elf", trace / "metadata", status=2))


class Chains(Symbols):
    def test_maps_follow_forks_and_execs(self):
        for order in "<>":
            made = Samples(order=order)
            chain = (BASE + self.one.at["inner"], BASE + self.one.at["outer"] + 1)
            made.name(1, "parent")
            made.map(1, self.one.path, BASE + 0x1000, offset=0x1000)
            made.fork(2, 1)
            made.name(2, "child")
            made.map(1, self.two.path, BASE)
            made.chain(1, *chain)
            made.chain(2, *chain)
            made.name(2, "other", is_exec=True)
            made.chain(2, *chain)
            trace = made.write(self)
            wanted = {"parent;first;second": 1, "child;outer;inner": 1, "other;[unknown]": 1}
            self.assertEqual(self.flame(trace), wanted)
            for options in (("--begin", "0.000000065"), ("--pid", "2")):
                self.assertEqual(self.flame(self.cut(trace, *options)), self.flame(trace, *options))

    def test_a_chain_that_repeats_follows_the_maps(self):
        made, chain = Samples(), (BASE + self.one.at["inner"], BASE + self.one.at["outer"] + 1)
        made.name(1, "app")
        made.map(1, self.one.path, 2 * BASE)
        for program, count in ((None, 2), (self.one, 3), (self.two, 4), (self.one, 5)):
            if program:
                made.map(1, program.path, BASE)
            for _ in range(count):
                made.chain(1, *chain)
        wanted = {"app;[unknown]": 2, "app;outer;inner": 8, "app;first;second": 4}
        self.assertEqual(self.flame(made.write(self)), wanted)

    def test_a_call_may_be_the_last_instruction_of_a_function(self):
        made = Samples()
        made.map(1, self.one.path, BASE)
        made.chain(1, BASE + self.one.at["inner"], BASE + self.one.at["inner"])
        self.assertEqual(self.flame(made.write(self)), {"pid 1;outer;inner": 1})

    def test_another_build_gives_no_names(self):
        made = Samples()
        made.map(1, self.one.path, BASE, build_id=bytes(20 * [7]))
        made.chain(1, BASE + self.one.at["inner"], BASE + self.one.at["outer"] + 1)
        self.assertEqual(self.flame(made.write(self), warning="another build"), {"pid 1;[one.so]": 1})

    def test_a_stripped_file_has_a_separate_one(self):
        program = Program(
            self.top / "app", "static void hidden(void) {} int main(void) { hidden(); }", "-pie"
        )
        debug_file = self.top / ".build-id/01" / (bytes(range(2, 21)).hex() + ".debug")
        debug_file.parent.mkdir(parents=True)
        subprocess.run(["objcopy", "--only-keep-debug", program.path, debug_file], check=True)
        subprocess.run(["strip", program.path], check=True)
        made = Samples()
        made.map(1, program.path, BASE)
        made.chain(1, BASE + program.at["hidden"])
        self.assertEqual(self.flame(made.write(self), warning="stripped"), {"pid 1;[app]": 1})
        self.assertEqual(self.flame(made.write(self), "--debug-info-dir", self.top), {"pid 1;hidden": 1})

    def test_the_kernel(self):
        made, path = Samples(), self.top / "kallsyms"
        made.map(2**32 - 1, "[kernel.kallsyms]_text", TEXT, offset=TEXT)
        made.map(1, self.one.path, BASE)
        made.chain(1, KERNEL, TEXT + 0x9010, TEXT + 0x210, TEXT + 0x110, USER, BASE + self.one.at["outer"])
        trace = made.write(self)
        self.assertEqual(self.flame(trace, warning="/proc/kallsyms"), {"pid 1;outer;[kernel]": 1})
        symbols = {
            0: "T _text",
            0x100: "T entry",
            0x200: "t work",
            0x300: "T _etext",
            0x9000: "t probe\t[usb]",
        }
        for shift, last in ((0, "probe"), (0x200000, "[kernel]")):
            path.write_text("".join(f"{TEXT + shift + at:x} {name}\n" for at, name in symbols.items()))
            self.assertEqual(self.flame(trace, "--kallsyms", path), {f"pid 1;outer;entry;work;{last}": 1})
        self.assertIn(
            "is an input", self.ask("flame", trace, "--kallsyms", path, "--force", "-w", path, status=2)
        )
        for text, message in (("0000 T entry\n", "only root"), ("ff T a\nnonsense\n", "line 2 of")):
            path.write_text(text)
            self.assertIn(message, self.ask("flame", trace, "--kallsyms", path, status=2))
