"""--exclude, ids in hexadecimal, and names that are too long for a terminal."""

import contextlib
import json
import os
import pty
import re
import subprocess
import termios

from handmade import TraceCase, runnel
from made_kernel import Layout

LONG = "std::é" + "x" * 200 + "::run"


class Choosing(TraceCase):
    def setUp(self):
        layout = Layout("ust", has_tids=True)
        names = "net:rx", "net:tx", "disk:read", f"{LONG}_begin", f"{LONG}_end"
        events = [layout.event(time, name, vtid=0x2A if time else 7) for time, name in enumerate(names)]
        self.path = self.trace(layout.metadata(), data=layout.packet(events))

    def names(self, *words, path=None):
        return [event["name"] for event in self.read(path or self.path, *words)[0]]

    def test_exclude(self):
        self.assertEqual(self.names("--exclude=std*"), ["net:rx", "net:tx", "disk:read"])
        self.assertEqual(self.names("--exclude=std*", "--exclude=net:*"), ["disk:read"])
        self.assertEqual(self.names("--exclude=*rx", "--event=net:*"), ["net:tx"])
        self.assertEqual(runnel("count", self.path, "--exclude=net:*").stdout, b"3\n")
        counted = runnel(
            "sql", self.path, "--exclude=net:*", "--format=jsonl", "-q", "select count(*) n from events"
        )
        self.assertEqual(json.loads(counted.stdout), {"n": 3})
        self.assertEqual(
            json.loads(runnel("spans", self.path, "--json", "--exclude=std*").stdout)["spans"], []
        )
        copy = self.folder() / "copy"
        self.assertEqual(runnel("convert", self.path, "--exclude=[ns]*", "-w", copy).returncode, 0)
        self.assertEqual(self.names(path=copy), ["disk:read"])

    def test_a_mistyped_exclusion_is_an_error(self):
        self.assertIn('did you mean "disk:read"', self.read(self.path, "--exclude=disk:raed", status=2)[1])

    def test_ids_in_hexadecimal(self):
        self.assertEqual(len(self.names("--tid=0x2a")), 4)
        self.assertEqual(len(self.names("--tid=0X2A,007")), 5)
        for text in ("0x", "0x2g", "0x-1", "0x8000000000000000"):
            self.assertIn("hexadecimal", self.read(self.path, "--tid", text, status=2)[1])

    def on_terminal(self, columns, *words):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        command, shown = [os.environ["RUNNEL"], *words, self.path], b""
        with subprocess.Popen(command, stdout=theirs, stderr=subprocess.DEVNULL):
            os.close(theirs)
            with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
                while chunk := terminal.read(65536):
                    shown += chunk
        return shown.decode()

    def test_only_a_terminal_gets_names_cut(self):
        lines = [line for line in self.on_terminal(100, "spans").splitlines() if "std::" in line]
        self.assertEqual([len(line) for line in lines], [100, 100])
        self.assertRegex(lines[0], r" std::éx+\.\.\.x+::run$")
        self.assertIn(LONG, self.on_terminal(100, "spans", "--json"))
        self.assertIn(LONG, runnel("spans", self.path).stdout.decode())
        file = self.folder() / "report"
        self.on_terminal(100, "spans", "-w", file)
        self.assertIn(LONG, file.read_text())

    def test_sched_and_why_cut_names_too(self):
        layout, names = Layout(), {0: "swapper/0", 7: "app", 8: LONG}

        def switch(time, leaving, coming):
            fields = {"prev_comm": names[leaving], "prev_tid": leaving, "prev_state": 0}
            return layout.event(time, "sched_switch", **fields, next_comm=names[coming], next_tid=coming)

        events = [switch(10, 0, 7), switch(20, 7, 8), switch(50, 8, 7), switch(60, 7, 0)]
        self.path = self.trace(layout.metadata(), data=layout.packet(events))
        for words, column in ((["sched"], r"\(8\)$"), (["why", "--tid=7"], "preempted by")):
            with self.subTest(words):
                whole = [
                    row
                    for row in runnel(*words, self.path).stdout.decode().splitlines()
                    if re.search(column, row)
                ]
                cut = [row for row in self.on_terminal(120, *words).splitlines() if re.search(column, row)]
                self.assertTrue(whole and all(LONG in row for row in whole))
                self.assertEqual([len(row) for row in cut], [120] * len(whole))
