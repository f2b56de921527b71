"""The command line: selecting, formats, statuses and where results go."""

import csv
import io
import json
import os
import pty
import struct
import subprocess

from handmade import TraceCase, runnel
from small_traces import BARE, TYPES, bare_events, framed, packet, serials, ticks


class Case(TraceCase):
    def setUp(self):
        self.ticks = self.trace(framed(), core=ticks(0, 8) + ticks(8, 8) + ticks(16, 8))

    def out(self, *words, status=0):
        done = runnel(*words)
        self.assertEqual(done.returncode, status, done.stderr.decode())
        return done.stdout.decode()

    def refusal(self, *words, status=2):
        done = runnel(*words)
        self.assertEqual((done.returncode, done.stdout), (status, b""))
        return done.stderr.decode()


class Selecting(Case):
    def test_every_spelling_of_a_time(self):
        for text in (
            "1717165801.5",
            "+1.5s",
            "+1500ms",
            "+0.025min",
            "14:30:01.500",
            "2024-05-31 14:30:01.5",
            "2024-05-31T14:30:01.5Z",
            "2024-05-31T20:15:01.5+05:45",
            "2024-05-31T09:30:01.5-0500",
            "2024-05-31T14:30:01,5Z",
            "20240531T143001.5",
            "20240531T093001.5-05",
            "2024-W22-5T14:30:01.5",
            "2024W225T143001.5Z",
        ):
            with self.subTest(text):
                events, _ = self.read(self.ticks, "--clock-gmt", "--begin", text, "--end=+2s")
                self.assertEqual(serials(events), [6, 7, 8])
        for text in ("2024-05-31T14", "20240531T1430", "2024-W22", "2020-W53-7"):
            self.assertEqual(self.out("count", "--clock-gmt", "-b", text, self.ticks), "24\n")
        dates = ("2024-02-30", "20240230T1430", "2024531T1430", "20240531T143", "2024-W53")
        for text in ("yesterday", *dates, "25:00", "1430:01", "1.5s", "+1,500ms", "+1.5 days", "1.", ""):
            self.assertIn("is not a time", self.refusal("-b", text, self.ticks))
        self.assertIn("begins after", self.refusal("-t", "+2s,+1s", self.ticks))

    def test_offsets_apply_before_the_range(self):
        events, _ = self.read(self.ticks, "--clock-offset=-1717165801", "--clock-offset-ns=1", "-e", "-0.5")
        self.assertEqual([event["time"] for event in events], [-999999999, -749999999])

    def test_an_offset_takes_the_units_of_a_time(self):
        [first] = self.read(self.ticks, "--limit=1")[0]
        for word, shift in {
            "--clock-offset=-2.5ms": -2_500_000,
            "--clock-offset=0.25": 250_000_000,
            "--clock-offset=+1.5h": 5400 * 10**9,
            "--clock-offset-ns=3us": 3000,
            "--clock-offset-ns=7": 7,
            f"--clock-offset={self.ticks}=-40us": -40_000,
        }.items():
            with self.subTest(word):
                self.assertEqual(
                    self.read(self.ticks, "--limit=1", word)[0][0]["time"], first["time"] + shift
                )
        self.assertIn("292 years", self.refusal("--clock-offset=3000000h", self.ticks))

    def test_every_wait_takes_those_units_too(self):
        for option in ("--order-wait", "--retry-duration", "--relay-timeout"):
            with self.subTest(option):
                self.assertEqual(self.out("count", option, "1.5min", self.ticks), "24\n")
                self.assertIn("expected a duration", self.refusal(option, "2 days", self.ticks))
                self.assertIn("from 1us", self.refusal(option, "-1s", self.ticks))
        self.assertIn("expected a duration", self.refusal("recv", "--idle=soon"))

    def test_a_wrong_option_leads_to_the_right_one(self):
        for *words, hint in (
            ("cpu", "--format=json", "mean --json?"),
            ("sql", "--json", "mean --format?"),
            ("print", "--clock-sec", "mean --clock-seconds?"),
            ("print", "--log-level=error", "selects no events"),
            ("count", "--event=tick,tock", "with no commas"),
        ):
            self.assertIn(hint, self.refusal(*words, self.ticks))

    def test_names_and_limits(self):
        trace = self.trace(BARE, uart=bare_events(0, 12))
        self.assertEqual(serials(self.read(trace, "--event", "id*", "--limit", "3")[0]), [0, 3, 6])
        self.assertEqual(self.out("count", "--event=idle", "--event=switch", trace), "12\n")
        self.assertEqual(self.out("count", "--limit=0", trace), "0\n")
        self.assertIn('did you mean "switch"', self.refusal("--event=swich", trace))

    def test_stream_intersection(self):
        trace = self.trace(framed(), a=ticks(0, 4) + ticks(4, 4), b=ticks(3, 2) + ticks(5, 9))
        self.assertEqual(
            serials(self.read(trace, "--stream-intersection")[0]), [3, 3, 4, 4, 5, 5, 6, 6, 7, 7]
        )

    def test_times_past_64_bits_are_exact_and_ordered(self):
        events = [[(cycles, struct.pack("<I", 0))] for cycles in (2**64 - 2, 2**63, 5)]
        trace = self.trace(
            framed(clock="freq = 1;"), **{f"s{i}": packet(each) for i, each in enumerate(events)}
        )
        self.assertEqual(self.events(trace, "time"), [5 * 10**9, 2**63 * 10**9, (2**64 - 2) * 10**9])
        self.assertEqual(self.out("count", "-b", str(2**63 + 1), trace), "1\n")


