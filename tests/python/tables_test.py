"""Columns: their types, their values, and the libraries that take them."""

import os
import struct
import subprocess
from decimal import Decimal

import duckdb
import pandas
import polars
import pyarrow as pa
from kit import START, Case, integer, structure, write_bare
from oracle import check_parts, check_trace, rows_of

import runnel
from workloads import record_firmware

LABELS = pa.dictionary(pa.int32(), pa.string())
TEXT = {"type": "null-terminated-string"}
COLOUR = integer(8, mappings={"RED": [[1, 2]], "WARM": [[2, 3]]})
FLOAT = {"type": "fixed-length-floating-point-number", "length": 32, "byte-order": "big-endian"}
BOOLEAN = {"type": "fixed-length-boolean", "length": 8, "byte-order": "little-endian"}


def pair(element):
    return {"type": "static-length-array", "length": 2, "element-field-class": element}


class Types(Case):
    def table(self, classes, data):
        folder = write_bare(self.work / str(len(list(self.work.iterdir()))), classes, data)
        return runnel.open(folder).table().to_arrow().drop_columns(["time", "stream"]), folder

    def test_each_kind_of_field(self):
        rows = [
            ("narrow and signed", integer(5, True), b"\x1f", pa.int8(), -1),
            ("the next width up", integer(24), b"\1\0\x80", pa.uint32(), 0x800001),
            ("all 64 bits", integer(64), b"\xff" * 8, pa.uint64(), 2**64 - 1),
            ("past 64", integer(72, True), b"\0" * 8 + b"\xff", pa.decimal128(38), Decimal(-(2**64))),
            ("the least decimal", integer(127, True), bytes(15) + b"\x40", pa.decimal128(38), Decimal(-(2**126))),
            ("past a decimal", integer(128), b"\xff" * 16, pa.string(), str(2**128 - 1)),
            ("LEB128", {"type": "variable-length-signed-integer"}, b"\xff\x7e", pa.int64(), -129),
            ("another byte order", FLOAT, struct.pack(">f", 1.5), pa.float32(), 1.5),
            ("half precision", {**FLOAT, "length": 16}, struct.pack(">e", -2.5), pa.float32(), -2.5),
            ("any bit is true", BOOLEAN, b"\4", pa.bool_(), True),
            ("bad UTF-8", TEXT, b"a\xffb" + b"c" * 40 + b"\0", pa.string(), "a\ufffdb" + "c" * 40),
            ("UTF-16", {**TEXT, "encoding": "utf-16le"}, "é\0".encode("utf-16le"), pa.string(), "é"),
            ("text ends early", {"type": "static-length-string", "length": 4}, b"a\0bc", pa.string(), "a"),
            ("text fills it", {"type": "static-length-string", "length": 2}, b"ab", pa.string(), "ab"),
            ("a BLOB", {"type": "static-length-blob", "length": 2}, b"\0\1", pa.binary(), b"\0\1"),
            ("packed elements", pair(integer(4, True)), b"\xf1", pa.list_(pa.int8()), [1, -1]),
            ("lists of text", pair(pair(TEXT)), b"a\0\0b\0c\0", pa.list_(pa.list_(pa.string())), [["a", ""], ["b", "c"]]),
            ("a structure", structure({"x": integer(8)}), b"\7", pa.struct({"x": pa.uint8()}), {"x": 7}),
            ("Parquet has no empty structure", structure({}), b"", pa.null(), None),
        ]  # fmt: skip
        for why, field, data, kind, value in rows:
            with self.subTest(why):
                members = {"v": field, "after": integer(8, alignment=8)}
                table, folder = self.table([("e", members)], (b"\0" + data + b"!") * 3)
                self.assertEqual((table["v"].type, table["v"].to_pylist()), (kind, [value] * 3))
                check_trace(folder)

    def test_labels(self):
        table, folder = self.table([("e", {"c": COLOUR, "cs": pair(COLOUR)})], b"\0\1\1\0\0\2\2\3\0\0\0\0")
        self.assertEqual(
            table.schema.types[:4], [pa.uint8(), LABELS, pa.list_(pa.uint8()), pa.list_(pa.string())]
        )
        self.assertEqual(table["c.labels"].to_pylist(), ["RED", "RED|WARM", None])
        self.assertEqual(table["cs.labels"].to_pylist(), [["RED", None], ["RED|WARM", "WARM"], [None, None]])
        check_trace(folder)

    def test_variants_and_optionals(self):
        where = {"selector-field-location": {"path": ["k"]}}
        options = [
            {"name": "n", "selector-field-ranges": [[0, 0]], "field-class": integer(8)},
            {"selector-field-ranges": [[1, 1]], "field-class": TEXT},
        ]
        optional = {"type": "optional", **where, "selector-field-ranges": [[1, 1]], "field-class": BOOLEAN}
        members = {"k": integer(8), "v": {"type": "variant", **where, "options": options}, "o": optional}
        table, folder = self.table([("e", members)], b"\0\0\x09\0\1hi\0\1" * 5)
        self.assertEqual(
            table["v"].to_pylist(), [{"n": 9, "option1": None}, {"n": None, "option1": "hi"}] * 5
        )
        self.assertEqual(table["o"].to_pylist(), [None, True] * 5)
        check_trace(folder)

    def test_classes_of_one_name_that_disagree(self):
        rows = [
            (integer(8), b"\xff", integer(8, True), b"\xff", pa.int16(), [255, -1]),
            (integer(64), b"\xff" * 8, integer(8, True), b"\xff", pa.decimal128(38), [2**64 - 1, -1]),
            (integer(8), b"\2", FLOAT, struct.pack(">f", 0.5), pa.float64(), [2, 0.5]),
            (TEXT, b"a\0", pair(integer(8)), b"\1\2", pa.string(), ["a", "[1,2]"]),
            (structure({"a": TEXT}), b"x\0", structure({"b": TEXT}), b"y\0", None, [{"a": "x", "b": None}, {"a": None, "b": "y"}]),
        ]  # fmt: skip
        for first, first_data, second, second_data, kind, values in rows:
            with self.subTest(values):
                classes = [("e", {"v": first}), ("e", {"v": second})]
                table, folder = self.table(classes, b"\0" + first_data + b"\1" + second_data)
                self.assertEqual((table["v"].type, table["v"].to_pylist()), (kind or table["v"].type, values))
                check_trace(folder)

    def test_no_two_fields_share_a_name(self):
        members = {"time": integer(8), "fields.time": integer(8), "c": COLOUR, "c.labels": integer(8)}
        table, _ = self.table([("e", members)], b"\0\5\6\1\7")
        want = {"fields.time": 5, "fields.fields.time": 6, "c": 1, "c.labels": "RED", "c.labels_": 7}
        self.assertEqual(table.to_pylist(), [want | dict.fromkeys(runnel.Thread._fields)])

    def test_a_value_that_does_not_fit_is_null_with_a_warning(self):
        with self.assertWarnsRegex(runnel.TraceWarning, '"v" has nulls'):
            members = {"v": {"type": "variable-length-unsigned-integer"}}
            table, folder = self.table([("e", members)], b"\0" + b"\x80" * 10 + b"\1" + b"\0\5")
        self.assertEqual(table["v"].to_pylist(), [None, 5])
        self.assertEqual([event["v"] for event in runnel.open(folder)], [2**70, 5])


