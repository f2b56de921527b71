"""Every front end gives the same tables: SQL, the SQLite export, Python and C."""

import ctypes
import json
import os
import shutil
import sqlite3
import subprocess
import warnings
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from kit import START, Case

import runnel
from lttng_daemon import Lttng, build_traced
from made_kernel import Layout, Machine
from made_perf import KERNEL
from made_programs import Program, Samples
from made_ros2 import Robot
from python_package import ROOT
from workloads import record_service

THREAD = list(runnel.Thread._fields)


def command(*words):
    return subprocess.run([os.environ["RUNNEL"], *map(str, words)], capture_output=True, text=True)


def by_command(path, query, *words):
    done = command("sql", path, "--format=jsonl", "-q", query, *words)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def rows(table):
    table = pa.table(table)
    table.validate(full=True)
    plain = [column.cast(pa.int64()) if pa.types.is_temporal(column.type) else column for column in table]
    return pa.table(plain, names=table.column_names).to_pylist()


def by_library(path, call, text):
    """Through the shared library, as a C program would."""
    library = ctypes.CDLL(str(Path(os.environ["RUNNEL_BUILD"]) / "librunnel.so"))
    error, stream = ctypes.create_string_buffer(4096), ctypes.create_string_buffer(64)
    library.runnel_reader_open.restype = ctypes.c_void_p
    open_tables = library[call]
    open_tables.restype = ctypes.c_void_p
    reader = ctypes.c_void_p(library.runnel_reader_open(os.fsencode(path), None, error))
    tables = ctypes.c_void_p(open_tables(reader, text.encode(), None, error))
    library.runnel_tables_into_stream(tables, stream, error)
    assert not any(error.raw), error.raw.strip(b"\0")
    with pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)) as batches:
        found = rows(batches.read_all())
    library.runnel_reader_close(reader)
    return found


def store(folder, files):
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def store_events(folder, layout, events):
    packet = layout.packet([layout.event(time, name, **fields) for time, name, fields in events])
    return store(folder, {"metadata": layout.metadata(), "data": packet})


class KernelCase(Case):
    REQUESTS = 300

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.machine = Machine(1, 2000)
        cls.kernel = store(cls.top / "kernel", cls.machine.files(channels=2))


