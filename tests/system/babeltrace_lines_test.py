"""Command lines with components, run by babeltrace2 and by a link to runnel of that name."""

import os
import shutil
import tempfile
from pathlib import Path

import same_text
from made_kernel import Layout, Machine
from same_text import run


def write_trace(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def lossy_files():
    """Three streams whose times never tie. One loses packets, and one discards events."""
    layout = Layout()
    files = {}
    for stream in range(3):
        packets = []
        for number in range(20 - 5 * stream):
            times = [10**9 + 3000 * (40 * number + i) + 1000 * stream for i in range(40)]
            events = [layout.event(time, "tick", serial=time) for time in times]
            discarded = 7 * (number // 4) * (stream == 1)
            if stream or number % 6 != 3:
                packets.append(layout.packet(events, stream, stream, number, discarded, times[-1] + 1))
        files[f"stream{stream}"] = b"".join(packets)
    return files | {"metadata": layout.metadata()}


def source(*paths, more=""):
    inputs = ", ".join(f'"{path}"' for path in paths)
    return ["-c", "src.ctf.fs", "-p", f"inputs=[{inputs}]{more}"]


class Lines(same_text.SameText):
    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.link = cls.top / "babeltrace2"
        cls.link.symlink_to(os.environ["RUNNEL"])
        cls.kernel = write_trace(cls.top / "kernel, [1]", Machine(seed=1, steps=60).files())
        cls.lossy = write_trace(cls.top / "lossy", lossy_files())

    def assert_same_output(self, *words):
        with self.subTest(words):
            ours = run(self.link, *words)
            self.assertEqual(ours.returncode, 0, ours.stderr)
            self.assert_same_lines(ours.stdout, self.babeltrace2(*words).stdout)
            return ours.stdout

    def test_sources(self):
        self.assertIn(b"sched_switch", self.assert_same_output(*source(self.kernel)))
        self.assert_same_output("convert", "--component=in:source.ctf.fs", *source(self.lossy)[2:])
        self.assert_same_output(*source(self.lossy, more=",clock-class-offset-s=-1, trace-name=x"))
        shift = "clock-class-offset-s=0x10,clock-class-offset-ns=500"
        self.assert_same_output(self.lossy, "-p", shift, self.kernel, "--clock-force-correlate")
        unix = ",force-clock-class-origin-unix-epoch=true"
        self.assert_same_output(*source(self.kernel, more=unix), *source(self.lossy, more=unix), "-p", shift)

    def test_the_pretty_sink(self):
        for params in (
            "",
            "no-delta=yes,clock-seconds=true",
            "clock-date=TRUE, clock-gmt = YES",
            'clock-cycles=yes,no-delta=no,color="never",verbose=false',
            "name-default=show,name-payload=no",
            "name-default=hide,name-context=yes,field-default=hide",
            "name-scope=yes,field-trace:hostname=no,field-trace:domain=yes",
            "field-default=show,field-trace=no",
        ):
            self.assert_same_output(
                self.kernel, "-c", "sink.text.pretty", *(["-p", params] if params else [])
            )
        self.assertEqual(
            run(self.link, self.kernel, "-c", "sink.text.pretty", "-p", f'path="{self.top}/text"').stdout, b""
        )
        self.assertEqual((self.top / "text").read_bytes(), self.babeltrace2(self.kernel).stdout)

    def test_filters(self):
        trimmer = ["-c", "filter.utils.trimmer", "-p"]
        self.assertEqual(
            self.assert_same_output(self.lossy, *trimmer, 'begin="1.001",end="1.00101"').count(b"\n"), 11
        )
        self.assertTrue(
            self.assert_same_output(self.lossy, *trimmer, 'begin="1970-01-01 00:00:01.002",gmt=yes')
        )

    def test_the_counter(self):
        counter = ["-c", "sink.utils.counter"]
        self.assertIn(b" 3 Discarded packet", self.assert_same_output(self.lossy, *counter))
        for params in ("step=+0", "hide-zero=yes", "step=+1", "step=+100,hide-zero=yes", "step=+1780"):
            self.assert_same_output(self.lossy, *counter, "-p", params)
        self.assert_same_output(*source(self.kernel), *counter)
        for times in (
            ["-b", "1.0013"],
            ["-e", "1.0007"],
            ["--timerange=1.0002,1.0019"],
            ["--stream-intersection"],
        ):
            self.assert_same_output(self.lossy, *times, *counter)

    def test_options_that_have_nothing_to_do(self):
        self.assert_same_output(self.kernel, "-c", "sink.utils.dummy")
        self.assert_same_output("--omit-home-plugin-path", "--plugin-path", self.top, "convert", self.kernel)
        self.assert_same_output(f"--plugin-path={self.top}", self.kernel, "-l", "E")
        done = run(self.link, "--omit-system-plugin-path", "-m", "1", "--allowed-mip-versions=0", self.kernel)
        self.assertEqual(done.stdout, self.babeltrace2(self.kernel).stdout)

    def test_the_trace_sink(self):
        out = self.top / "out"
        for params in ("", ",quiet=yes", ",assume-single-trace=yes,ignore-discarded-events=no"):
            results = []
            for program in ("babeltrace2", self.link):
                done = run(program, self.kernel, "-c", "sink.ctf.fs", "-p", f'path="{out}"{params}')
                results.append((done.stdout, [*out.rglob("metadata")], self.babeltrace2(out).stdout))
                shutil.rmtree(out)
            self.assertEqual(*results)
        self.runnel(self.kernel, "-c", "sink.ctf.fs", "-p", f'path="{out}",ctf-version="2"')
        self.assertEqual([path.read_bytes()[:1] for path in out.rglob("metadata")], [b"\x1e"])

    def test_mistakes_are_named(self):
        single = ["-c", "sink.ctf.fs", "-p", "assume-single-trace=yes", "-p"]
        for words, message in (
            (["-c", "src.ctf.fs"], "inputs: expected an array"),
            (["-c", "src.ctf.fs", "-p", 'inputs=["a" "b"]'], "expected a comma or ]"),
            (["-p", 'trace-name="a'], "expected a closing quote"),
            (["-p", "trace-name"], "expected = at the end"),
            (["-p", "trace-name=a", "-f", "trace"], "another name"),
            (["-p", "clock-class-offset-s=soon"], "expected a whole number"),
            (["-c", "sink.text.pretty", "-p", "no-delt=yes"], 'did you mean "no-delta"'),
            (["-c", "sink.text.pretty", "-p", "no-delta=[yes]"], "found an array"),
            (["-c", "sink.text.pretty", "-o", "dummy"], "only one sink"),
            (["-c", "sink.utils.counter", "--limit=1"], "runnel count"),
            (["-c", "sink.ctf.fs"], "path: it is missing"),
            ([*single, f'path="{self.lossy}"'], "needs a new folder"),
            ([self.lossy, *single, f'path="{self.top}/new"'], "there are several"),
            (["-c", "sink.mine.own"], "no plugins"),
        ):
            with self.subTest(words):
                done = run(self.link, self.kernel, *words)
                self.assertEqual((done.returncode, done.stdout), (2, b""))
                self.assertIn(message, done.stderr.decode())
