"""`runnel sql`, and the database of `runnel export`, which must answer alike."""

import csv
import io
import json
import os
import re
import sqlite3
import struct
import subprocess

from bt2_answers import Questions, percentile
from handmade import Bits, TraceCase, runnel
from made_kernel import Machine

MACHINE = Machine(seed=3, steps=1500)

ODD = r"""/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u8 id; }; };
event { id = 0; name = "app:wide"; fields := struct { integer { size = 64; align = 8; } n; u8 group; }; };
event { id = 1; name = "x\"); DROP TABLE events; --"; fields := struct { string s; }; };
event { id = 2; name = "Events"; fields := struct { u8 time; u8 tid; u8 TID; u8 name; struct { u8 x; } in; u8 list[2];
    enum : u8 { A = 1 ... 2, B = 2 } e; floating_point { exp_dig = 11; mant_dig = 53; align = 8; } f; }; };
event { id = 3; name = "sqlite_master"; };
"""
WIDE = [5, 2**63 - 1, 2**63, 10**19, 2**64 - 1, 2**64 - 2]
TEXTS = [b"=1+1", b"\x1b[2J", b"a\xffb", b"'); --", b'",\n']


class Database(Questions, TraceCase):
    def export(self, trace, *options):
        self.ask("export", trace, "-w", path := self.folder() / "trace.db", *options)
        database = sqlite3.connect(path)
        self.addCleanup(database.close)
        return database