class Answers(KernelCase):
    def test_each_table_is_the_same_everywhere(self):
        both = Robot(1, 10).store(self.work / "both")
        shutil.copytree(self.kernel, both / "kernel")
        self.assertEqual(command("export", both, "-w", self.work / "all.db").returncode, 0)
        trace, filled = runnel.open(both, on_notice=print), set()
        database = self.enterContext(closing(sqlite3.connect(self.work / "all.db")))
        database.row_factory = sqlite3.Row
        for name, described in runnel.answer_tables().items():
            with self.subTest(name):
                query = f"select * from {name}"
                want = by_command(both, query)
                self.assertEqual([dict(row) for row in database.execute(query)], want)
                self.assertEqual(trace.answers(name).schema.names, list(described.columns))
                self.assertEqual(rows(trace.answers(name, batch_rows=100)), want)
                self.assertEqual(rows(trace.table(name)), want)
                self.assertEqual(rows(trace.sql(query, batch_rows=100)), want)
                self.assertEqual(by_library(both, "runnel_tables_open_named", name), want)
                self.assertEqual(by_library(both, "runnel_tables_open_sql", query), want)
                filled |= {name} if want else set()
        self.assertLessEqual(
            {"processes", "threads", "spans", "open_spans", "cpu_time", "ros2_messages"}, filled
        )

    def test_recorded_functions_have_names_everywhere(self):
        program = Program.of_functions(self.work / "app.so", "nap")
        layout, base = Layout("user", context={"vpid": 1, "vtid": 1}), 1 << 40
        file = {"baddr": base, "memsz": 1 << 20, "path": str(program.path)}
        call = {"addr": base + program.at["nap"]}
        told = enumerate([("runnel:binary", file), ("func_entry", call), ("func_exit", call)], 1)
        events = [layout.event_with(time, name, layout.context, fields) for time, (name, fields) in told]
        path = store(self.work / "calls", {"metadata": layout.metadata(), "data": layout.packet(events)})
        trace, query = runnel.open(path), "select * from spans"
        want = by_command(path, query)
        self.assertEqual([row["name"] for row in want], ["nap"])
        self.assertEqual(rows(trace.answers("spans")), want)
        self.assertEqual(rows(trace.sql(query)), want)
        self.assertEqual(by_library(path, "runnel_tables_open_named", "spans"), want)
        self.assertEqual(by_library(path, "runnel_tables_open_sql", query), want)
        self.assertEqual([row["name"] for row in rows(trace.spans())], ["nap"])

    def test_a_selection_and_rules_apply_as_in_the_command(self):
        begin, end = self.machine.facts[500].time, self.machine.facts[900].time
        words = f"-b0.{begin:09}", f"-e0.{end:09}", "--span=syscall_exit_read,syscall_entry_write"
        choices = {"begin": begin, "end": end, "rules": [("syscall_exit_read", "syscall_entry_write")]}
        trace = runnel.open(self.kernel, on_notice=print)
        for name in (name for name in runnel.answer_tables() if not name.startswith("ros2_")):
            want = by_command(self.kernel, f"select * from {name}", *words)
            self.assertEqual(rows(trace.answers(name, **choices)), want, name)
            self.assertEqual(rows(trace.sql(f"select * from {name}", **choices)), want, name)

    def test_cpu_time_is_the_machines(self):
        trace = runnel.open(self.kernel)
        for by, key, owner in ("thread", "tid", int), ("process", "pid", Machine.pid_of):
            want = sum(end - begin for begin, end, tid in self.machine.runs if owner(tid) == 104)
            self.assertEqual([row["duration"] for row in rows(trace.cpu(by)) if row[key] == 104], [want])
        self.assertRaisesRegex(runnel.UsageError, "thread", trace.cpu, "core")
        self.assertRaisesRegex(runnel.NotFoundError, 'did you mean "threads"', trace.answers, "thread")

    def test_an_event_keeps_its_name(self):
        trace = runnel.open(
            store_events(self.work / "t", Layout("ust", has_tids=True), [(1, "threads", {"vtid": 5, "n": 9})])
        )
        self.assertEqual(rows(trace.table("threads", columns="n")), [{"n": 9}])
        self.assertEqual(rows(trace.table("runnel_threads", columns="tid")), [{"tid": 5}])

    def test_a_doubt_is_a_warning(self):
        trace = runnel.open(
            store_events(self.work / "t", Layout("ust"), [(1, "job_begin", {}), (5, "job_end", {})])
        )
        for table in trace.spans, lambda: trace.sql("select * from spans"):
            with self.assertWarnsRegex(runnel.DoubtWarning, "paired by CPU") as caught:
                table().to_arrow()
            self.assertEqual(caught.warning.notice.kind, "doubt")
        with warnings.catch_warnings(action="error"):
            runnel.open(self.requests).spans().to_arrow()

    def test_debug_info_is_the_commands(self):
        program, path = self.work / "app", self.work / "trace"
        build_traced(
            [ROOT / "tests/system/producers/fields.c"],
            program,
            "-D_GNU_SOURCE",
            "-g",
            "-finstrument-functions",
        )
        with Lttng(self.work) as lttng:
            lttng.session("debug", "--output", path, events="*", contexts=["vpid", "vtid", "ip"])
            lttng.trace(program, "2", "1", variables=["LD_PRELOAD=liblttng-ust-cyg-profile.so.1"])
            lttng.control("destroy", "--all")
        lines = command("print", path, "--format=jsonl", "--event=app:*", "--debug-info-full-path").stdout
        want = [json.loads(line)["context"]["debug_info"] for line in lines.splitlines()]
        trace = runnel.open(path, debug_info_full_path=True)
        self.assertRegex(want[0]["src"], r"^/.*:\d+$")
        self.assertEqual([event.debug_info._asdict() for event in trace.events("app:*")], want)
        self.assertEqual([event.debug_info._asdict() for event in list(trace.events("app:*"))], want)
        spans = rows(runnel.open(path, debug_info=True).spans())
        self.assertEqual(spans, by_command(path, "select * from spans", "--debug-info"))
        self.assertTrue(any(span["name"].endswith("main") for span in spans))
        self.assertRaises(runnel.UsageError, lambda: next(iter(runnel.open(path))).debug_info)

    def test_the_symbols_of_a_kernel_and_of_firmware(self):
        made, text = Samples(), 0xFFFFFFFF81000000
        made.map(2**32 - 1, "[kernel.kallsyms]_text", text, offset=text)
        made.chain(1, KERNEL, text + 0x110)
        recording, kallsyms = self.work / "perf.data", self.work / "kallsyms"
        recording.write_bytes(made.file())
        kallsyms.write_text(f"{text:x} T _text\n{text + 0x100:x} T entry\n{text + 0x200:x} T _etext\n")
        stacks = runnel.open(recording, kallsyms=kallsyms).answers("stacks", columns="stack")
        self.assertEqual(rows(stacks), [{"stack": "pid 1;entry"}])

        program, layout = Program.of_functions(self.work / "firmware.elf", "poll"), Layout("", has_tids=True)
        calls = [
            layout.event(time, name, id=program.at["poll"])
            for time, name in ((1, "start_call"), (2, "end_call"))
        ]
        (self.work / "stream").write_bytes(layout.packet(calls))
        (self.work / "metadata").write_text(layout.metadata())
        trace = runnel.open(self.work / "stream", metadata=self.work / "metadata", elf=program.path)
        self.assertEqual(rows(trace.spans(columns="name")), [{"name": "poll"}])


