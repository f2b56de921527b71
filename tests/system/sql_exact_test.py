"""SQL on integers past 2^63 is right or refuses, and joins compare as SQLite's own tables do."""

import json
import random
import sqlite3

from handmade import Bits, TraceCase, runnel

KERNEL = 0xFFFFFFFF8104F000
EDGES = [0, 5, 4095, 2**63 - 1, 2**63, 2**63 + 1, 9300000000000000000, 10**19, KERNEL, KERNEL + 1, 2**64 - 1]

METADATA = r"""/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
stream { event.header := struct { u8 id; }; };
event { id = 0; name = k; fields := struct { u64 addr; u8 n; }; };
event { id = 1; name = mixed; fields := struct { u64 v; }; };
event { id = 2; name = mixed; fields := struct { integer { size = 64; align = 8; signed = true; } v; }; };
event { id = 3; name = huge; fields := struct { integer { size = 128; align = 8; signed = true; } h; }; };
"""

# How a query gets at the values: an expression, and the rest after FROM.
PLACES = {
    "addr": [
        "k WHERE 1",
        "(SELECT * FROM k LIMIT 99) WHERE 1",
        "(SELECT addr FROM k ORDER BY n LIMIT 99) WHERE 1",
    ],
    "fields->>'addr'": ["events WHERE name = 'k'"],
    "json_extract(fields, '$.addr')": ["events WHERE name = 'k'"],
    "coalesce(addr, 0)": ["k WHERE 1"],
    "v": ["mixed WHERE 1"],
    "h": ["huge WHERE 1"],
}
COMPARISONS = {"=": int.__eq__, "<>": int.__ne__, "<": int.__lt__, "<=": int.__le__, ">": int.__gt__}


def spell(rng, number):
    wide = [f"'{number}'"] if number >= 2**63 else []
    return rng.choice([str(number), hex(number), f"u64({number:#x})", f"u64('{number}')", *wide])