class Kernel(Database):
    def setUp(self):
        self.path = self.trace(**MACHINE.files(2))

    def test_limits_that_are_pushed_down_change_no_answer(self):
        database, at = self.export(self.path), MACHINE.facts[700].time
        conditions = [
            f"time {sign} {time}" for sign in ("=", "<", "<=", ">", ">=") for time in (at, at + 0.5)
        ]
        conditions += [
            f"time BETWEEN {at} AND '{at + 9000}'",
            "time > 'x'",
            f"time IN ({at}, 5)",
            "time < NULL",
        ]
        conditions += [
            "name = 'sched_switch'",
            "name = 'SCHED_SWITCH' COLLATE NOCASE",
            "name LIKE 'SYS%read'",
        ]
        conditions += [
            "name GLOB '*_poll'",
            "name IN ('sched_switch', 'syscall_exit_read', 7)",
            "name > 'sy'",
        ]
        conditions += [f"tid = 102 OR name = 'sched_switch' OR time = {at}", "tid IN (101, 102) AND cpu = 1"]
        for condition in conditions:
            query = f"SELECT * FROM events WHERE {condition} ORDER BY time"
            self.assert_same_list(self.rows(self.path, query), database.execute(query).fetchall())

    def test_queries_that_read_more_than_once(self):
        database = self.export(self.path)
        queries = [
            "SELECT b.time, s.duration FROM syscall_entry_read b JOIN spans s USING (time, tid)",
            "SELECT a.time, b.time FROM syscall_entry_poll a JOIN syscall_entry_poll b ON a.fd = b.fd AND a.tid < b.tid",
            "SELECT b.time, e.time FROM syscall_entry_read b FULL JOIN syscall_exit_read e ON e.time = b.time + 1000",
            "SELECT s.time, e.time FROM spans s RIGHT JOIN events e USING (time)",
            "SELECT time, (SELECT min(time) FROM syscall_exit_read e WHERE e.tid = b.tid AND e.time > b.time)"
            " FROM syscall_entry_read b",
            "SELECT count(*), 1 FROM spans UNION ALL SELECT count(tid), 2 FROM events UNION ALL SELECT 3, count(*) FROM spans",
            "SELECT time, sum(ret) OVER (ORDER BY time ROWS 3 PRECEDING) FROM syscall_exit_write",
        ]
        for query in queries:
            lines = self.ask(
                "sql", self.path, "--format", "csv", "-q", f"{query} ORDER BY 1, 2"
            ).splitlines()[1:]
            rows = database.execute(f"{query} ORDER BY 1, 2")
            self.assert_same_list(lines, [",".join("" if v is None else str(v) for v in row) for row in rows])
            self.assertTrue(lines)

    def test_groups_come_as_sqlite_would_sort_them(self):
        database = self.export(self.path)
        rows = "count(*), min(time), max(stream), group_concat(time % 1000), max(fields)"
        keys = ["name", "tid", "cpu", "procname, stream", "pid, host, utid, upid", "tid, name, time"]
        queries = [f"SELECT {key}, {rows} FROM events GROUP BY {key}" for key in keys]
        queries += [
            f"SELECT {rows} FROM events GROUP BY tid, name ORDER BY tid DESC, name",
            "SELECT tid, count(*) FROM events WHERE name LIKE 'sys%' AND time % 3 GROUP BY tid",
            "SELECT tid, count(*) FROM events WHERE name = 'absent' GROUP BY tid",
            "SELECT cpu, count(DISTINCT rowid), sum(ret) FROM syscall_exit_read GROUP BY cpu",
            "SELECT (SELECT group_concat(n) FROM (SELECT count(*) n FROM events e WHERE e.name = g.name GROUP BY tid))"
            " FROM (SELECT name FROM events GROUP BY name) g",
        ]
        for query in queries:
            self.assert_same_list(self.rows(self.path, query), database.execute(query).fetchall())

    def test_the_next_event_after_each(self):
        database = self.export(self.path)
        after = "FROM events b WHERE b.time > a.time"
        subqueries = [
            f"SELECT min(time) {after} AND b.name = 'sched_switch'",
            f"SELECT min(time) {after} AND b.name = a.name AND b.tid = a.tid",
            f"SELECT min(time) {after} AND b.name IN ('absent', a.name)",
            f"SELECT min(time) {after} AND b.name GLOB '*_poll'",
            f"SELECT cpu {after} ORDER BY time, name DESC, cpu LIMIT 1",
            f"SELECT c.name FROM events c WHERE c.rowid = (SELECT rowid {after} ORDER BY time LIMIT 1)",
            "SELECT max(time) FROM syscall_exit_read b WHERE b.time < a.time",
            "SELECT min(time) FROM spans b WHERE b.time >= a.time",
        ]
        for subquery in subqueries:
            query = f"SELECT ({subquery}) FROM (SELECT time, name, tid FROM events LIMIT 100) a"
            self.assert_same_list(self.rows(self.path, query), database.execute(query).fetchall())

    def test_the_export_has_the_same_tables(self):
        for options in ([], ["--tid", "103", "-b", "0.001"], ["--where", "fd > 1", "--limit", "50"]):
            database = self.export(self.path, *options)
            tables = [
                name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            ]
            self.assertEqual(tables, re.findall(r"^\w+", self.ask("sql", self.path), re.MULTILINE))
            for table in tables:
                query = f"SELECT * FROM {table}"
                exported = database.execute(query).fetchall()
                if table in ("ros2_callbacks", "ros2_messages"):
                    # To ask for a table that does not apply is an error; the export leaves it empty.
                    self.assertIn("this trace has no", self.ask("sql", self.path, "-q", query, status=2))
                    self.assertEqual(exported, [])
                else:
                    self.assert_same_list(self.rows(self.path, query, *options), exported)
        self.assertEqual(database.execute("SELECT count(*) FROM events").fetchall(), [(50,)])

    def test_percentiles(self):
        values = [span[1] - 3000 for span in MACHINE.spans]
        for percent in (0, 1, 50, 99, 100):
            query = f"SELECT percentile(duration - 3000, {percent}), percentile((duration - 3000) / 2.0, {percent})"
            wanted = percentile(values, percent)
            self.assertEqual(self.rows(self.path, f"{query} FROM spans"), [(wanted, wanted / 2)])
        query = "SELECT median(column1), percentile(NULL, 5) FROM (VALUES (-1), (0.5), (7), (NULL))"
        self.assertEqual(self.rows(self.path, query), [(0.5, None)])

    def test_a_loss_is_told_once(self):
        lossy = self.trace(
            **MACHINE.files(1, lambda stream, sequence, events: (stream, sequence) != (1, 2) and events)
        )
        query = "SELECT count(*) FROM events JOIN spans USING (time)"
        self.assertEqual(runnel("sql", lossy, "-q", query).stderr, runnel("count", lossy).stderr)

    def test_mistakes(self):
        rows = [
            ("SELECT * FROM sched_swich", 'did you mean "sched_switch"?'),
            (
                "SELECT 1; SELECT durration FROM spans",
                'query:1:18: error: no such column: durration; did you mean "dur',
            ),
            ('SELECT "nothing" FROM spans', "no such column"),
            ("SELECT percentile(time, 101) FROM spans", "from 0 to 100"),
            ("SELECT median(name) FROM spans", "of numbers"),
            ("DELETE FROM events", "may not be modified"),
        ]
        for query, message in rows:
            self.assertIn(message, self.ask("sql", self.path, "-q", query, status=2))
        self.assertIn(
            "regular file", self.ask("export", self.path, "--format", "sqlite", "-w", "-", status=2)
        )


