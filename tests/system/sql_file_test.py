"""The file that `runnel export` writes, as SQLite itself checks, reads and changes it."""

import math
import sqlite3
import struct

from handmade import TraceCase, runnel

HEAD = """/* CTF 1.8 */
typealias integer { size = 16; align = 8; } := u16;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u16 id; }; };
"""
PAGE = 4096


def event(number, members):
    return f"event {{ id = {number}; name = e{number}; fields := struct {{ {members} }}; }};\n"


class File(TraceCase):
    def export(self, events, data):
        self.path = self.folder() / "trace.db"
        done = runnel("export", self.trace(HEAD + events, stream=data), "-w", self.path)
        self.assertEqual(done.returncode, 0, done.stderr)
        database = sqlite3.connect(self.path, isolation_level=None)
        self.addCleanup(database.close)
        self.assert_sound(database)
        return database

    def assert_sound(self, database):
        self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])

    def column(self, database, query):
        return [value for (value,) in database.execute(query)]

    def texts(self, texts):
        database = self.export(event(0, "string s;"), b"".join(b"\0\0%s\0" % text.encode() for text in texts))
        self.assertTrue(self.column(database, "SELECT s FROM e0") == texts)
        return database

    def test_integers_of_every_size(self):
        edges = [sign * 2**bits + step for bits in range(64) for sign in (1, -1) for step in (-1, 0)]
        numbers = [number for number in edges if -(2**63) <= number < 2**63]
        database = self.export(
            event(0, "integer { size = 64; align = 8; signed = true; } n;"),
            b"".join(struct.pack("<Hq", 0, number) for number in numbers),
        )
        self.assertEqual(self.column(database, "SELECT n FROM e0"), numbers)
        self.assertEqual(self.column(database, "SELECT fields->>'n' FROM events"), numbers)

    def test_real_numbers(self):
        reals = [0.0, 1.0, -0.1, 5e-324, 2.0**63, math.inf]
        database = self.export(
            event(0, "floating_point { exp_dig = 11; mant_dig = 53; align = 8; } f;"),
            b"".join(struct.pack("<Hd", 0, real) for real in [*reals, math.nan]),
        )
        self.assertEqual(self.column(database, "SELECT f FROM e0"), [*reals, None])

    def test_rows_of_every_size_near_that_of_a_page_or_two(self):
        sizes = [*range(140), *range(PAGE - 120, PAGE), *range(PAGE + 400, PAGE + 500)]
        sizes += [*range(2 * PAGE - 120, 2 * PAGE), 100_000]
        self.texts([("0123456789" * 10_000)[:size] for size in sizes])

    def test_as_many_leaves_as_an_interior_page_holds_and_more(self):
        for count in (0, 1, 2, 256, 257, 258, 259, 514, 515):
            with self.subTest(count):
                texts = [f"{i:3000}" for i in range(count)]
                database = self.texts(texts)
                found = [
                    self.column(database, f"SELECT s FROM e0 WHERE rowid = {i + 1}") for i in range(count)
                ]
                self.assertTrue(found == [[text] for text in texts])

    def test_a_header_of_every_size_near_128_bytes(self):
        counts = range(112, 124)
        events = "".join(event(n, "".join(f"u16 f{i};" for i in range(n))) for n in counts)
        database = self.export(events, b"".join(struct.pack(f"<{n + 1}H", n, *range(n)) for n in counts))
        for n in counts:
            self.assertEqual(self.column(database, f"SELECT f{n - 1} FROM e{n}"), [n - 1])

    def test_sqlite_can_change_it_with_few_tables_or_many(self):
        for count in (1, 400):
            events = "".join(event(n, f"u16 f{n};") for n in range(count))
            database = self.export(events, b"".join(struct.pack("<HH", n, n + 7) for n in range(count)))
            last = count - 1
            database.executescript(
                f"CREATE INDEX by_name ON events(name); INSERT INTO e{last}(f{last}) VALUES (5); DROP TABLE spans"
            )
            self.assertEqual(self.column(database, f"SELECT f{last} FROM e{last}"), [last + 7, 5])
            self.assert_sound(database)