def questions(rng, x, rest, values):
    """Queries with their right answers."""
    a, b = sorted(rng.sample(EDGES, 2))
    sign, holds = rng.choice(list(COMPARISONS.items()))
    conditions = {
        f"{x} {sign} {spell(rng, a)}": lambda v: holds(v, a),
        f"{spell(rng, b)} {sign} {x}": lambda v: holds(b, v),
        f"{x} BETWEEN {spell(rng, a)} AND {spell(rng, b)}": lambda v: a <= v <= b,
        f"{x} IN ({spell(rng, a)}, {spell(rng, b)})": lambda v: v in (a, b),
        f"{x} NOT IN ({spell(rng, a)}, {spell(rng, b)}, 77)": lambda v: v not in (a, b),
        f"{x} > 1.0e19": lambda v: v > 10**19,
    }
    for condition, passes in conditions.items():
        yield f"SELECT count(*) FROM {rest} AND {condition}", [sum(map(passes, values))]
    each = {
        f"{x} & 0xfff": lambda v: v & 0xFFF,
        f"({x}) >> 12": lambda v: v >> 12,
        f"({x}) / 2 + 1": lambda v: (abs(v) // 2) * (1 if v > 0 else -1) + 1,
        f"CAST({x} AS INTEGER)": int,
        f"printf('%d', {x})": int,
        f"printf('%s', {x})": int,
        f"abs({x})": abs,
        f"max({x}, {spell(rng, b)})": lambda v: max(v, b),
        f"CASE WHEN {x} > 5 THEN {x} ELSE 1 END": lambda v: v if v > 5 else 1,
        f"(CASE WHEN {x} > 5 THEN {x} ELSE 1 END) % 7": lambda v: v % 7 if v > 5 else 1,
        f"i64({x}) & 0xfff": lambda v: v & 0xFFF,
    }
    for expression, compute in each.items():
        yield f"SELECT {expression} FROM {rest}", [compute(v) for v in values]
    ordered, distinct = sorted(values), sorted(set(values))
    totals = {
        "min": min(values),
        "max": max(values),
        "sum": sum(values),
        "median": ordered[(len(values) - 1) // 2],
    }
    for function, wanted in totals.items():
        yield f"SELECT {function}({x}) FROM {rest}", [wanted]
    yield f"SELECT sum({x}) % 1000 FROM {rest} AND {x} > 0", [sum(v for v in values if v > 0) % 1000]
    yield f"SELECT {x} FROM {rest} ORDER BY 1", ordered
    yield f"SELECT {x} FROM {rest} ORDER BY 1 DESC LIMIT 3", ordered[::-1][:3]
    yield f"SELECT {x} FROM {rest} GROUP BY 1 ORDER BY 1", distinct
    yield f"SELECT {x} FROM {rest} UNION SELECT {x} FROM {rest} ORDER BY 1", distinct
    yield f"SELECT count(DISTINCT {x}) FROM {rest}", [len(distinct)]
    yield f"SELECT max({x}) OVER () FROM {rest} LIMIT 1", [max(values)]
    twice = f"WITH t AS MATERIALIZED (SELECT {x} AS y FROM {rest}) SELECT count(*) FROM t a JOIN t b ON a.y {sign} b.y"
    yield twice, [sum(holds(v, w) for v in values for w in values)]


class Wide(TraceCase):
    def make(self, addresses, signed=(-5,), huge=(1,)):
        bits = Bits()
        for n, number in enumerate(addresses):
            bits.put(0, 8).put(number, 64).put(n, 8).put(1, 8).put(number, 64)
        for number in signed:
            bits.put(2, 8).put(number % 2**64, 64)
        for number in huge:
            bits.put(3, 8).put(number % 2**128, 128)
        self.path = self.trace(METADATA, stream=bytes(bits))

    def answer(self, query):
        """The cells that were written, and the error if there was one."""
        done = runnel("sql", self.path, "--format", "jsonl", "-q", query)
        self.assertIn(done.returncode, (0, 2), query)
        cells = [cell for line in done.stdout.splitlines() for cell in json.loads(line).values()]
        return cells, done.stderr.decode() if done.returncode else None

    def test_random_queries_are_right_or_refused(self):
        rng, refusals, count = random.Random(13), 0, 0
        for x, rests in PLACES.items():
            for rest in rests:
                addresses = [*rng.choices(EDGES, k=5), 9300000000000000000, KERNEL]
                huge = rng.sample([5, KERNEL, 2**64, 10**30, -(2**63) - 1, -(2**100), -3], 4)
                self.make(addresses, huge=huge)
                values = {"v": [*addresses, -5], "h": huge}.get(x, addresses)
                for query, wanted in questions(rng, x, rest, values):
                    cells, error = self.answer(query)
                    with self.subTest(query=query, values=values):
                        self.assertFalse([cell for cell in cells if isinstance(cell, float)])
                        self.assertEqual(
                            [int(cell) for cell in cells], wanted[: len(cells)] if error else wanted
                        )
                        self.assertRegex(error or "u64(", r"[iu]64\(|COLLATE digits|AS REAL")
                    refusals, count = refusals + bool(error), count + 1
        self.assertLess(refusals, count * 0.6)

    def test_values_that_fit_are_never_refused(self):
        rng, values = random.Random(5), [7, 0, 4095, 2**40, 7]
        self.make(values)
        for x in ("addr", "fields->>'addr'"):
            for query, wanted in questions(rng, x, PLACES[x][0], values):
                cells, error = self.answer(query)
                with self.subTest(query):
                    self.assertEqual(([int(cell) for cell in cells], error), (wanted, None))

    def test_spellings_that_work(self):
        values = [KERNEL, 9300000000000000000, 5, KERNEL]
        self.make(values)
        rows = [
            (f"SELECT n FROM k WHERE addr = {KERNEL:#x}", [0, 3]),
            (f"SELECT n FROM k WHERE addr = {KERNEL} AND n + 1 > 1", [3]),
            (f"SELECT n FROM k WHERE addr IN ('{KERNEL}', 5)", [0, 2, 3]),
            (f"SELECT addr NOT IN ({KERNEL:#x}, n) FROM k", [0, 1, 1, 0]),
            ("SELECT n FROM k WHERE addr < 0xffff800000000000", [1, 2]),
            ("SELECT n FROM k WHERE addr > 0xffff800000000000 AND i64(addr) & 0xff00000000000000", [0, 3]),
            ("SELECT n FROM k WHERE u64(i64(addr) & ~0xffff) = 0xffffffff81040000", [0, 3]),
            ("SELECT printf('%x', i64(addr)) FROM k", [f"{v:x}" for v in values]),
            ("SELECT printf('%s %d', addr, n) FROM k LIMIT 1", [f"{KERNEL} 0"]),
            ("SELECT i64(addr) - 0xffffffff81000000 FROM k LIMIT 1", [0x4F000]),
            ("SELECT CAST(addr AS REAL) FROM k LIMIT 1", [float(KERNEL)]),
            ("SELECT max((fields->>'addr') COLLATE digits) FROM events", [str(KERNEL)]),
            (f"SELECT count(*) FROM events WHERE fields->>'addr' >= {KERNEL:#x}", [2]),
            ("SELECT sum(fields->>'n' * 2) FROM events", [12]),
            ("SELECT count(*) FROM events WHERE name = 'k' GROUP BY fields->>'addr' ORDER BY 1", [1, 1, 2]),
            ("SELECT addr, sum(n) * 2 FROM k GROUP BY addr ORDER BY 2 DESC LIMIT 1", [str(KERNEL), 6]),
            ("SELECT count(*) FROM k a JOIN k b USING (addr)", [6]),
            ("SELECT count(*) FROM k JOIN mixed ON v = addr", [6]),
            ("SELECT count(*) FROM k WHERE addr IN (SELECT v FROM mixed)", [4]),
            (
                "SELECT a.c + b.c FROM (SELECT addr, count(*) c FROM k GROUP BY 1) a"
                " JOIN (SELECT v, count(*) c FROM mixed GROUP BY 1) b ON addr = v ORDER BY addr",
                [2, 2, 4],
            ),
            ("SELECT min(v), max(v) FROM mixed", [-5, str(KERNEL)]),
            ("SELECT lag(addr) OVER (ORDER BY n) FROM k LIMIT 2", [None, str(KERNEL)]),
            ("SELECT row_number() OVER (PARTITION BY addr ORDER BY n) FROM k ORDER BY n", [1, 1, 1, 2]),
        ]
        for query, wanted in rows:
            with self.subTest(query):
                self.assertEqual(self.answer(query), (wanted, None))

    def test_a_refusal_names_the_column_and_a_spelling(self):
        self.make([KERNEL, 9300000000000000000])
        rows = [
            ("SELECT addr & 0xfff FROM k", "i64(addr)"),
            ("SELECT avg(addr) FROM k", "CAST(addr AS REAL)"),
            ("SELECT total(addr) FROM k", "CAST(addr AS REAL)"),
            ("SELECT max(fields->>'addr') FROM events", "(fields->>'addr') COLLATE digits"),
            ("SELECT value + 1 FROM events, json_each(fields)", "i64(fields->>PATH)"),
            (f"SELECT count(*) FROM k WHERE addr = '{KERNEL:#x}'", "u64(addr)"),
            ("CREATE TEMP VIEW w AS SELECT addr AS x FROM k; SELECT -x FROM w", "i64(addr)"),
            ("CREATE TEMP TABLE w AS SELECT addr FROM k; SELECT addr + 1 FROM w", "i64(addr)"),
        ]
        for query, spelling in rows:
            cells, error = self.answer(query)
            self.assertEqual(cells, [], query)
            self.assertIn(spelling, error)


class Imported(TraceCase):
    def load(self, events):
        folder = self.folder()
        (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
        self.path = folder / "trace"
        done = runnel("import", folder / "events.jsonl", "-w", self.path)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(runnel("export", self.path, "-w", folder / "trace.db").returncode, 0)
        self.database = sqlite3.connect(folder / "trace.db")
        self.addCleanup(self.database.close)

    def rows(self, query):
        done = runnel("sql", self.path, "--format", "jsonl", "-q", query)
        self.assertEqual(done.returncode, 0, (query, done.stderr))
        return [tuple(json.loads(line).values()) for line in done.stdout.splitlines()]

    def test_times_that_do_not_fit_are_digits(self):
        times = [5, 10**19, 10**19 + 1]
        self.load([{"time": time, "name": "a"} for time in times])
        wanted = [(5,), (str(10**19),), (str(10**19 + 1),)]
        for table in ("events", "a"):
            self.assertEqual(self.rows(f"SELECT time FROM {table}"), wanted)
            self.assertEqual(self.database.execute(f"SELECT time FROM {table}").fetchall(), wanted)
        self.assertEqual(self.rows("SELECT count(*) FROM a WHERE time > 5"), [(2,)])
        self.assertEqual(self.rows(f"SELECT count(*) FROM a WHERE u64(time) = {10**19}"), [(1,)])
        for query in (f"SELECT count(*) FROM a WHERE time = {10**19}", "SELECT max(time) - min(time) FROM a"):
            self.assertIn("64(time)", runnel("sql", self.path, "-q", query).stderr.decode())

    def test_wide_integers_break_ties_for_the_next_event(self):
        rng = random.Random(3)
        for edges in (EDGES, [*EDGES, -1, -7, -(2**63), -(2**63) - 1, -(10**30), 10**30]):
            groups = [rng.sample(edges, 3) for _ in range(40)]
            events = []
            for index, group in enumerate(groups):
                events.append({"time": 2 * index, "name": "a"})
                events += [{"time": 2 * index + 1, "name": "b", "fields": {"v": v}} for v in group]
            self.load(events)
            for direction, first in (("ASC", min), ("DESC", max)):
                inner = f"SELECT v FROM b WHERE b.time > a.time ORDER BY time, v {direction} LIMIT 1"
                found = [int(v) for (v,) in self.rows(f"SELECT ({inner}) FROM a")]
                self.assertEqual(found, [first(group) for group in groups])

    def test_joins_compare_as_in_the_exported_database(self):
        rng = random.Random(7)
        pools = {
            "n": [7, 0, -1, 10],
            "r": [7.0, 0.5, 0.1 + 0.2, 10.0],
            "s": ["007", "7", "7.0", " 7", "7 ", "1e1", "a", "A", "a ", "", "0.3", "0.5"],
        }
        events = []
        for time in range(60):
            fields = {name: rng.choice(pool) for name, pool in pools.items() if rng.random() < 0.8}
            fields["m"] = rng.choice(rng.choice(list(pools.values())))
            events.append({"time": time, "name": "ab"[time % 2], "fields": fields})
        self.load(events)
        forms = ["{}"] * 5 + [
            "+{}",
            "{} COLLATE NOCASE",
            "{} COLLATE RTRIM",
            "CAST({} AS TEXT)",
            "CAST({} AS NUMERIC)",
        ]
        pairs = [(a, b) for a in (*pools, "m", "time") for b in (*pools, "m", "time")]
        for number, (a, b) in enumerate(pairs * 4):
            sides = [f"a.{a}", f"b.{b}"]
            if number >= len(pairs):
                sides = rng.sample([rng.choice(forms).format(side) for side in sides], 2)
            condition = (
                " = " if number < 2 * len(pairs) else rng.choice([" = ", " IS ", " < ", " >= "])
            ).join(sides)
            query = rng.choice(
                [
                    "SELECT a.time AS x, b.time AS y FROM a CROSS JOIN b ON {} ORDER BY 1, 2",
                    "SELECT a.time AS x, b.time AS y FROM a LEFT JOIN b ON {} ORDER BY 1, 2",
                    "SELECT a.time, (SELECT min(b.time) FROM b WHERE b.time > a.time AND {}) FROM a",
                    "SELECT a.time, (SELECT b.time FROM b WHERE b.time < a.time AND {} ORDER BY b.time DESC) FROM a",
                ]
            ).format(condition)
            with self.subTest(query):
                self.assertEqual(self.rows(query), self.database.execute(query).fetchall())

    def test_many_tables_are_exported(self):
        self.load([{"time": n, "name": f"p:e{n}", "fields": {"v": n}} for n in range(450)])
        self.assertEqual(self.database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
        for n in (0, 199, 449):
            self.assertEqual(self.database.execute(f"SELECT v FROM p_e{n}").fetchall(), [(n,)])