class Values(Database):
    def setUp(self):
        bits = Bits()
        for number in WIDE:
            bits.put(0, 8).put(number, 64).put(1, 8)
        for text in TEXTS:
            bits.put(1, 8).raw(text + b"\0")
        self.data = bytes(bits.each(8, 2, 1, 2, 3, 4, 5, 6, 7, 2).raw(struct.pack("<d", 0.1)).put(3, 8))
        self.path = self.trace(ODD, stream=self.data)

    def test_no_integer_is_rounded(self):
        exact = [(number if number < 2**63 else str(number),) for number in WIDE]
        database = self.export(self.path)
        for query in ("SELECT n FROM app_wide", "SELECT fields->>'n' FROM events WHERE name = 'app:wide'"):
            self.assertEqual(self.rows(self.path, query), exact)
            self.assertEqual(database.execute(query).fetchall(), exact)
        self.assertEqual(
            [int(n) for (n,) in self.rows(self.path, 'SELECT n FROM "app:wide" ORDER BY n')], sorted(WIDE)
        )
        got = self.rows(self.path, "SELECT sum(n), max(n), median(n), count(DISTINCT n) FROM app_wide")
        self.assertEqual(got, [(str(sum(WIDE)), str(2**64 - 1), str(2**63), 6)])
        self.assertEqual(
            self.rows(self.path, f"SELECT count(*) FROM app_wide WHERE n = '{2**64 - 1}'"), [(1,)]
        )

    def test_names_that_clash(self):
        row = json.loads(self.ask("sql", self.path, "--format", "jsonl", "-q", "SELECT * FROM event_Events"))
        wanted = {
            "time": None,
            "fields.time": 1,
            "tid": 2,
            "fields.TID": 3,
            "name": 4,
            "in.x": 5,
            "list": "[6,7]",
        }
        wanted |= {
            "e": 2,
            "e.labels": "A|B",
            "f": 0.1,
            "ctx_tid": None,
            "pid": None,
            "procname": None,
            "cpu": None,
        }
        self.assertEqual(row, wanted | {"stream": "stream", "utid": None, "upid": None, "host": None})
        self.assertEqual(
            self.export(self.path).execute("SELECT count(*) FROM event_sqlite_master").fetchone(), (1,)
        )

    def test_text_stays_text(self):
        query, texts = (
            'SELECT s FROM "x""); DROP TABLE events; --"',
            [(t.decode(errors="replace"),) for t in TEXTS],
        )
        self.assertEqual(self.rows(self.path, query), texts)
        self.assertEqual(self.export(self.path).execute(query).fetchall(), texts)
        cells = list(csv.reader(io.StringIO(self.ask("sql", self.path, "--format", "csv", "-q", query))))
        self.assertEqual(cells, [["s"], ["'=1+1"], [r"\x1b[2J"], ["a\ufffdb"], ["'); --"], ['",\n']])
        self.assertEqual(
            self.ask("sql", self.path, "-q", query), "s\n=1+1\n\\x1b[2J\na\ufffdb\n'); --\n\",\\x0a\n"
        )

    def test_events_with_no_clock_have_no_time(self):
        query = "SELECT count(*), min(time) FROM events WHERE time IS NULL"
        self.assertEqual(self.rows(self.path, query), [(len(WIDE) + len(TEXTS) + 2, None)])

    def test_groups_that_outgrow_their_memory_keep_their_order(self):
        texts = [b"%3000d" % i for i in range(3000)]
        data = b"".join(b"\1%s\0" % text + b"\3" for text in texts)
        query = "SELECT count(*), group_concat(trim(fields->>'s')) FROM events GROUP BY name"
        wanted = [(3000, None), (3000, ",".join(map(str, range(3000))))]
        self.assertEqual(self.rows(self.trace(ODD, stream=data), query), wanted)

    def test_a_pipe_is_read_once(self):
        def ask(query):
            words = [os.environ["RUNNEL"], "sql", "--metadata", self.path / "metadata", "-", "-q", query]
            return subprocess.run(words, input=self.data, capture_output=True, check=False)

        self.assertEqual(ask("SELECT count(*) n FROM app_wide").stdout, b"n\n6\n")
        self.assertIn(b"reads the trace twice", ask("SELECT * FROM events, app_wide").stderr)