class Formats(Case):
    def texts(self, *texts):
        return self.trace(framed("string text;"), core=packet([(1, text + b"\0") for text in texts]))

    def test_csv_cells_stay_text(self):
        texts = ["=1+1", "+A1", "-2", "@SUM(1)", "\t=1", " =1", 'a,"b"\nc', "plain", "", "x" * 40 + ","]
        rows = csv.DictReader(io.StringIO(self.out("--format=csv", self.texts(*map(str.encode, texts)))))
        self.assertEqual([row["text"] for row in rows], ["'" + text for text in texts[:6]] + texts[6:])

    def test_csv_columns(self):
        fields = "integer { size = 8; signed = 1; } time; struct { u8 x; } at; enum : u8 { A, B } mode; u8 pair[2];"
        more = 'event { name = "=cmd"; id = 2; fields := struct { u8 extra; }; };'
        trace = self.trace(framed(fields, "", more), core=packet([(5, b"\xff\2\1\3\4"), (6, b"\7", 2)]))
        self.assertEqual(
            self.out("--format=csv", trace).splitlines(),
            [
                "time,name,stream,fields.time,at.x,mode,mode.labels,pair,extra",
                '5,tick,core,-1,2,1,B,"[3,4]",',
                "6,'=cmd,core,,,,,,7",
            ],
        )
        self.assertEqual(
            self.out("--format=csv", "--event==cmd", trace), "time,name,stream,extra\n6,'=cmd,core,7\n"
        )

    def test_fields_whose_columns_would_have_one_name_each_get_their_own(self):
        folder = self.folder()
        (folder / "in").write_text(json.dumps({"fields": {"a.b": 1, "a.b#2": 2, "a": {"b": 3}}}))
        self.out("import", folder / "in", "-w", folder / "trace")
        self.assertEqual(
            self.out("--format=csv", folder / "trace"), "time,name,stream,a.b,a.b#2,a.b#3\n,,stream,1,2,3\n"
        )

    def test_no_format_passes_an_escape_to_the_terminal(self):
        more = r'env { hostname = "\033[2J"; }; event { name = "\033[H"; id = 2; };'
        trace = self.trace(
            framed("string text;", more=more), core=packet([(1, b"\x1b[1m\xff\0"), (2, b"", 2)])
        )
        for command in (["print"], ["--format=csv"], ["--format=jsonl"], ["info"], ["inspect"]):
            done = runnel(*command, trace)
            self.assertEqual(done.returncode, 0)
            self.assertNotIn(b"\x1b", done.stdout + done.stderr)
        self.assertEqual(self.read(trace)[0][0]["fields"]["text"], "\x1b[1m\ufffd")

    def test_strings_of_every_length_with_an_escape_at_every_place(self):
        texts = [
            b"a" * before + b'"' * marks + b"b" * after
            for before in range(35)
            for marks, after in ((0, 0), (1, 0), (1, 20))
        ]
        events, _ = self.read(self.texts(*texts, b"z" * 300_000))
        self.assertEqual([event["fields"]["text"].encode() for event in events], [*texts, b"z" * 300_000])

    def test_a_step_back_shows_as_a_negative_delta(self):
        trace = self.trace(
            framed(clock=""), core=packet([(time, b"\0" * 4) for time in (50, 2_000_000_060, 40)])
        )
        deltas = [line.split()[1] for line in self.out(trace).splitlines()]
        self.assertEqual(deltas, ["(+?.?????????)", "(+2.000000010)", "(-2.000000020)"])

    def test_info(self):
        trace = self.trace(framed(), a=ticks(0, 8) + ticks(8, 8, discarded=3), b=ticks(100, 4))
        text = self.out("info", "--clock-gmt", trace)
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        for part in (
            "20 in 25.8 s",
            "2024-05-31 14:30:00.000000000",
            "3 events, discarded",
            "columns of 500 ms",
        ):
            self.assertIn(part, text)
        facts = json.loads(self.out("info", "--json", trace))
        self.assertEqual(facts["names"], [{"name": "tick", "events": 20}])
        self.assertEqual([(each["file"], each["events"]) for each in facts["streams"]], [("a", 16), ("b", 4)])
        chart = facts["histogram"]
        want = [0] * len(chart["counts"])
        for time in (event["time"] for event in self.read(trace)[0]):
            want[(time - chart["begin"]) // chart["width"]] += 1
        self.assertEqual((chart["counts"], facts["losses"][0]["discarded_events"]), (want, 3))

    def test_info_says_whether_losses_are_known(self):
        rows = [
            ("a counter that stays 0", framed(), True),
            ("perf's converter never counts", framed() + 'env { tracer_name = "perf"; };', False),
            ("no counter", framed().replace("events_discarded", "spare"), False),
        ]
        for why, metadata, is_known in rows:
            with self.subTest(why):
                trace = self.trace(metadata, a=ticks(0, 8))
                self.assertIn(
                    "Lost      nothing" if is_known else "Lost      unknown", self.out("info", trace)
                )
                facts = json.loads(self.out("info", "--json", trace))
                self.assertEqual(
                    (facts["losses_known"], facts["traces"][0]["losses_known"]), (is_known, is_known)
                )


class Running(Case):
    def test_a_job_that_cannot_be_done(self):
        for words, message in (
            (["no-such-path"], "No such file"),
            ([self.folder()], "no trace here"),
            ([self.ticks / "core"], "--metadata"),
            (["cuont", self.ticks], 'the command "count"'),
            (["-j1", "count", self.ticks], "a command must be the first word"),
            (["import", "-j0", "-", "-w", self.folder()], "--jobs: the least is 1"),
            (["--format", "ctf", self.ticks], "expected text, jsonl or csv"),
            (["--tid", "1,x", self.ticks], '--tid: expected a whole number and found "x"'),
            (["--clock-secs", self.ticks], "--clock-seconds"),
            (["--limit", "-1", self.ticks], "--limit: expected a whole number"),
            (["--format", "xml", self.ticks], "jsonl"),
            ([self.ticks, "--event"], "needs a value"),
            (["count"], "name a trace"),
            ([self.ticks, "-w", "/dev/full"], "No space"),
            ([self.ticks, "-w", self.ticks / "core"], "input"),
            ([self.ticks, "-c", "sink.text.details"], "runnel inspect"),
            (["-b", "1", self.trace(TYPES + "trace { major = 1; minor = 8; byte_order = le; };")], "no time"),
        ):
            with self.subTest(words):
                self.assertIn(message, self.refusal(*words))

    def test_a_metadata_error_shows_its_line(self):
        said = self.refusal(self.trace(framed("u23 serial;"), core=b""), status=1).splitlines()
        self.assertRegex(said[0], r'metadata:13:\d+: error: .*did you mean "u32"')
        self.assertEqual(said[1][said[2].index("^") :][:3], "u23")

    def test_print_overwrites_its_file_and_other_commands_ask(self):
        path = self.folder() / "out"
        self.out("count", self.ticks, "-w", path)
        self.assertIn("--force", self.refusal("count", self.ticks, "-w", path))
        self.assertEqual(path.read_text(), "24\n")
        self.out(self.ticks / "metadata", "-w", path)
        self.assertEqual(path.read_text(), self.out(self.ticks))

    def test_a_closed_pipe_ends_it_quietly(self):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run(
            [os.environ["RUNNEL"], self.ticks], stdout=writing, stderr=subprocess.PIPE, check=False
        )
        os.close(writing)
        self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_a_terminal_gets_colour_unless_it_is_refused(self):
        for variables, is_coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
            ours, theirs = pty.openpty()
            environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
            subprocess.run(
                [os.environ["RUNNEL"], "--limit=1", self.ticks], stdout=theirs, env=environment, check=True
            )
            self.assertEqual(b"\x1b[" in os.read(ours, 4096), is_coloured)
            os.close(ours)
            os.close(theirs)

    def test_under_the_name_babeltrace2(self):
        link = self.folder() / "babeltrace2"
        link.symlink_to(os.environ["RUNNEL"])
        for words in ([], ["convert"], ["-l", "W", "convert", "-i", "ctf", "-o", "text"]):
            self.assertEqual(
                subprocess.check_output([link, *words, self.ticks], text=True), self.out(self.ticks)
            )
        done = subprocess.run([link, "run"], capture_output=True, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"runnel help", done.stderr)

    def test_the_example_sums_a_field(self):
        program = os.path.join(os.environ["RUNNEL_BUILD"], "examples/sum")
        self.assertEqual(
            int(subprocess.check_output([program, self.ticks, "tick", "serial"])), sum(range(24))
        )
