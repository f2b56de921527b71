"""Compares runnel's text with babeltrace2's, byte for byte."""

import itertools
import json
import os
import re
import shutil
import subprocess
import unittest

# Options of both programs that change how a line looks.
STYLES = [
    "",
    "--no-delta",
    "--clock-cycles",
    "--clock-seconds",
    "--clock-date",
    "--clock-gmt",
    "--clock-date --clock-gmt --no-delta",
    "--clock-offset=86399 --clock-offset-ns=999999000 --clock-date",
    "--clock-offset=-3 --clock-seconds",
    "--clock-force-correlate",
    "--color=always",
    "--color=always --names=all --fields=all",
    "--names=none",
    "--names=all",
    "--names=payload",
    "--names=context",
    "-n scope,header",
    "--fields=all",
    "--fields=trace",
    "-f trace:hostname,trace:domain,trace:procname,trace:vpid",
    "--fields=loglevel,emf",
    "--names=all --fields=all",
    "--stream-intersection",
    "-i ctf -o text",
    "-o dummy",
]

# A zone that is not a whole number of hours from UTC, and needs no zone file.
ENVIRONMENT = {**os.environ, "TZ": "ABC-5:45"}


def run(*command):
    # In a pipe, babeltrace2 2.0 needs this variable as well as the option.
    colour = {"BABELTRACE_TERM_COLOR": "ALWAYS"} if "--color=always" in command else {}
    return subprocess.run(command, env={**ENVIRONMENT, **colour}, capture_output=True, timeout=120)


@unittest.skipUnless(shutil.which("babeltrace2"), "babeltrace2 is not installed")
class SameText(unittest.TestCase):
    def runnel(self, *words):
        done = run(os.environ["RUNNEL"], *words)
        self.assertEqual(done.returncode, 0, done.stderr.decode(errors="replace"))
        return done

    def babeltrace2(self, *words):
        done = run("babeltrace2", *words)
        self.assertEqual(done.returncode, 0, done.stderr.decode(errors="replace"))
        return done

    def assert_same_lines(self, got, want):
        pairs = itertools.zip_longest(got.split(b"\n"), want.split(b"\n"))
        for number, (got_line, want_line) in enumerate(pairs, 1):
            if got_line != want_line:
                self.fail(f"line {number} differs\n     got {got_line}\nexpected {want_line}")

    def assert_same(self, *words):
        """Returns the number of lines."""
        # When it colours, babeltrace2 resets the terminal once more as it exits.
        want = self.babeltrace2(*words).stdout.removesuffix(b"\x1b[0m")
        self.assert_same_lines(self.runnel("print", *words).stdout, want)
        return want.count(b"\n")

    def assert_same_events(self, events, *traces):
        """The text is the same on any number of threads, and the traces are valid and hold that many events."""
        want = self.babeltrace2(*traces).stdout
        self.assertEqual(want.count(b"\n"), events)
        for jobs in ("1", "3"):
            self.assert_same_lines(self.runnel("print", "-j", jobs, *traces).stdout, want)
            self.assertEqual(int(self.runnel("count", "-j", jobs, *traces).stdout), events)
        self.runnel("check", *traces)

    def assert_same_in_every_style(self, *traces):
        for style in STYLES:
            with self.subTest(style):
                self.assert_same(*style.split(), *traces)

    def assert_same_in_time_ranges(self, *traces):
        """Ranges whose ends are events' own times, in each spelling of a time."""
        for spelling in (["--clock-seconds"], ["--clock-date"], ["--clock-date", "--clock-gmt"]):
            times = re.findall(
                r"(?m)^\[(.*?)\]", self.babeltrace2(*spelling, *traces).stdout.decode("latin-1")
            )
            begin, end = times[len(times) // 3], times[len(times) * 2 // 3]
            for option in (
                ["-b", begin],
                [f"--end={end}"],
                [f"--timerange=[{begin},{end}]"],
                ["-b", end, "-e", end],
            ):
                with self.subTest(option):
                    self.assertIn(self.assert_same(*spelling, *option, *traces), range(1, len(times)))

    def assert_same_as_ctf2(self, trace, copy):
        """The same data files give the same text under translated metadata."""
        shutil.copytree(trace, copy)
        for metadata in copy.rglob("metadata"):
            metadata.write_bytes(self.runnel("metadata", "--to", "ctf2", metadata.parent).stdout)
            self.assertEqual(metadata.read_bytes()[:1], b"\x1e")
        self.assert_same_lines(self.runnel(copy).stdout, self.babeltrace2(trace).stdout)

    def assert_same_losses(self, unit, *traces):
        """runnel counts as many discarded events or packets as babeltrace2 warns of. Returns the number."""
        warnings = self.babeltrace2(*traces).stderr.decode()
        want = sum(map(int, re.findall(rf"discarded (\d+) {unit}", warnings)))
        self.assertGreater(want, 0)
        self.assertRegex(self.runnel(*traces).stderr.decode(), rf"warning: .*\b\d+ {unit}")
        key = {"event": "discarded_events", "packet": "lost_packets"}[unit]
        losses = json.loads(self.runnel("check", "--json", *traces).stdout)["losses"]
        self.assertEqual(sum(file[key] for file in losses), want)
        return want