class Threads(KernelCase):
    def renamed(self):
        """Threads of several processes take turns in one packet, and change their names."""
        with runnel.Writer(
            self.work / "renamed", context={"vpid": "u16", "vtid": "u8", "procname": str}
        ) as writer:
            writer.add_event_class("tick", {"cpu": "u8"})
            stream = writer.add_stream("s")
            for i in range(2000):
                who = {"vpid": i // 7 % 3, "vtid": i // 3 % 5, "procname": f"name {i // 11 % 4}"}
                stream.write("tick", i, {"cpu": 1}, context=who)
        return self.work / "renamed"

    def test_tables_of_events_have_the_thread_that_sql_has(self):
        service = record_service(self.work, 3000)
        for path in self.kernel, self.requests, service, self.renamed():
            want = by_command(path, f"select name, {', '.join(THREAD)} from events")
            for threads in 1, 3:
                trace = runnel.open(path, threads=threads)
                self.assertEqual(trace.table().schema.names[-1], "host")
                own = [
                    f"ctx_{name}" if f"ctx_{name}" in trace.table().schema.names else name for name in THREAD
                ]
                got = rows(trace.table(columns=["name", *own], batch_rows=333))
                self.assertEqual([list(row.values()) for row in got], [list(row.values()) for row in want])
                for name, table in trace.tables().items():
                    columns = table.column_names[-len(THREAD) :]
                    query = f'select {", ".join(columns)} from "{name}"'
                    self.assertEqual(rows(table.select(columns)), by_command(path, query))

    def test_a_range_knows_what_came_before_it(self):
        facts = [fact for fact in self.machine.facts[1000:] if fact.name == "syscall_entry_read"]
        table = (
            runnel.open(self.kernel).table("syscall_entry_read", begin=facts[0].time, batch_rows=7).to_arrow()
        )
        self.assertEqual(table["tid"].to_pylist(), [fact.tid for fact in facts])
        counts = table.group_by("procname").aggregate([("tid", "count")])
        self.assertEqual(set(counts["procname"].to_pylist()), {f"t{fact.tid}" for fact in facts})

    def test_events_have_it_on_request(self):
        trace = runnel.open(self.kernel)
        want = by_command(self.kernel, f"select {', '.join(THREAD)} from events")
        self.assertEqual([event.thread._asdict() for event in trace.events(track_threads=True)], want)
        self.assertEqual([event.thread._asdict() for event in list(trace.events(track_threads=True))], want)
        self.assertRaisesRegex(runnel.UsageError, "track_threads", lambda: next(iter(trace)).thread)

    def test_a_part_gives_only_what_its_events_hold(self):
        def seen(path):
            parts = runnel.open(path).parts(size=4096)
            tables = (runnel.open(part).table("*_read" if path == self.kernel else None) for part in parts)
            return {tuple(row[name] for name in THREAD) for table in tables for row in rows(table)}

        self.assertEqual(seen(self.kernel), {(None, None, None, cpu, None, None, "box") for cpu in range(3)})
        self.assertEqual(
            seen(self.requests), {(100 + cpu, None, None, cpu, None, None, None) for cpu in range(2)}
        )


class Sql(Case):
    REQUESTS = 10

    def test_a_column_has_a_type_that_holds_its_values_exactly(self):
        trace = runnel.open(self.requests)
        for values, kind, want in [
            ("(1), (null), (-9223372036854775807)", pa.int64(), [1, None, -(2**63) + 1]),
            ("(1), (u64(-1))", pa.uint64(), [1, 2**64 - 1]),
            ("(-1), (u64(-1))", pa.decimal128(38), [Decimal(-1), Decimal(2**64 - 1)]),
            ("('-99999999999999999999')", pa.decimal128(38), [Decimal(1 - 10**20)]),
            ("(1), (0.5)", pa.float64(), [1.0, 0.5]),
            ("(9007199254740993), (0.5)", pa.string(), ["9007199254740993", "0.5"]),
            ("('12'), ('')", pa.string(), ["12", ""]),
            ("(x'00ff'), (x'')", pa.binary(), [b"\0\xff", b""]),
            ("(1), ('a'), (x'ff'), (cast(x'ff' as text))", pa.string(), ["1", "a", "ff", "\ufffd"]),
            ("(null)", pa.null(), [None]),
        ]:
            column = trace.sql(f"values {values}").to_arrow()[0]
            column.validate(full=True)
            self.assertEqual((column.type, column.to_pylist()), (kind, want), values)

    def test_statements_and_titles(self):
        trace = runnel.open(self.requests)
        self.assertEqual(
            rows(trace.sql("select 1; select 2 a, 3 a; create view v as select 4")), [{"a": 2, "a_": 3}]
        )
        empty = trace.sql("select time, path from app_request_begin where 0").to_arrow()
        self.assertEqual((empty.num_rows, empty.schema.types), (0, [pa.int64(), pa.string()]))
        self.assertEqual(trace.sql("").to_arrow().shape, (0, 0))
        self.assertEqual(rows(trace.sql("select min(time) t from events", "*_end")), [{"t": START + 300}])

    def test_wide_integers_are_exact_or_refused_as_by_the_command(self):
        with runnel.Writer(self.work / "t") as writer:
            writer.add_event_class("fault", {"addr": "u64", "note": str})
            writer.add_stream("s").write("fault", 1, {"addr": 2**64 - 4096, "note": str(2**64 - 1)})
        trace = runnel.open(self.work / "t")
        for number in (
            hex(2**64 - 4096),
            2**64 - 4096,
        ):  # This interpreter may bring a later SQLite than the system's.
            found = trace.sql(f"select addr, note from fault where addr = {number}")
            self.assertEqual(rows(found), [{"addr": 2**64 - 4096, "note": str(2**64 - 1)}])
        for query in "select addr & 0xfff from fault", "select adr from fault":
            with self.assertRaises(runnel.UsageError) as caught:
                trace.sql(query)
            self.assertIn(
                str(caught.exception).splitlines()[0].split(": ")[-1],
                command("sql", self.work / "t", "-q", query).stderr,
            )

    def test_a_query_that_reads_nothing_can_be_stopped(self):
        def stop(done, total):
            raise KeyboardInterrupt

        endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"
        self.assertRaises(KeyboardInterrupt, runnel.open(self.requests, on_progress=stop).sql, endless)
