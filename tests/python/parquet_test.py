"""python -m runnel parquet"""

import os
import pty
import shutil
import subprocess
import sys
from unittest import mock

import duckdb
import pyarrow.parquet as pq
from kit import Case, integer, write_bare

import runnel
from runnel import _parquet


class Parquet(Case):
    def export(self, trace, *words, stderr=subprocess.PIPE):
        command = [sys.executable, "-m", "runnel", "parquet", trace, "-w", self.work / "out", *words]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True)

    def test_one_data_set_for_each_name_with_progress(self):
        terminal, its_end = pty.openpty()
        done = self.export(self.requests, stderr=its_end)
        self.assertEqual((done.returncode, done.stdout), (0, f"{2 * self.REQUESTS} events in 2 data sets\n"))
        self.assertIn(b"% of", os.read(terminal, 1000))
        os.close(terminal), os.close(its_end)
        self.assertEqual(os.listdir(self.work), ["out"])
        for name, table in runnel.open(self.requests).tables().items():
            self.assertEqual(
                pq.read_table(self.work / "out" / name.replace(":", "-")).to_pylist(), table.to_pylist()
            )
        query = f"select sum(len(keys)) from '{self.work}/out/app-request_end/*.parquet'"
        self.assertEqual(duckdb.sql(query).fetchall(), [(self.REQUESTS * 3 // 2,)])

    def test_tables_of_answers(self):
        words = "--table=spans", "--table=open_spans", "--span=*_end,*_begin"
        self.assertEqual(self.export(self.requests, *words).returncode, 0)
        self.assertEqual(
            self.export(self.requests, "--force", "--table=spans", "--table=open_spans").returncode, 0
        )
        want = runnel.open(self.requests).spans().to_arrow()
        self.assertEqual((pq.read_table(self.work / "out/spans"), len(want)), (want, self.REQUESTS))
        self.assertEqual(pq.read_table(self.work / "out/open_spans").shape, (0, want.num_columns))

    def test_a_limit_and_symbols_are_as_in_the_command(self):
        self.assertEqual(self.export(self.requests, "--limit=3").stdout, "3 events in 2 data sets\n")
        for option, message in (("--elf", "not an ELF file"), ("--kallsyms", "line 1 of")):
            self.assertIn(
                message, self.export(self.requests, "--force", "--table=stacks", option, __file__).stderr
            )

    def test_only_an_earlier_result_is_replaced_and_only_by_force(self):
        self.export(self.requests)
        done = self.export(self.requests)
        self.assertEqual((done.returncode, "--force" in done.stderr), (2, True))
        words = [
            "--event=*_end",
            "--where=id > 2",
            "--where=id != 1",
            "-b1700000000.000001",
            "-e2023-11-14T22:13:20.0000043Z",
            "--column=id",
        ]
        self.assertEqual(self.export(self.requests, "--force", *words).returncode, 0)
        self.assertEqual(pq.read_table(self.work / "out").to_pydict(), {"id": [3, 4]})
        (self.work / "out/notes.txt").touch()
        self.assertEqual(self.export(self.requests, "--force").returncode, 2)
        self.assertEqual(sorted(os.listdir(self.work / "out")), ["app-request_end", "notes.txt"])

    def modes(self):
        return {path.stat().st_mode & 0o666 for path in (self.work / "out", *(self.work / "out").rglob("*"))}

    def test_the_result_is_no_more_open_than_its_input_or_what_it_replaces(self):
        self.addCleanup(os.umask, os.umask(0o022))
        trace = write_bare(self.work / "above/t", [("e", {"n": integer(8)})], bytes(2))
        self.export(trace)
        self.assertEqual(self.modes(), {0o644})
        trace.parent.chmod(0o750)
        self.export(trace, "--force")
        self.assertEqual(self.modes(), {0o640})
        trace.parent.chmod(0o755)
        (self.work / "out/e/part-000000.parquet").chmod(0o600)
        self.export(trace, "--force")
        self.assertEqual(self.modes(), {0o600})

    def test_a_kill_at_any_rename_loses_nothing(self):
        trace, out, seen = self.requests, self.work / "out", set()
        for step in range(1, 5):
            shutil.rmtree(out, ignore_errors=True)
            self.export(trace, "--event=*_end")
            program = f"""
import itertools, os, sys, runnel.__main__
calls = itertools.count(1)
sys.addaudithook(lambda name, _: name == "os.rename" and next(calls) == {step} and os.kill(os.getpid(), 9))
runnel.__main__.main()"""
            words = [sys.executable, "-B", "-c", program, "parquet", trace, "--force", "-w", out]
            self.assertEqual(subprocess.run(words).returncode, -9)
            self.assertIn("--force", self.export(trace).stderr)
            self.assertEqual(os.listdir(self.work), ["out"])
            seen.add(len(os.listdir(out)))
        self.assertEqual(seen, {1, 2})

    def test_damage(self):
        folder, offset = self.damaged()
        self.assertEqual(
            (self.export(folder, "--strict").returncode, os.listdir(self.work)), (1, ["damaged"])
        )
        done = self.export(folder)
        self.assertEqual((done.returncode, f"cpu0: byte {offset}" in done.stderr), (1, True))
        self.assertEqual(int(done.stdout.split()[0]), runnel.open(folder, on_notice=id).count())

    def test_names_from_a_trace_stay_inside_the_folder_and_apart(self):
        names = ["..", "../up", "/", "_hidden", "a:b", "a-b", "a%2Db", "*", "", "x" * 300, "x" * 301]
        folder = write_bare(
            self.work / "t", [(name, {"n": integer(8)}) for name in names], bytes(sorted([*range(11)] * 2))
        )
        _parquet.write_data_sets(runnel.open(folder).batches(), self.work, "none", 2)
        found = [pq.read_table(path)["n"][0].as_py() for path in self.work.iterdir() if path != folder]
        self.assertEqual(sorted(found), list(range(len(names))))

    def test_rows_keep_their_order_across_groups_and_files(self):
        for limits in ({"GROUP_BYTES": 1, "GROUPS_IN_FILE": 4}, {"HELD_BYTES": 20_000, "MOST_OPEN_FILES": 1}):
            out = self.work / next(iter(limits))
            out.mkdir()
            with mock.patch.multiple(_parquet, **limits):
                _parquet.write_data_sets(runnel.open(self.requests).batches(batch_rows=200), out, "zstd", 3)
            self.assertGreater(len(list(out.glob("*/*.parquet"))), 3)
            for data_set in out.iterdir():
                self.assertEqual(pq.read_table(data_set)["id"].to_pylist(), list(range(self.REQUESTS)))