class Tables(Case):
    def test_values_are_those_of_the_command(self):
        check_trace(self.requests)

    def test_a_trace_of_barectf(self):
        folder = record_firmware(self.work, 3000, 3)
        self.assertEqual(len(check_trace(folder)), 3000)
        check_parts(folder, 1)
        self.assertEqual(runnel.open(folder).table().schema.field("time").type, pa.timestamp("ns"))

    def test_schema(self):
        want = {"time": pa.timestamp("ns", "UTC"), "stream": LABELS, "packet.cpu_id": pa.uint8()}
        want |= {"context.vtid": pa.int32(), "id": pa.uint64(), "method": pa.int32(), "method.labels": LABELS}
        schema = runnel.open(self.requests).table("*_begin").schema
        thread = dict.fromkeys(runnel.Thread._fields, pa.int64()) | {"procname": LABELS, "host": LABELS}
        self.assertEqual(schema, pa.schema({**want, "path": pa.string(), **thread}))

    def test_selection(self):
        trace = runnel.open(self.requests)
        table = trace.table(
            columns=["time", "vtid", "name", "load"], where="id == 5", begin=START, end=START + 9999
        )
        begin = {"time": START + 5000, "vtid": 101, "name": "app:request_begin", "load": None}
        end = {"time": START + 5300, "vtid": 101, "name": "app:request_end", "load": 1.25}
        self.assertEqual(rows_of(table.to_arrow()), [begin, end])
        self.assertEqual(trace.table("*_end", end=0).to_pandas().shape[0], 0)
        self.assertEqual(
            [table.column_names for table in trace.tables(columns=["id", "path"]).values()],
            [["id", "path"], ["id"]],
        )
        self.assertEqual(list(trace.tables(columns=["path"])), ["app:request_begin"])
        self.assertRaisesRegex(runnel.NotFoundError, 'mean "path"', trace.table, columns=["pth"])
        self.assertRaisesRegex(runnel.UsageError, "twice", trace.table, columns=["vtid", "context.vtid"])

    def test_batches_are_bounded_and_outlast_the_trace(self):
        whole = runnel.open(self.requests).table().to_arrow()
        for threads in (1, 2, 5):
            batches = list(runnel.open(self.requests, threads=threads).table(batch_rows=77).batches())
            self.assertEqual(max(map(len, batches)), 77)
            self.assertEqual(pa.Table.from_batches(batches), whole)
            next(runnel.open(self.requests, threads=threads).table(batch_rows=77).batches())

    def test_many_tables_hold_few_rows_back(self):
        classes = [(f"e{i}", {}) for i in range(200)]
        folder = write_bare(self.work / "t", classes, bytes(range(200)) * 50)
        for threads in (1, 2):
            sizes = [len(batch) for _, batch in runnel.open(folder, threads=threads).batches(batch_rows=100)]
            self.assertEqual((sum(sizes), max(sizes) < 10), (10_000, True))

    def test_each_library(self):
        table = runnel.open(self.requests).table("*_begin", batch_rows=500)
        want = sum(range(1, self.REQUESTS, 3))
        grouped = pa.table(table).group_by("method.labels").aggregate([("id", "sum")])
        self.assertIn({"method.labels": "PUT", "id_sum": want}, grouped.to_pylist())
        for frame in (table.to_pandas(), pandas.DataFrame.from_arrow(table)):
            self.assertEqual(frame[frame["method.labels"] == "PUT"].id.sum(), want)
            self.assertEqual(frame.time[1].value, START + 1000)
        for frame in (table.to_polars(), polars.DataFrame(table)):
            self.assertEqual(frame.filter(polars.col("method.labels") == "PUT")["id"].sum(), want)
        for _ in range(2):
            rows = duckdb.sql("""select sum(id) from "table" where "method.labels" = 'PUT'""").fetchall()
            self.assertEqual(rows, [(want,)])

    def test_pandas_keeps_large_integers_beside_nulls(self):
        folder = write_bare(
            self.work / "t", [("a", {"v": integer(64)}), ("b", {})], b"\0" + b"\xff" * 8 + b"\1"
        )
        self.assertEqual(runnel.open(folder).table().to_pandas().v.tolist(), [2**64 - 1, pandas.NA])
        for columns in (["v"], ["stream", "v", "name", "tid"]):
            frame = runnel.open(folder).table(columns=columns).to_pandas(self_destruct=True)
            self.assertEqual((list(frame), frame.v.tolist()), (columns, [2**64 - 1, pandas.NA]))

    def test_default_batches_are_long_only_where_dictionaries_are(self):
        labels = {f"l{i}": [[i, i]] for i in range(1000)}
        for name, field, rows in (
            ("few", integer(16), 8192),
            ("many", {**integer(16), "mappings": labels}, 20_000),
        ):
            folder = write_bare(self.work / name, [("a", {"v": field})], bytes(3 * 20_000))
            self.assertEqual(len(next(runnel.open(folder).table().batches())), rows)

    def test_an_error_reaches_another_library_with_its_place(self):
        folder, offset = self.damaged()
        with self.assertRaisesRegex(OSError, f"cpu0: byte {offset}"):
            pa.table(runnel.open(folder, strict=True).table())

    def test_spans(self):
        trace = runnel.open(self.requests)
        frame = trace.spans(batch_rows=1000).to_pandas()
        self.assertEqual(
            frame.time.astype("int64").tolist(), list(range(START, START + 1000 * self.REQUESTS, 1000))
        )
        self.assertEqual((set(frame.duration), set(frame.tid)), ({pandas.Timedelta(300)}, {100, 101}))
        self.assertIn(
            frame.name[0], subprocess.check_output([os.environ["RUNNEL"], "spans", self.requests], text=True)
        )
        self.assertRaises(runnel.NotFoundError, trace.spans, rules=[("nothing", "*_end")])

    def test_spans_by_a_rule(self):
        with runnel.Writer(self.work) as writer:
            stream = writer.add_stream("s")
            for name in ("send", "receive"):
                writer.add_event_class(name, {"id": int})
            for time, name, number in [(1, "send", 7), (2, "send", 8), (4, "receive", 7), (9, "receive", 8)]:
                stream.write(name, time, {"id": number})
        spans = runnel.open(self.work).spans(rules=[("send", "receive", "id")], columns=["duration"])
        self.assertEqual(pa.table(spans)["duration"].cast(pa.int64()).to_pylist(), [3, 7])
