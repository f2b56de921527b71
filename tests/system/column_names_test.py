"""No two fields share a column, and none is lost for want of one."""

import csv
import io
import json
import sqlite3

from handmade import TraceCase, runnel


def structure(members):
    classes = [{"name": name, "field-class": cls} for name, cls in members.items()]
    return {"type": "structure", "member-classes": classes}


BYTE = {"type": "fixed-length-unsigned-integer", "length": 8, "byte-order": "little-endian"}
STATE = BYTE | {"mappings": {"ON": [[0, 255]]}}


class Columns(TraceCase):
    def make(self, payloads, data, context=None):
        stream = {
            "type": "data-stream-class",
            "event-record-header-field-class": structure({"id": BYTE | {"roles": ["event-record-class-id"]}}),
        }
        if context:
            stream["event-record-common-context-field-class"] = structure(context)
        fragments = [{"type": "preamble", "version": 2}, stream]
        fragments += [
            {"type": "event-record-class", "id": n, "name": "e", "payload-field-class": structure(members)}
            for n, members in enumerate(payloads)
        ]
        self.path = self.trace("".join(f"\x1e{json.dumps(each)}\n" for each in fragments), stream=bytes(data))

    def table(self, *words):
        """The cells that are not empty, but for those that every table has."""
        done = runnel(*words, self.path, "--format", "csv")
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        header, *rows = csv.reader(io.StringIO(done.stdout.decode()))
        self.assertEqual(len(set(header)), len(header))
        return [
            {k: v for k, v in zip(header, row, strict=True) if v and v not in ("e", "stream")} for row in rows
        ]

    def test_names_that_look_alike(self):
        members = {
            "a": structure({"b": BYTE}),
            "a.b": BYTE,
            "x": STATE,
            "x.labels": BYTE,
            "n": BYTE,
            "N": BYTE,
        }
        self.make([members], [0, 1, 2, 3, 4, 5, 6])
        same = {"a.b": "1", "x": "3", "x.labels": "ON", "n": "5"}
        self.assertEqual(self.table("print"), [same | {"a.b#2": "2", "x.labels#2": "4", "N": "6"}])
        self.assertEqual(
            self.table("sql", "-q", "SELECT * FROM e"),
            [same | {"fields.a.b": "2", "fields.x.labels": "4", "fields.N": "6"}],
        )

    def test_a_column_means_the_same_field_in_every_class(self):
        nested = structure({"b": BYTE})
        self.make([{"a": nested, "a.b": BYTE}, {"a.b": BYTE, "a": nested}], [0, 1, 2, 1, 2, 1])
        self.assertEqual(self.table("print"), [{"a.b": "1", "a.b#2": "2"}] * 2)
        self.assertEqual(self.table("sql", "-q", "SELECT * FROM e"), [{"a.b": "1", "fields.a.b": "2"}] * 2)

    def test_a_context_keeps_its_name(self):
        self.make([{"context": structure({"v": BYTE})}], [0, 1, 2], context={"v": BYTE})
        for words in (["print"], ["sql", "-q", "SELECT * FROM e"]):
            self.assertEqual(self.table(*words), [{"context.v": "1", "fields.context.v": "2"}])

    def test_more_fields_than_sqlite_has_columns(self):
        self.make(
            [{f"f{n}": BYTE for n in range(2100)}], [0, 7, *(n % 256 for n in range(2100))], {"v": BYTE}
        )
        query = "SELECT f1899 AS a, fields->>'f2099' AS b, context->>'v' AS c FROM e"
        self.assertEqual(self.table("sql", "-q", query), [{"a": "107", "b": "51", "c": "7"}])
        self.assertEqual(runnel("export", self.path, "-w", path := self.folder() / "t.db").returncode, 0)
        database = sqlite3.connect(path)
        self.addCleanup(database.close)
        self.assertEqual(database.execute(query).fetchall(), [(107, 51, 7)])
